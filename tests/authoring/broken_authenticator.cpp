// Knows the admin "alice", whose secret is "secret", and goes wrong in the way that its setting
// names. It fills the C table itself, since the C++ wrapper would stop an exception.
#include <unistd.h>

#include <array>
#include <csignal>
#include <keel/authenticator.hpp>
#include <stdexcept>
#include <string>

namespace {

void* create(const keel_host* host, keel_error* /*error*/) {
  return new std::string{keel::Host{*host}.text("flaw")};
}

keel_lookup find(void* self, keel_bytes given, const keel_user* user, keel_error* error) {
  const std::string& flaw = *static_cast<std::string*>(self);
  if (flaw == "throws") throw std::runtime_error("out of luck");
  if (flaw == "crashes") std::raise(SIGABRT);
  if (flaw == "hangs") {
    for (;;) pause();
  }
  if (flaw == "fails") {
    keel::detail::report("out of luck", error);
    return KEEL_LOOKUP_FAILED;
  }
  if (flaw == "babbles") return 42;

  const std::string_view name = flaw == "expects_a_zero" ? given.data : keel::to_view(given);
  if (name != "alice" && flaw != "knows_everybody") return KEEL_LOOKUP_UNKNOWN;
  keel::UserRecord alice{.secret = flaw == "gives_no_secret" ? "" : "secret", .admin = true};
  if (flaw == "gives_a_bad_address") alice.addresses = {"the office"};
  keel::detail::describe_user(alice, *user);
  return KEEL_LOOKUP_FOUND;
}

void destroy(void* self) { delete static_cast<std::string*>(self); }

constexpr std::array settings{keel_setting{
    .name = "flaw", .type = KEEL_SETTING_TEXT, .default_value = R"("none")", .help = "Which."}};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  static const keel_authenticator table{sizeof(keel_authenticator), create, find, destroy};
  static const keel_plugin plugin = keel::detail::describe(
      KEEL_PLUGIN_AUTHENTICATOR,
      {.name = "broken", .version = "1", .summary = "Fails.", .settings = settings}, &table,
      nullptr);
  return &plugin;
}
