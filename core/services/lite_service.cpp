#include "services/lite_service.hpp"

#include "common/client_ids.hpp"

namespace keel::services {

void LiteService::change(const Caller& caller, LiteChange change, Done<Status> done) {
  const Status allowed = check(caller, Action::consume, change.parent, change.group);
  change.client_id = owned_client_id(client_id_owner(users, caller), change.client_id);
  // A member repeats the other two by itself, and must go on working while replicas are missing.
  const bool must_last =
      change.action == LiteChange::Action::add || change.action == LiteChange::Action::remove;
  auto work = [this, change = std::move(change)] {
    return broker.lite_subscriptions.change(change);
  };
  must_last ? confirmed_on_worker(allowed, done, std::move(work))
            : on_worker(allowed, done, std::move(work));
}

void LiteService::overview(const Caller& caller, std::string_view parent,
                           Done<Result<LiteOverview>> done) {
  on_worker(
      check(caller, Action::observe, parent.empty() ? Name{} : parent), done,
      [this, parent = std::string{parent}] { return broker.lite_inspector.overview(parent); });
}

void LiteService::stats(const Caller& caller, std::string_view parent, std::string_view name,
                        Done<Result<LiteTopicStats>> done) {
  on_worker(check(caller, Action::observe, parent), done,
            [this, parent = std::string{parent}, name = std::string{name}] {
              Result<LiteTopicStats> found = broker.lite_inspector.stats(parent, name);
              if (!found || !users.has_users()) return found;
              for (auto& [group, id] : found->subscribers) id = std::string{without_owner(id)};
              return found;
            });
}

void LiteService::list(const Caller& caller, LiteListQuery query,
                       Done<Result<std::vector<ListedLiteTopic>>> done) {
  const Status allowed = check(caller, Action::observe, query.parent);
  on_worker(allowed, done,
            [this, query = std::move(query)] { return broker.lite_inspector.list(query); });
}

void LiteService::member(const Caller& caller, std::string_view group, std::string_view client_id,
                         Done<Result<LiteMember>> done) {
  on_worker(check(caller, Action::observe, {}, group), done,
            [this, group = std::string{group}, id = std::string{client_id}] {
              return broker.lite_subscriptions.member(group, id);
            });
}

void LiteService::lag(const Caller& caller, std::string_view group, std::string_view name,
                      std::int32_t count, Done<Result<LiteGroupLag>> done) {
  on_worker(check(caller, Action::observe, {}, group), done,
            [this, group = std::string{group}, name = std::string{name}, count] {
              return broker.lite_inspector.lag(group, name, count);
            });
}

}  // namespace keel::services
