#pragma once

#include <keel/allocator.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "broker/hosting/plugin_watchdog.hpp"
#include "broker/hosting/previous_owners.hpp"

namespace keel::broker {

/// The index of each queue's owner. Nothing if the plugin failed, or its answer was not valid.
using Owners = std::optional<std::vector<std::uint32_t>>;

/// The allocator plugins, each created once.
///
/// Threading: any thread.
class Allocators {
 public:
  static Result<std::unique_ptr<Allocators>> create(std::vector<HostedPlugin> plugins,
                                                    PluginWatchdog& watchdog);

  bool has(std::string_view name);
  /// Whether its answers depend on its earlier ones.
  bool remembers(std::string_view name);
  void add_faults(std::vector<PluginFault>& faults);

  /// Takes over the plugins of `other`, which nobody else uses.
  void swap(Allocators& other);

  /// Runs the allocator on one of its threads. `done` runs once, perhaps inside this call, and gets
  /// an error if the allocator is not loaded, or is stuck or disabled.
  void allocate(std::string_view name, std::shared_ptr<const AllocationInput> input,
                std::function<void(Result<Owners>)> done);

 private:
  std::mutex mutex_;
  // These three are in the same order. A disabled plugin has no instance.
  std::vector<HostedPlugin> plugins_;
  std::vector<SharedWorkers> workers_;
  std::vector<std::shared_ptr<void>> instances_;
  /// It outlasts a reload.
  PreviousOwners previous_;
};

}  // namespace keel::broker
