#pragma once

#include <memory>

#include "broker/hosting/plugin_workers.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {

/// For the kinds that Keel creates once, with their settings. Null if the plugin is disabled.
template <typename Table>
Result<std::shared_ptr<void>> create_instance(const HostedPlugin& plugin) {
  if (!plugin.disabled.empty()) return std::shared_ptr<void>{};
  const auto& table = table_of<Table>(plugin);
  keel_error error{};
  const WatchedCall call{{plugin.descriptor, "create"}};
  if (void* instance = table.create(&plugin.host.table(), &error)) {
    return std::shared_ptr<void>{
        instance, [destroy = table.destroy, host = plugin.owner](void* self) { destroy(self); }};
  }
  return fail(Cause::invalid_argument, "cannot start [{}]: {}", title_of(plugin), reason_in(error));
}

}  // namespace keel::broker
