// Gives each member a run of neighbouring queues; the first members get one more.

#include <keel/allocator.hpp>

#include "common/even_shares.hpp"

namespace keel::average {
namespace {

struct AverageAllocator {
  static Result<AverageAllocator> create(Host /*host*/) { return AverageAllocator{}; }

  static Status allocate(const Allocation& allocation, std::span<std::uint32_t> owners) {
    allocator::share_in_runs(allocation.members.size(), owners);
    return {};
  }
};

}  // namespace
}  // namespace keel::average

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<keel::average::AverageAllocator>(
      {.name = "average",
       .version = KEEL_VERSION,
       .summary = "Gives each member of a consumer group an equal share of consecutive queues.",
       .aliases = "AVG"});
}
