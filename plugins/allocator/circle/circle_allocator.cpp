// Gives the queues to the members in turn; the first members get one more.

#include <keel/allocator.hpp>

#include "common/even_shares.hpp"

namespace keel::circle {
namespace {

struct CircleAllocator {
  static Result<CircleAllocator> create(Host /*host*/) { return CircleAllocator{}; }

  static Status allocate(const Allocation& allocation, std::span<std::uint32_t> owners) {
    allocator::share_in_turns(allocation.members.size(), owners);
    return {};
  }
};

}  // namespace
}  // namespace keel::circle

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<keel::circle::CircleAllocator>(
      {.name = "circle",
       .version = KEEL_VERSION,
       .summary = "Gives the queues to the members of a consumer group in turn.",
       .aliases = "AVG_BY_CIRCLE"});
}
