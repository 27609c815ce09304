#include "gateway/renewals.hpp"

namespace keel::gateway {
namespace {

constexpr TimeMs longest_silence_ms = 120'000;
/// After this a listener counts as stuck, and its message goes to another.
constexpr TimeMs longest_hold_ms = 3 * 3'600'000;
constexpr TimeMs give_back_ms = 1'000;

// A failure is not reported: the lease then runs out, which loses nothing.
void ignore_outcome(const Result<Lease>& /*outcome*/) {}

auto key_of(const Lease& lease) { return std::pair{lease.position, lease.id.taken_at}; }

}  // namespace

void Renewals::hold(const Source& source, std::span<const Lease> leases) {
  const std::scoped_lock lock{mutex_};
  const TimeMs now = host_.steady_ms();
  SourceLeases& tracked = by_source_[source];
  tracked.heard = now;
  for (const Lease& lease : leases) tracked.leases.emplace(key_of(lease), Held{lease, now, now});
}

Lease Renewals::forget(const Source& source, const Lease& first) {
  const std::scoped_lock lock{mutex_};
  const auto found = by_source_.find(source);
  if (found == by_source_.end()) return first;
  const auto held = found->second.leases.extract(key_of(first));
  return held ? held.mapped().current : first;
}

void Renewals::give_back(const Source& source, std::span<const Lease> leases) {
  for (const Lease& lease : leases) {
    hide_(source, forget(source, lease), give_back_ms, LeaseChange::give_back, ignore_outcome);
  }
}

void Renewals::heard_from(const std::string& client_id) {
  const std::scoped_lock lock{mutex_};
  for (auto entry = by_source_.lower_bound({client_id});
       entry != by_source_.end() && entry->first.client_id == client_id; ++entry) {
    entry->second.heard = host_.steady_ms();
  }
}

void Renewals::client_left(const std::string& client_id) {
  LeasesBySource left;
  {
    const std::scoped_lock lock{mutex_};
    for (auto entry = by_source_.lower_bound({client_id});
         entry != by_source_.end() && entry->first.client_id == client_id;) {
      left.insert(by_source_.extract(entry++));
    }
  }
  release(left);
}

void Renewals::release(const LeasesBySource& sources) {
  for (const auto& [source, tracked] : sources) {
    for (const auto& [key, held] : tracked.leases) {
      hide_(source, held.current, give_back_ms, LeaseChange::extend, ignore_outcome);
    }
  }
}

void Renewals::sweep() {
  LeasesBySource silent;
  std::vector<std::pair<Source, Lease>> stuck;
  std::vector<std::tuple<Source, LeaseKey, Lease>> due;
  {
    const std::scoped_lock lock{mutex_};
    const TimeMs now = host_.steady_ms();
    for (auto next = by_source_.begin(); next != by_source_.end();) {
      const auto entry = next++;
      auto& [source, tracked] = *entry;
      std::erase_if(tracked.leases, [&, &from = source](const auto& held) {
        const bool is_stuck = now - held.second.since >= longest_hold_ms;
        if (is_stuck) stuck.emplace_back(from, held.second.current);
        return is_stuck;
      });
      if (tracked.leases.empty() || now - tracked.heard >= longest_silence_ms) {
        silent.insert(by_source_.extract(entry));
        continue;
      }
      for (const auto& [key, held] : tracked.leases) {
        if (now - held.renewed >= renewed_lease_ms / 2) due.emplace_back(source, key, held.current);
      }
    }
  }
  release(silent);
  for (const auto& [source, lease] : stuck)
    hide_(source, lease, std::nullopt, LeaseChange::extend, ignore_outcome);
  for (const auto& [source, key, lease] : due) renew(source, key, lease);
}

// After any failure but a stale lease, the next sweep tries again, perhaps at a new master.
void Renewals::renew(const Source& source, LeaseKey key, const Lease& lease) {
  hide_(source, lease, renewed_lease_ms, LeaseChange::extend,
        [this, source, key](const Result<Lease>& renewed) {
          const std::scoped_lock lock{mutex_};
          const auto tracked = by_source_.find(source);
          if (tracked == by_source_.end()) return;
          const auto held = tracked->second.leases.find(key);
          if (held == tracked->second.leases.end()) return;
          if (renewed) {
            held->second = {*renewed, held->second.since, host_.steady_ms()};
          } else if (renewed.error().cause == Cause::too_late) {
            tracked->second.leases.erase(held);
          }
        });
}

}  // namespace keel::gateway
