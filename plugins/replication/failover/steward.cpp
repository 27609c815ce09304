#include "failover/steward.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <algorithm>
#include <functional>
#include <utility>

namespace keel::replication {
namespace {

constexpr Duration calm_pause{250};
constexpr Duration busy_pause{50};
constexpr Duration abstention{1'000};

}  // namespace

Steward::Steward(Replica& replica, std::vector<Address> etcd, Address address, Duration lease)
    : replica_(replica),
      site_(replica.site()),
      registry_(std::move(etcd), site_.group, site_.self.id, lease),
      address_(std::move(address)),
      lease_(lease),
      thread_(std::bind_front(&Steward::run, this)) {}

Steward::~Steward() {
  thread_ = {};
  replica_.close();
  if (const Status left = registry_.leave(); !left) {
    site_.host.warn("the lease is left to run out: " + left.error().message);
  }
}

void Steward::run(const std::stop_token& stop) {
  pthread_setname_np(pthread_self(), "keel-etcd");
  for (Complaints complaints{site_.host}; !stop.stop_requested();) {
    const Status stepped = step();
    const bool is_routine = stepped || stepped.error().cause == Cause::too_late;
    if (is_routine) {
      complaints.clear();
    } else {
      complaints.add(stepped.error().message);
    }
    // Without etcd a leader may go on, but only while its followers show that it still is one.
    if (replica_.leader() && time_in_trouble() > Duration{} &&
        Clock::now() - renewed_at_ > lease_) {
      replica_.stand_by();
    }
    const bool is_calm = !is_routine || replica_.leader() || replica_.is_linked();
    site_.attention.pause(stop, is_calm ? calm_pause : busy_pause);
  }
}

Status Steward::step() {
  const Moment asked_at = Clock::now();
  if (Status renewed = registry_.renew(); !renewed) return renewed;
  const Result<View> view = registry_.read();
  if (!view) return view.error();
  renewed_at_ = asked_at;

  const std::optional<Incumbent>& leader = view->leader;
  if (!leader) return campaign(*view);
  return leader->is_self ? govern(*view, leader->epoch) : obey(*view, *leader);
}

Status Steward::govern(const View& view, Epoch epoch) {
  const std::shared_ptr<Leader> leader = replica_.leader();
  if (!leader) {
    const std::optional<Claim> claim = std::exchange(claim_, std::nullopt);
    if (!claim || claim->epoch != epoch) return resign("its term has ended");
    const Status led = replica_.lead(epoch, view.roster.in_sync, claim->follows_loss);
    has_been_sound_ = false;
    return led ? Status{} : resign(led.error().message);
  }

  if (!is_fit()) return resign("its storage has failed");
  const bool has_heir = std::ranges::any_of(view.ballots, [&](const auto& entry) {
    return entry.second.member != site_.self && view.roster.in_sync.contains(entry.second.member);
  });
  // If it has never done better than the last leader, another change of places would not help.
  if (has_heir && time_in_trouble() > lease_ && has_been_sound_) {
    return resign("it cannot reach enough replicas, and another member may");
  }
  return leader->record([&](const Members& in_sync) { return registry_.record(view, in_sync); });
}

Status Steward::obey(const View& view, const Incumbent& leader) {
  if (leader.id == site_.self.id) {
    replica_.stand_by();  // That is an earlier run, whose lease will soon end.
  } else {
    replica_.follow({leader.address, leader.epoch});
  }
  return view.has_own_ballot ? Status{} : cast(view, {.member = site_.self});
}

Status Steward::campaign(View view) {
  replica_.stand_by();
  const Result<Memo> memo = site_.memo();
  if (!memo) return memo.error();
  const LogBounds log = site_.storage.bounds();
  const Ballot own{.member = site_.self,
                   .still_since = view.roster.revision,
                   .is_fit = is_fit(),
                   .epoch = log.epoch,
                   .end = log.end,
                   .in_sync = memo->in_sync};
  if (!view.has_own_ballot || view.ballots.at(site_.self.id) != own) {
    if (Status counted = cast(view, own); !counted) return counted;
    view.ballots[site_.self.id] = own;
  }
  if (Clock::now() < abstains_until_) return {};

  const std::optional<Claim> claim =
      stand(site_.self, view.roster, view.ballots, site_.rules.min_replicas);
  if (!claim) return {};
  claim_ = claim;
  site_.attention.ring();
  return registry_.claim(view, *claim, address_);
}

Status Steward::cast(const View& view, const Ballot& ballot) {
  if (view.has_own_ballot || !view.ballots.contains(site_.self.id))
    return registry_.cast(view, ballot);
  return Error{Cause::forbidden,
               fmt::format("etcd lists another process as replica {}. After a restart that passes "
                           "within a lease. If it lasts, give each replica its own id.",
                           site_.self.id)};
}

Status Steward::resign(std::string_view reason) {
  site_.host.warn(fmt::format("this replica gives up leading: {}", reason));
  replica_.stand_by();
  abstains_until_ = Clock::now() + abstention;
  return registry_.leave();
}

bool Steward::is_fit() const { return replica_.copier().is_whole() && site_.sync(0); }

Clock::duration Steward::time_in_trouble() {
  const Moment now = Clock::now();
  if (replica_.leader()->health() == Health::sound) {
    sound_at_ = now;
    has_been_sound_ = true;
  }
  return now - sound_at_;
}

}  // namespace keel::replication
