#include "services/backlog_service.hpp"

#include <array>

namespace keel::services {

void BacklogService::list_pending(const Caller& caller, const PendingQuery& query,
                                  Done<Result<PendingPage>> done) {
  // The list shows tags and keys, which are part of the messages.
  const Status allowed = query.topic.empty()
                             ? check(caller, Action::manage)
                             : check(caller, Action::consume, query.topic, {}, subscribe_or_get);
  on_worker(allowed, done, [this, query] { return broker.pending.list(query); });
}

void BacklogService::change_pending(const Caller& caller, const PendingChange& change,
                                    Done<Result<std::int64_t>> done) {
  // In the order of PendingChange::Action.
  constexpr std::array actions{"cancel timer", "commit transaction", "roll back transaction"};
  done = audited(caller, actions.at(static_cast<std::size_t>(change.action)),
                 fmt::format("{:.200}: id={:.256}", change.topic, change.id), std::move(done));
  confirmed_on_worker(may(caller, Action::manage, change.topic, {}, verb::update), done,
                      [this, change] { return broker.pending.change(change); });
}

void BacklogService::purge_topic(const Caller& caller, const std::string& topic,
                                 Done<Result<PurgeCounts>> done) {
  done = audited(caller, "purge topic", topic, std::move(done));
  confirmed_on_worker(may(caller, Action::manage, topic, {}, verb::remove), done,
                      [this, topic] { return broker.purging.purge(topic); });
}

void BacklogService::adopt_archive(const Caller& caller, Done<Result<std::uint64_t>> done) {
  done = audited(caller, "adopt archive", {}, std::move(done));
  confirmed_on_worker(
      may(caller, Action::manage, {}, {}, verb::remove), done, [this]() -> Result<std::uint64_t> {
        if (broker.archive != nullptr) return broker.archive->adopt();
        return Error{Cause::invalid_argument,
                     "this broker has no archive loaded, so there is none to adopt."};
      });
}

void BacklogService::measure(const Caller& caller, Done<Result<Backlog>> done) {
  on_worker(check(caller, Action::observe), done, [this] {
    // This is read first, so that a change meanwhile shows as a short quiet time.
    const std::int32_t permissions = broker.catalog.permissions();
    Result<Backlog> backlog = broker.backlog.measure();
    if (backlog) backlog->permissions = permissions;
    return backlog;
  });
}

}  // namespace keel::services
