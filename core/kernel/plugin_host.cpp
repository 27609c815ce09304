#include "kernel/plugin_host.hpp"

#include <algorithm>
#include <utility>

#include "kernel/clock.hpp"
#include "kernel/counters.hpp"
#include "kernel/log.hpp"
#include "kernel/text.hpp"

namespace keel::kernel {

/// The table's entries. Their callers may be C, so no exception leaves them.
struct PluginHost::Calls {
  static const PluginHost& of(void* self) { return *static_cast<const PluginHost*>(self); }

  static int setting_number(void* self, const char* name, std::size_t index,
                            std::int64_t* value) noexcept {
    const auto number = of(self).settings_.number(name, index);
    if (!number) return 0;
    *value = *number;
    return 1;
  }

  static int setting_text(void* self, const char* name, std::size_t index,
                          keel_bytes* value) noexcept {
    const auto text = of(self).settings_.text(name, index);
    if (!text) return 0;
    *value = to_bytes(*text);
    return 1;
  }

  static void log(void* self, keel_log_level level, keel_bytes text) noexcept {
    of(self).facilities_.log.write(
        std::clamp<keel_log_level>(level, KEEL_LOG_DEBUG, KEEL_LOG_ERROR),
        escape_controls(of(self).name_ + ": " + std::string{to_view(text)}));
  }

  static std::int64_t now_ms(void* self) noexcept { return of(self).facilities_.clock.now_ms(); }
  static std::int64_t steady_ms(void* self) noexcept {
    return of(self).facilities_.clock.steady_ms();
  }

  static keel_counter* counter(void* self, const char* name, const char* help) noexcept {
    return &of(self).facilities_.counters.find_or_create(of(self).name_, name,
                                                         help == nullptr ? "" : help);
  }

  static void count(keel_counter* counter, std::uint64_t amount) noexcept {
    counter->value.fetch_add(amount, std::memory_order_relaxed);
  }
};

PluginHost::PluginHost(std::string name, Settings settings, Facilities facilities)
    : name_(std::move(name)),
      settings_(std::move(settings)),
      facilities_(facilities),
      table_{.struct_size = sizeof(keel_host),
             .self = this,
             .setting_number = Calls::setting_number,
             .setting_text = Calls::setting_text,
             .log = Calls::log,
             .now_ms = Calls::now_ms,
             .counter = Calls::counter,
             .count = Calls::count,
             .steady_ms = Calls::steady_ms} {}

}  // namespace keel::kernel
