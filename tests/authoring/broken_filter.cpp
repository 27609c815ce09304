// Goes wrong in the way that its expression names. It fills the C table itself, since the C++
// wrapper would stop an exception.
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <keel/filter.hpp>
#include <stdexcept>
#include <string>

namespace {

void* create(const keel_host* /*host*/, keel_bytes expression, keel_error* /*error*/) {
  if (keel::to_view(expression) == "fatal") _exit(1);
  return new std::string{keel::to_view(expression)};
}

/// Uses its frame after the call, so that the compiler cannot turn the recursion into a loop.
std::size_t recurse(std::size_t depth) {
  volatile std::size_t frame[128];
  frame[0] = depth;
  return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}

keel_verdict match(void* self, const keel_message* /*message*/, keel_error* /*error*/) {
  const std::string& flaw = *static_cast<std::string*>(self);
  if (flaw == "throws") throw std::runtime_error("out of luck");
  if (flaw == "crashes") std::raise(SIGABRT);
  if (flaw == "raises SIGBUS") std::raise(SIGBUS);
  if (flaw == "raises SIGFPE") std::raise(SIGFPE);
  if (flaw == "raises SIGILL") std::raise(SIGILL);
  if (flaw == "overflows its stack") recurse(std::size_t{1} << 40);
  if (flaw == "writes to a read-only page") {
    *static_cast<volatile char*>(mmap(nullptr, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)) =
        1;
  }
  if (flaw == "hangs") pause();
  if (flaw == "exits") _exit(0);
  if (flaw == "calls exit") std::exit(0);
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
