// Goes wrong in the way that its expression names. It fills the C table itself, since the C++
// wrapper would stop an exception.
#include <unistd.h>

#include <csignal>
#include <keel/filter.hpp>
#include <stdexcept>
#include <string>

namespace {

void* create(const keel_host* /*host*/, keel_bytes expression, keel_error* /*error*/) {
  if (keel::to_view(expression) == "fatal") _exit(1);
  return new std::string{keel::to_view(expression)};
}

keel_verdict match(void* self, const keel_message* /*message*/, keel_error* /*error*/) {
  const std::string& flaw = *static_cast<std::string*>(self);
  if (flaw == "throws") throw std::runtime_error("out of luck");
  if (flaw == "crashes") std::raise(SIGABRT);
  if (flaw == "hangs") pause();
  if (flaw == "exits") _exit(0);
  return flaw == "babbles" ? 42 : KEEL_VERDICT_DELIVER;
}

void destroy(void* self) { delete static_cast<std::string*>(self); }

}  // namespace

const keel_plugin* keel_plugin_entry() {
  static const keel_filter table{sizeof(keel_filter), create, match, destroy};
  static const keel_plugin plugin = keel::detail::describe(
      KEEL_PLUGIN_FILTER, {.name = "my_plugin", .version = "1", .summary = "Fails."}, &table,
      nullptr);
  return &plugin;
}
