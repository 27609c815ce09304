// Records which call of a C table a thread is in, so that a crash there can be named.
#pragma once

#include <keel/plugin.h>
#include <atomic>
#include <cstdint>
#include <keel/types.hpp>
#include <string_view>

namespace keel::kernel {

struct PluginCall {
  const keel_plugin* plugin = nullptr;
  /// The entry of the plugin's table, such as "match".
  std::string_view function;
  /// Empty if the call is about no topic.
  std::string_view topic = {};
  /// These two are negative if the call is about no message.
  std::int32_t queue_id = -1;
  QueueOffset offset = -1;
};

namespace detail {
inline constinit thread_local std::atomic<const PluginCall*> plugin_call = nullptr;
/// Set by the crash handler, which needs a stack of its own on each thread that calls a plugin.
inline void (*before_plugin_call)() = nullptr;
}  // namespace detail

/// Null outside such a call. A signal handler may call it.
inline const PluginCall* current_plugin_call() {
  return detail::plugin_call.load(std::memory_order_acquire);
}

/// Makes `call` the current one of this thread for as long as it lives.
class PluginCallScope {
 public:
  explicit PluginCallScope(const PluginCall& call) : call_(call) {
    if (detail::before_plugin_call != nullptr) detail::before_plugin_call();
    detail::plugin_call.store(&call_, std::memory_order_release);
  }
  PluginCallScope(const PluginCallScope&) = delete;
  PluginCallScope& operator=(const PluginCallScope&) = delete;
  ~PluginCallScope() { detail::plugin_call.store(nullptr, std::memory_order_release); }

 private:
  PluginCall call_;
};

}  // namespace keel::kernel
