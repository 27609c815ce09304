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
constexpr Duration claim_backoff{1'000};

}  // namespace

ElectionLoop::ElectionLoop(Replica& replica, std::vector<Address> etcd, Address address,
                           Duration lease)
    : replica_(replica),
      context_(replica.context()),
      store_(std::move(etcd), context_.group, context_.self.id, lease),
      address_(std::move(address)),
      lease_(lease),
      thread_(std::bind_front(&ElectionLoop::run, this)) {}

ElectionLoop::~ElectionLoop() {
  thread_ = {};
  replica_.close();
  if (const Status left = store_.leave(); !left) {
    context_.host.warn("the lease is left to run out: " + left.error().message);
  }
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
    // Without etcd a leader may go on, but only while its followers show that it still is one.
    if (replica_.leader() && time_unhealthy() > Duration{} && Clock::now() - renewed_at_ > lease_) {
      replica_.stand_by();
    }
    const bool is_settled = !is_routine || replica_.leader() || replica_.is_linked();
    context_.role_check.wait_for(stop, is_settled ? idle_poll_interval : election_poll_interval);
  }
}

Status ElectionLoop::step() {
  const TimePoint asked_at = Clock::now();
  if (Status renewed = store_.renew(); !renewed) return renewed;
  const Result<ElectionSnapshot> view = store_.read();
  if (!view) return view.error();
  renewed_at_ = asked_at;

  const std::optional<LeaderRecord>& leader = view->leader;
  if (!leader) return run_election(*view);
  return leader->is_self ? act_as_leader(*view, leader->epoch) : act_as_follower(*view, *leader);
}

Status ElectionLoop::act_as_leader(const ElectionSnapshot& view, Epoch epoch) {
  const std::shared_ptr<Leader> leader = replica_.leader();
  if (!leader) {
    const std::optional<Claim> claim = std::exchange(claim_, std::nullopt);
    if (!claim || claim->epoch != epoch) return resign("its term has ended");
    const Status led = replica_.lead(epoch, view.election.in_sync, claim->follows_loss);
    has_been_healthy_ = false;
    return led ? Status{} : resign(led.error().message);
  }

  if (!can_lead()) return resign("its storage has failed");
  const bool has_successor = std::ranges::any_of(view.candidates, [&](const auto& entry) {
    return entry.second.member != context_.self &&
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
  return view.has_own_candidate ? Status{} : publish(view, {.member = context_.self});
}

Status ElectionLoop::run_election(ElectionSnapshot view) {
  replica_.stand_by();
  const Result<Memo> memo = context_.memo();
  if (!memo) return memo.error();
  const LogBounds log = context_.storage.bounds();
  const Candidate own{.member = context_.self,
                      .idle_since = view.election.revision,
                      .can_lead = can_lead(),
                      .epoch = log.epoch,
                      .end = log.end,
                      .in_sync = memo->in_sync};
  if (!view.has_own_candidate || view.candidates.at(context_.self.id) != own) {
    if (Status published = publish(view, own); !published) return published;
    view.candidates[context_.self.id] = own;
  }
  if (Clock::now() < may_claim_at_) return {};

  const std::optional<Claim> claim =
      try_claim(context_.self, view.election, view.candidates, context_.rules.min_replicas);
  if (!claim) return {};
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
