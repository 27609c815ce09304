// Gives each member a run of neighbouring queues; the first members get one more.

#include <algorithm>
#include <keel/allocator.hpp>

namespace keel::average {
namespace {

struct AverageAllocator {
  static Result<AverageAllocator> create(Host /*host*/) { return AverageAllocator{}; }

  static Status allocate(const Allocation& allocation, std::span<std::uint32_t> owners) {
    const std::size_t share = owners.size() / allocation.members.size();
    const std::size_t left_over = owners.size() % allocation.members.size();
    auto next = owners.begin();
    for (std::uint32_t member = 0; next != owners.end(); ++member) {
      next = std::fill_n(next, share + (member < left_over ? 1 : 0), member);
    }
    return {};
  }
};

}  // namespace
}  // namespace keel::average

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<keel::average::AverageAllocator>(
      {.name = "average",
       .version = KEEL_VERSION,
       .summary = "Gives each member an equal run of neighbouring queues.",
       .aliases = "AVG"});
}
