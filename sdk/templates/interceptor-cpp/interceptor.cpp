// [interceptor.my_plugin] refuses large messages, and notes on each other one where it came from.
// <keel/interceptor.h> has the rules.

#include <array>
#include <keel/interceptor.hpp>
#include <string>

namespace {

constexpr std::array settings{keel_setting{.name = "max_size",
                                           .type = KEEL_SETTING_SIZE,
                                           .default_value = R"("64KiB")",
                                           .help = "The largest message, as its producer sent it.",
                                           .min = 1,
                                           .max = 1 << 30}};

struct OriginStamp {
  /// `intercept` never waits, so Keel may call it on a network thread. Remove this line if yours
  /// reads a file or calls a server.
  static constexpr bool has_bounded_cost = true;

  static keel::Result<OriginStamp> create(keel::Host host) {
    return OriginStamp{static_cast<std::size_t>(host.number("max_size"))};
  }

  /// Runs for each message, before it is stored. The producer gets the reason of a refusal.
  keel::Status intercept(const keel::Send& send) const {
    if (send.size() > max_bytes) {
      return keel::refuse_send("the message has " + std::to_string(send.size()) +
                               " bytes. Send at most " + std::to_string(max_bytes) + ".");
    }
    return send.set_property("sent_from", send.address());
  }

  std::size_t max_bytes;
};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::interceptor_plugin<OriginStamp>({.name = "my_plugin",
                                                .version = "0.1",
                                                .summary = "Notes where a message came from.",
                                                .settings = settings});
}
