#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "broker/hosting/plugin_workers.hpp"

namespace keel::broker {

using SharedWorkers = std::shared_ptr<PluginWorkers>;

/// Gives each plugin its workers, and notices when one of their calls is stuck.
/// Destroying it stops them all.
///
/// Threading: any thread.
class PluginWatchdog {
 public:
  ~PluginWatchdog() { stop(); }

  SharedWorkers add(const HostedPlugin& plugin);

  /// A scheduler task.
  TimeMs run(TimeMs now);

  void stop();

 private:
  std::vector<SharedWorkers> live_workers();

  std::mutex mutex_;
  /// Those from before a reload stay here for as long as something uses them.
  std::vector<std::weak_ptr<PluginWorkers>> workers_;
  /// Only `run` uses it.
  TimeMs last_run_ = 0;
};

/// Adds those that are stuck or disabled.
void add_faults(std::span<const SharedWorkers> plugins, std::vector<PluginFault>& faults);

}  // namespace keel::broker
