#include "broker/hosting/previous_owners.hpp"

#include <keel/allocator.h>

#include <algorithm>

namespace keel::broker {

std::vector<std::uint32_t> PreviousOwners::find(const AllocationInput& input) const {
  std::map<std::string_view, std::uint32_t> indexes;
  for (std::uint32_t index = 0; const std::string& member : input.members)
    indexes[member] = index++;
  std::vector<std::uint32_t> previous(input.queues.size(), KEEL_NO_OWNER);

  const std::scoped_lock lock{mutex_};
  const auto found = last_.find({input.group, input.topic});
  if (found == last_.end()) return previous;
  const Last& last = found->second;
  const auto& queues = last.input.queues;
  for (std::size_t i = 0; i < previous.size(); ++i) {
    const auto same = std::lower_bound(queues.begin(), queues.end(), input.queues[i]);
    if (same == queues.end() || input.queues[i] < *same) continue;
    const auto owner = indexes.find(last.input.members[last.owners[same - queues.begin()]]);
    if (owner != indexes.end()) previous[i] = owner->second;
  }
  return previous;
}

void PreviousOwners::keep(const AllocationInput& input, std::span<const std::uint32_t> owners,
                          TimeMs now) {
  // A running member asks every 20 s.
  constexpr TimeMs lifetime_ms = 600'000;
  const std::scoped_lock lock{mutex_};
  last_[{input.group, input.topic}] = {input, {owners.begin(), owners.end()}, now};
  if (now < next_pruning_) return;
  next_pruning_ = now + lifetime_ms;
  std::erase_if(last_, [&](const auto& entry) { return now - entry.second.time > lifetime_ms; });
}

}  // namespace keel::broker
