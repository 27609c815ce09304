#include "renewals.hpp"

#include <vector>

namespace keel::rpc {
namespace {

constexpr TimeMs longest_silence_ms = 120'000;
/// After this a listener counts as stuck, and its message goes to another.
constexpr TimeMs longest_hold_ms = 3 * 3'600'000;
constexpr TimeMs give_back_ms = 1'000;

auto key_of(const LeaseId& lease) {
  return std::tuple{lease.queue_id, lease.offset, lease.taken_at};
}

}  // namespace

void Renewals::hold(const Source& source, std::span<const LeaseId> leases) {
  const std::scoped_lock lock{mutex_};
  Holding& holding = holdings_[source];
  holding.heard = host_.now_ms();
  for (const LeaseId& lease : leases) holding.leases.emplace(key_of(lease), lease.taken_at);
}

void Renewals::forget(const Source& source, const LeaseId& lease) {
  const std::scoped_lock lock{mutex_};
  const auto found = holdings_.find(source);
  if (found != holdings_.end()) found->second.leases.erase(key_of(lease));
}

// A failure to extend is not reported here or below: the lease then runs out, which loses nothing.
void Renewals::give_back(const Source& source, std::span<const LeaseId> leases) {
  for (const LeaseId& lease : leases) forget(source, lease);
  std::ignore = popping_.extend(source.group, source.topic, leases, give_back_ms);
}

void Renewals::heard_from(const std::string& client_id) {
  const std::scoped_lock lock{mutex_};
  for (auto entry = holdings_.lower_bound({client_id});
       entry != holdings_.end() && entry->first.client_id == client_id; ++entry) {
    entry->second.heard = host_.now_ms();
  }
}

void Renewals::client_left(const std::string& client_id) {
  const std::scoped_lock lock{mutex_};
  for (auto entry = holdings_.lower_bound({client_id});
       entry != holdings_.end() && entry->first.client_id == client_id;
       entry = holdings_.erase(entry)) {
    release(entry->first, entry->second);
  }
}

void Renewals::release(const Source& source, const Holding& holding) {
  std::vector<LeaseId> leases;
  leases.reserve(holding.leases.size());
  for (const auto& [key, renewed] : holding.leases)
    leases.push_back(std::make_from_tuple<LeaseId>(key));
  std::ignore = popping_.extend(source.group, source.topic, leases, give_back_ms);
}

void Renewals::sweep() {
  const std::scoped_lock lock{mutex_};
  const TimeMs now = host_.now_ms();
  for (auto entry = holdings_.begin(); entry != holdings_.end();) {
    auto& [source, holding] = *entry;
    const bool is_silent = now - holding.heard >= longest_silence_ms;
    if (is_silent) {
      release(source, holding);
    } else {
      renew(source, holding, now);
    }
    entry = is_silent || holding.leases.empty() ? holdings_.erase(entry) : std::next(entry);
  }
}

void Renewals::renew(const Source& source, Holding& holding, TimeMs now) {
  std::vector<LeaseId> due;
  std::erase_if(holding.leases,
                [&](const auto& held) { return now - std::get<2>(held.first) >= longest_hold_ms; });
  for (const auto& [key, renewed] : holding.leases) {
    if (now - renewed >= lease_ms / 2) due.push_back(std::make_from_tuple<LeaseId>(key));
  }
  if (due.empty()) return;
  const auto states = popping_.extend(source.group, source.topic, due, lease_ms);
  for (std::size_t i = 0; states && i < due.size(); ++i) {
    if ((*states)[i] == LeaseState::current) {
      holding.leases[key_of(due[i])] = now;
    } else {
      holding.leases.erase(key_of(due[i]));
    }
  }
}

}  // namespace keel::rpc
