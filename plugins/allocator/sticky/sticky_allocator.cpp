// Even shares that move the least possible number of queues. Each member keeps as many of its
// queues as an even share allows, and only the rest are dealt out.

#include <algorithm>
#include <deque>
#include <keel/allocator.hpp>
#include <numeric>
#include <utility>
#include <vector>

namespace keel::sticky {
namespace {

/// All members, starting at one that the topic's name picks. Otherwise the same member would get
/// the odd queue of every topic.
std::vector<std::uint32_t> member_order(const Allocation& allocation) {
  std::size_t start = 0;
  for (const char byte : allocation.topic) start = start * 31 + static_cast<unsigned char>(byte);
  std::vector<std::uint32_t> order(allocation.members.size());
  for (std::size_t i = 0; i < order.size(); ++i) {
    order[i] = static_cast<std::uint32_t>((start % order.size() + i) % order.size());
  }
  return order;
}

/// How many queues each member gets. A larger share saves a move only if it goes to a member that
/// has more than the smaller share already, so those come first.
std::vector<std::size_t> shares_of(const Allocation& allocation,
                                   const std::vector<std::uint32_t>& order) {
  std::vector<std::size_t> held(order.size());
  for (const std::uint32_t owner : allocation.previous_owners) {
    if (owner < held.size()) ++held[owner];
  }
  const std::size_t smaller = allocation.queues.size() / order.size();
  std::size_t left_over = allocation.queues.size() % order.size();
  std::vector<std::size_t> shares(order.size(), smaller);
  for (const bool saves_a_move : {true, false}) {
    for (const std::uint32_t member : order) {
      if (left_over == 0 || (held[member] > smaller) != saves_a_move) continue;
      ++shares[member];
      --left_over;
    }
  }
  return shares;
}

/// Members keep their lowest queue ids, so the queues that move come from all broker groups.
std::vector<std::size_t> queues_by_id(const Allocation& allocation) {
  std::vector<std::size_t> queues(allocation.queues.size());
  std::iota(queues.begin(), queues.end(), 0);
  std::ranges::sort(
      queues, {}, [&](std::size_t queue) { return std::pair{allocation.queues[queue].id, queue}; });
  return queues;
}

struct StickyAllocator {
  static constexpr bool wants_previous_owners = true;

  static Result<StickyAllocator> create(Host /*host*/) { return StickyAllocator{}; }

  static Status allocate(const Allocation& allocation, std::span<std::uint32_t> owners) {
    const std::vector<std::uint32_t> order = member_order(allocation);
    std::vector<std::size_t> room = shares_of(allocation, order);

    for (const std::size_t queue : queues_by_id(allocation)) {
      const std::uint32_t previous = allocation.previous_owners[queue];
      const bool stays = previous < room.size() && room[previous] > 0;
      owners[queue] = stays ? previous : KEEL_NO_OWNER;
      if (stays) --room[previous];
    }

    std::deque<std::uint32_t> turns;
    for (const std::uint32_t member : order) {
      if (room[member] > 0) turns.push_back(member);
    }
    for (std::uint32_t& owner : owners) {
      if (owner != KEEL_NO_OWNER) continue;
      owner = turns.front();
      turns.pop_front();
      if (--room[owner] > 0) turns.push_back(owner);
    }
    return {};
  }
};

}  // namespace
}  // namespace keel::sticky

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<keel::sticky::StickyAllocator>(
      {.name = "sticky",
       .version = KEEL_VERSION,
       .summary =
           "Shares queues evenly, and moves as few as possible when a member joins or leaves."});
}
