#include "common/leader.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <functional>
#include <utility>

#include "common/log_sender.hpp"

namespace keel::replication {
namespace {

constexpr int ticks_per_timeout = 16;

}  // namespace

Leader::Leader(ReplicaContext& context, Memo memo, Position opened)
    : context_(context),
      memo_(std::move(memo)),
      marked_(memo_.committed),
      quorum_(context.rules, context.self, memo_.in_sync, opened, Clock::now()),
      tick_thread_(std::bind_front(&Leader::run_ticks, this)) {}

Status Leader::admission(Health health, const QuorumRules& rules) {
  if (health == Health::healthy) return {};
  if (health == Health::stalled) {
    return Error{Cause::unavailable,
                 "a replica has stopped confirming, and the in-sync set cannot be changed. The "
                 "master's log says why. Send to another broker, or try again."};
  }
  return Error{Cause::unavailable,
               fmt::format("fewer than {} replicas are in sync. Start the missing ones, or lower "
                           "min_replicas.",
                           rules.min_replicas)};
}

void Leader::wake_followers() {
  const std::scoped_lock lock{mutex_};
  for (const auto& [id, link] : links_) link->wake();
}

void Leader::update_commit() {
  context_.broker.committed(update([](Quorum&) {}));
}

Position Leader::update(FunctionRef<void(Quorum&)> change) {
  const std::scoped_lock lock{mutex_};
  if (has_ended_) return 0;
  change(quorum_);
  changed_.notify_all();

  if (const Health health = quorum_.health(); std::exchange(health_, health) != health) {
    const Status admitted = admission(health, context_.rules);
    context_.broker.admit(admitted);
    context_.host.info(admitted ? "accepting sends"
                                : "refusing sends: " + admitted.error().message);
  }
  const Position committed = quorum_.commit(context_.stored.load());
  if (committed > context_.committed.load()) {
    context_.committed.store(committed);
    for (const auto& [id, link] : links_) link->wake();
  }
  return committed;
}

Status Leader::serve(Link& link, Member follower) {
  if (const Status entered = enter(link, follower); !entered) return link.refuse(entered.error());
  Status ended = stream(link, follower);
  leave(follower);
  const std::scoped_lock lock{mutex_};
  return has_ended_ ? Status{} : ended;
}

Status Leader::enter(Link& link, Member follower) {
  const std::scoped_lock lock{mutex_};
  if (has_ended_) return Error{Cause::unavailable, "this replica no longer leads"};
  if (follower.id == context_.self.id || !links_.emplace(follower.id, &link).second) {
    return Error{Cause::forbidden,
                 fmt::format("a replica with id {} is connected already. Give each its own id.",
                             follower.id)};
  }
  return {};
}

void Leader::note_space(Member follower, bool has_spare_space) {
  const std::scoped_lock lock{mutex_};
  if (has_spare_space) {
    short_of_space_.erase(follower.id);
  } else {
    short_of_space_.insert(follower.id);
  }
  context_.broker.set_followers_have_spare_space(short_of_space_.empty());
}

void Leader::leave(Member follower) {
  note_space(follower, true);
  context_.broker.committed(update([&](Quorum& quorum) {
    quorum.disconnected(follower);
    if (quorum.wants_change()) context_.role_check.notify();
  }));
  const std::scoped_lock lock{mutex_};
  links_.erase(follower.id);
  changed_.notify_all();
}

/// A broker leads before its transports have started, so the address may be a moment away.
std::string Leader::client_address() const {
  const TimePoint deadline = Clock::now() + (context_.rules.ack_timeout / 2);
  while (!context_.broker.client_address() && Clock::now() < deadline)
    std::this_thread::sleep_for(Duration{2});
  return context_.broker.client_address().value_or("");
}

Status Leader::stream(Link& link, Member follower) {
  std::string address = client_address();
  // The history is constant for the term, so it needs no lock.
  const ReplicaStatus own{.group = context_.group,
                          .member = context_.self,
                          .leads = true,
                          .log = context_.storage.bounds(),
                          .history = memo_.history,
                          .log_time = context_.broker.log_time(),
                          .client_address = std::move(address),
                          .committed = context_.committed.load()};
  if (Status sent_hello = link.send_hello(own); !sent_hello) return sent_hello;
  const Result<Packet> fetch = link.await(Kind::fetch);
  if (!fetch) return fetch.error();

  bool has_caught_up = false;
  bool has_spare_space = true;
  for (LogSender sender{context_.storage, link, fetch->number};;) {
    if (Status sent = sender.send_next(context_.committed.load()); !sent) return sent;
    const auto heard = sender.listen();
    if (!heard) return heard.error();
    const std::optional<Position> end = *heard;
    if (!end) continue;
    if (has_spare_space != sender.receiver_has_spare_space()) {
      has_spare_space = !has_spare_space;
      note_space(follower, has_spare_space);
    }

    const Position committed = update([&](Quorum& quorum) { quorum.confirmed(follower, *end); });
    if (!has_caught_up && *end >= own.log.end) {
      has_caught_up = true;
      context_.role_check.notify();
    }
    // Unless more data is waiting, tell the follower of the commit before the producer is answered.
    // The follower can then serve the last acknowledged message even if this process dies at once.
    Status told = sender.has_more() ? Status{} : sender.send_next(context_.committed.load());
    context_.broker.committed(committed);
    if (!told) return told;
  }
}

Health Leader::health() const {
  const std::scoped_lock lock{mutex_};
  return quorum_.health();
}

std::vector<FollowerState> Leader::followers() const {
  const Position end = context_.storage.bounds().end;
  const std::scoped_lock lock{mutex_};
  return quorum_.followers(end);
}

Members Leader::in_sync() const {
  const std::scoped_lock lock{mutex_};
  return quorum_.in_sync();
}

bool Leader::has_committed() const {
  const std::scoped_lock lock{mutex_};
  return quorum_.has_committed();
}

Status Leader::record(FunctionRef<Status(const Members&)> keep) {
  Members members;
  update([&](Quorum& quorum) {
    if (quorum.wants_change()) members = quorum.propose();
  });
  if (members.empty()) return {};
  {
    const std::scoped_lock lock{memo_mutex_};
    if (const Members before = std::exchange(memo_.in_sync, members); before != members) {
      if (const Result<LogSpan> noted = context_.broker.keep_memo(memo_.encode()); !noted) {
        memo_.in_sync = before;
        return noted.error();
      }
    }
  }
  if (Status kept = keep(members); !kept) return kept;
  context_.host.info("the replicas in sync are: " + list_ids(members));
  context_.broker.committed(update([&](Quorum& quorum) { quorum.recorded(members); }));
  return {};
}

void Leader::mark_commits() {
  const std::scoped_lock lock{memo_mutex_};
  const Position committed = context_.committed.load();
  if (committed <= marked_) return;
  memo_.committed = committed;
  if (const Result<LogSpan> mark = context_.broker.keep_memo(memo_.encode())) {
    marked_ = mark->start == committed ? mark->end : committed;
  }
}

void Leader::run_ticks(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "keel-lead");
  for (WakeSignal sleeper; !stop.stop_requested();
       sleeper.wait_for(stop, context_.rules.ack_timeout / ticks_per_timeout)) {
    const Position end = context_.storage.bounds().end;
    context_.broker.committed(update([&](Quorum& quorum) {
      quorum.tick(Clock::now(), end);
      if (quorum.wants_change()) context_.role_check.notify();
    }));
    mark_commits();
  }
}

void Leader::drain() {
  const Position end = context_.storage.bounds().end;
  std::unique_lock lock{mutex_};
  changed_.wait_for(lock, context_.rules.ack_timeout, [&] { return quorum_.all_confirmed(end); });
}

void Leader::end() {
  tick_thread_ = {};
  std::unique_lock lock{mutex_};
  has_ended_ = true;
  for (const auto& [id, link] : links_) link->hang_up();
  changed_.wait(lock, [&] { return links_.empty(); });
}

}  // namespace keel::replication
