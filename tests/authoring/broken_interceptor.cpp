// Goes wrong in the way that its setting names. It fills the C table itself, since the C++ wrapper
// would stop an exception. With `-DBOUNDED_COST=1` it declares a bounded cost.
#include <unistd.h>

#include <array>
#include <csignal>
#include <keel/interceptor.hpp>
#include <stdexcept>
#include <string_view>
#include <utility>

#ifndef BOUNDED_COST
#define BOUNDED_COST 0
#endif

namespace {

struct Instance {
  /// Empty for "none", which makes this the empty interceptor whose cost is measured.
  std::string_view flaw;
  std::string_view last_topic = {};
};

void* create(const keel_host* host, keel_error* /*error*/) {
  const std::string_view flaw = keel::Host{*host}.text("flaw");
  return new Instance{flaw == "none" ? "" : flaw};
}

keel_admission intercept(void* self, const keel_send* send, keel_error* error) {
  auto& [flaw, last_topic] = *static_cast<Instance*>(self);
  if (flaw.empty()) return KEEL_ADMISSION_ACCEPT;
  if (flaw == "throws") throw std::runtime_error("out of luck");
  if (flaw == "crashes") std::raise(SIGABRT);
  if (flaw == "hangs") {
    for (;;) pause();
  }
  if (flaw == "fails") {
    keel::detail::report("out of luck", error);
    return KEEL_ADMISSION_FAILED;
  }
  if (flaw == "gives_no_reason") return KEEL_ADMISSION_REFUSE;
  if (flaw == "needs_a_body" && !keel::Send{*send}.body()) std::raise(SIGABRT);
  if (flaw == "keeps_the_topic" &&
      std::exchange(last_topic, keel::to_view(send->topic)) == "closed")
    return KEEL_ADMISSION_FAILED;
  return flaw == "babbles" ? 42 : KEEL_ADMISSION_ACCEPT;
}

void destroy(void* self) { delete static_cast<Instance*>(self); }

constexpr std::array settings{keel_setting{
    .name = "flaw", .type = KEEL_SETTING_TEXT, .default_value = R"("none")", .help = "Which."}};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  static const keel_interceptor table{sizeof(keel_interceptor), create, intercept, destroy,
                                      BOUNDED_COST};
  static const keel_plugin plugin = keel::detail::describe(
      KEEL_PLUGIN_INTERCEPTOR,
      {.name = "broken", .version = "1", .summary = "Fails.", .settings = settings}, &table,
      nullptr);
  return &plugin;
}
