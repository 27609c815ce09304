// Goes wrong in the way that its setting names.
#include <array>
#include <atomic>
#include <csignal>
#include <keel/allocator.hpp>

#ifndef WANTS_PREVIOUS_OWNERS
#define WANTS_PREVIOUS_OWNERS false
#endif

namespace {

struct Broken {
  static constexpr bool wants_previous_owners = WANTS_PREVIOUS_OWNERS;

  static keel::Result<Broken> create(keel::Host host) {
    static std::atomic<std::size_t> instances = 0;
    const std::string_view flaw = host.text("flaw");
    if (flaw == "crashes") std::raise(SIGABRT);
    if (flaw == "refuses") return keel::Error{keel::Cause::invalid_argument, "not today"};
    return Broken{flaw, instances++};
  }

  keel::Status allocate(const keel::Allocation& allocation, std::span<std::uint32_t> owners) const {
    std::size_t shift = flaw == "two_owners" ? instance : 0;
    if (flaw == "keeps_moving") shift = allocation.previous_owners.front() + 1;
    for (std::size_t queue = flaw == "no_owner" ? 1 : 0; queue < owners.size(); ++queue) {
      owners[queue] = static_cast<std::uint32_t>((queue + shift) % allocation.members.size());
    }
    return {};
  }

  std::string_view flaw;
  std::size_t instance;
};

constexpr std::array settings{keel_setting{
    .name = "flaw", .type = KEEL_SETTING_TEXT, .default_value = R"("")", .help = "Which."}};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::allocator_plugin<Broken>(
      {.name = "broken", .version = "1", .summary = "Fails.", .settings = settings});
}
