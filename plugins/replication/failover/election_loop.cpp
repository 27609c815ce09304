#include "failover/election_loop.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace keel::replication {
namespace {

constexpr Duration idle_poll_interval{250};
constexpr Duration election_poll_interval{50};
constexpr Duration handover_poll_interval{10};
constexpr Duration claim_backoff{1'000};
/// Clients give a send 3 s.
constexpr Duration longest_handover{2'000};

Error no_election_yet(const ElectionState& election) {
  if (election.in_sync.empty()) {
    return {Cause::unavailable,
            "no master can be elected yet. Start min_replicas replicas, and every one that the "
            "best log has in sync."};
  }
  return {Cause::unavailable, fmt::format("no master can be elected yet. Start the replicas that "
                                          "were in sync last ({}), and any other that has data.",
                                          list_ids(election.in_sync))};
}

}  // namespace

ElectionLoop::ElectionLoop(Replica& replica, Etcd& etcd, Address address, Duration lease)
    : replica_(replica),
      context_(replica.context()),
      store_(etcd, context_.group, context_.self.id, lease),
      address_(std::move(address)),
      lease_(lease),
      thread_(std::bind_front(&ElectionLoop::run, this)) {}

ElectionLoop::~ElectionLoop() {
  thread_ = {};
  handover_.hold = nullptr;
  replica_.close();
  if (const Status left = store_.leave(); !left) {
    context_.host.warn("the lease is left to run out: " + left.error().message);
  }
}

Result<std::uint32_t> ElectionLoop::transfer(std::optional<std::uint32_t> to) {
  std::future<Result<std::uint32_t>> outcome = transfers_.add(to);
  context_.role_check.notify();
  return outcome.get();
}

void ElectionLoop::prepare_to_stop() {
  is_leaving_.store(true);
  context_.role_check.notify();
  if (!replica_.leader()) return;
  if (const Result<std::uint32_t> next = transfer(std::nullopt); !next)
    context_.host.warn("cannot hand over before stopping: " + next.error().message);
}

void ElectionLoop::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "keel-etcd");
  for (RetryLog retry_log{context_.host}; !stop.stop_requested();) {
    const Status stepped = step();
    const bool is_routine = stepped || stepped.error().cause == Cause::too_late;
    if (is_routine) {
      retry_log.clear();
    } else {
      retry_log.add(stepped.error().message);
    }
    end_handover_if_done();
    // Without etcd a leader may go on, but only while its followers show that it still is one.
    if (replica_.leader() && time_unhealthy() > Duration{} && Clock::now() - renewed_at_ > lease_) {
      replica_.stand_by();
    }
    context_.role_check.wait_for(stop, poll_interval(is_routine));
  }
}

Duration ElectionLoop::poll_interval(bool is_routine) const {
  if (handover_.hold) return handover_poll_interval;
  const bool is_settled = !is_routine || replica_.leader() || replica_.is_linked();
  return is_settled ? idle_poll_interval : election_poll_interval;
}

Status ElectionLoop::step() {
  std::optional<TransferRequests::Request> request = transfers_.take();
  const TimePoint asked_at = Clock::now();
  const Status renewed = store_.renew();
  const Result<ElectionSnapshot> view = renewed ? store_.read() : renewed.error();
  etcd_status_.set(view ? Status{} : view.error());
  if (!view) {
    if (request) request->outcome.set_value(view.error());
    return view.error();
  }
  renewed_at_ = asked_at;
  leader_ = view->leader;
  if (leader_) leader_seen_at_ = asked_at;
  if (request) return hand_over(*view, std::move(*request));

  const std::optional<LeaderRecord>& leader = view->leader;
  if (!leader) return run_election(*view);
  return leader->is_self ? act_as_leader(*view, leader->epoch) : act_as_follower(*view, *leader);
}

Status ElectionLoop::hand_over(const ElectionSnapshot& view, TransferRequests::Request request) {
  const std::shared_ptr<Leader> leader = replica_.leader();
  Result<std::uint32_t> successor = context_.self.id;
  if (!leader || !view.leader || !view.leader->is_self || handover_.request) {
    successor = Error{Cause::unavailable, "this replica is not the master now. Try again."};
  } else if (request.to != context_.self.id) {
    successor = choose_successor(request.to, leader->followers(), view.candidates);
  }
  if (!successor || *successor == context_.self.id) {
    request.outcome.set_value(std::move(successor));
    return {};
  }

  context_.host.info(fmt::format("handing over to replica {}", *successor));
  request.to = *successor;
  handover_ = {view.election.epoch, Clock::now(), context_.broker.hold_requests(),
               std::move(request)};
  replica_.finish_writing();
  // The links close last, because that makes the followers look at etcd.
  Status stepped_down = store_.step_down(view, view.election.in_sync, *successor);
  replica_.stand_by();
  return stepped_down;
}

void ElectionLoop::end_handover_if_done() {
  if (!handover_.hold) return;
  const std::shared_ptr<Leader> own = replica_.leader();
  const bool is_served = leader_ && leader_->epoch > handover_.epoch &&
                         (own ? own->health() == Health::healthy : replica_.is_linked());
  if (!is_served && Clock::now() - handover_.started_at < longest_handover) return;
  handover_.hold = nullptr;

  std::optional<TransferRequests::Request> request = std::exchange(handover_.request, std::nullopt);
  if (!request) return;
  if (leader_ && is_served && leader_->id == request->to)
    return request->outcome.set_value(leader_->id);
  request->outcome.set_value(
      Error{Cause::unavailable,
            fmt::format("replica {} has not taken over within {} s, so any replica may. See `keel "
                        "cluster status`.",
                        request->to.value_or(0), longest_handover / std::chrono::seconds{1})});
}

Status ElectionLoop::act_as_leader(const ElectionSnapshot& view, Epoch epoch) {
  const std::shared_ptr<Leader> leader = replica_.leader();
  if (!leader) {
    const std::optional<Claim> claim = std::exchange(claim_, std::nullopt);
    if (!claim || claim->epoch != epoch) return resign("its term has ended");
    const Status led = replica_.lead(epoch, view.election.in_sync, claim->follows_loss);
    has_been_healthy_ = false;
    if (led) elections_.add();
    return led ? Status{} : resign(led.error().message);
  }

  if (!can_lead()) return resign("its storage has failed");
  for (const auto& [id, candidate] : view.candidates) {
    if (candidate.refused_epoch == epoch && !leader->has_committed())
      return yield_to_better_log(view, candidate);
  }
  // This happens when etcd has been restored from a copy.
  if (const Members in_sync = leader->in_sync(); view.election.in_sync != in_sync)
    return store_.record(view, in_sync);
  const bool has_successor = std::ranges::any_of(view.candidates, [&](const auto& entry) {
    return entry.second.member != context_.self && !entry.second.is_barred &&
           view.election.in_sync.contains(entry.second.member);
  });
  // A leader that was never healthy stays, since the replicas would otherwise take turns for ever.
  if (has_successor && time_unhealthy() > lease_ && has_been_healthy_) {
    return resign("it cannot reach enough replicas, and another member may");
  }
  return leader->record([&](const Members& in_sync) { return store_.record(view, in_sync); });
}

Status ElectionLoop::act_as_follower(const ElectionSnapshot& view, const LeaderRecord& leader) {
  if (leader.id == context_.self.id) {
    replica_.stand_by();  // The key is from an earlier run, and its lease will soon end.
  } else {
    replica_.follow({leader.address, leader.epoch});
  }
  Candidate own{.member = context_.self,
                .is_leaving = is_leaving_.load(),
                .refused_epoch = replica_.receiver().refused_epoch(),
                .is_barred = !context_.broker.may_follow()};
  if (view.has_own_candidate) {
    const Candidate& published = view.candidates.at(context_.self.id);
    if (published.is_leaving == own.is_leaving && published.refused_epoch == own.refused_epoch &&
        published.is_barred == own.is_barred)
      return {};
  }
  const Result<Memo> memo = context_.memo();
  if (!memo) return memo.error();
  own.in_sync = memo->in_sync;
  return publish(view, own);
}

/// A member of the in-sync set holds all that is committed, so a leader that does not was elected
/// from an old state. The better log's own in-sync set then replaces that state's.
Status ElectionLoop::yield_to_better_log(const ElectionSnapshot& view, const Candidate& better) {
  context_.host.warn(
      fmt::format("this replica gives up leading: replica {} has a later log, so etcd's state is "
                  "older than the "
                  "logs, as after a restore",
                  better.member.id));
  Status yielded = replica_.undo_term();
  return yielded ? store_.step_down(view, better.in_sync, std::nullopt) : yielded;
}

Status ElectionLoop::run_election(ElectionSnapshot view) {
  const std::optional<std::uint32_t> successor = view.election.successor;
  if (successor && handover_.epoch != view.election.epoch && !handover_.request)
    handover_ = {view.election.epoch, Clock::now(), context_.broker.hold_requests()};
  replica_.stand_by();
  const Result<Memo> memo = context_.memo();
  if (!memo) return memo.error();
  const LogBounds log = context_.storage.bounds();
  const Candidate own{.member = context_.self,
                      .idle_since = view.election.revision,
                      .can_lead = can_lead() && !is_leaving_.load(),
                      .epoch = log.epoch,
                      .end = log.end,
                      .in_sync = memo->in_sync,
                      .is_leaving = is_leaving_.load(),
                      .refused_epoch = replica_.receiver().refused_epoch(),
                      .is_barred = !context_.broker.may_follow()};
  if (!view.has_own_candidate || view.candidates.at(context_.self.id) != own) {
    if (Status published = publish(view, own); !published) return published;
    view.candidates[context_.self.id] = own;
  }
  const bool is_for_another = successor && successor != context_.self.id &&
                              Clock::now() < handover_.started_at + claim_backoff;
  if (is_for_another || Clock::now() < may_claim_at_) return {};

  const std::optional<Claim> claim =
      try_claim(context_.self, view.election, view.candidates, context_.rules.min_replicas);
  if (!claim)
    return Clock::now() - leader_seen_at_ > lease_ ? no_election_yet(view.election) : Status{};
  claim_ = claim;
  context_.role_check.notify();
  return store_.claim(view, *claim, address_);
}

Status ElectionLoop::publish(const ElectionSnapshot& view, const Candidate& candidate) {
  if (view.has_own_candidate || !view.candidates.contains(context_.self.id))
    return store_.publish(view, candidate);
  return Error{Cause::forbidden,
               fmt::format("etcd lists another process as replica {}. After a restart that passes "
                           "within a lease. If it lasts, give each replica its own id.",
                           context_.self.id)};
}

Status ElectionLoop::resign(std::string_view reason) {
  context_.host.warn(fmt::format("this replica gives up leading: {}", reason));
  replica_.stand_by();
  may_claim_at_ = Clock::now() + claim_backoff;
  return store_.leave();
}

bool ElectionLoop::can_lead() const { return replica_.receiver().is_whole() && context_.sync(0); }

Clock::duration ElectionLoop::time_unhealthy() {
  const TimePoint now = Clock::now();
  if (replica_.leader()->health() == Health::healthy) {
    healthy_at_ = now;
    has_been_healthy_ = true;
  }
  return now - healthy_at_;
}

}  // namespace keel::replication
