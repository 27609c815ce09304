// [allocator.my_plugin] gives the queues to the members in turn, a few at a time. Bind a group to
// it with allocator = "my_plugin" under [groups.NAME]. <keel/allocator.h> has the rules.

#include <array>
#include <keel/allocator.hpp>

namespace {

constexpr std::array settings{keel_setting{.name = "run",
                                           .type = KEEL_SETTING_INTEGER,
                                           .default_value = "1",
                                           .help = "How many queues a member gets in one turn.",
                                           .min = 1,
                                           .max = 1024}};

struct RoundRobin {
  static keel::Result<RoundRobin> create(keel::Host host) {
    return RoundRobin{static_cast<std::size_t>(host.number("run"))};
  }

  /// Every broker works alone, so the answer may depend only on `allocation` and the settings.
  keel::Status allocate(const keel::Allocation& allocation, std::span<std::uint32_t> owners) const {
    for (std::size_t queue = 0; queue < owners.size(); ++queue) {
      owners[queue] = static_cast<std::uint32_t>(queue / run % allocation.members.size());
    }
    return {};
  }

  std::size_t run;
};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<RoundRobin>({.name = "my_plugin",
                                             .version = "0.1",
                                             .summary = "Gives out the queues in turn.",
                                             .settings = settings});
}
