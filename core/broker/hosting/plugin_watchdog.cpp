#include "broker/hosting/plugin_watchdog.hpp"

#include <algorithm>
#include <utility>

#include "broker/log/scheduler.hpp"

namespace keel::broker {

SharedWorkers PluginWatchdog::add(const HostedPlugin& plugin) {
  auto workers = std::make_shared<PluginWorkers>(plugin);
  const std::scoped_lock lock{mutex_};
  std::erase_if(workers_, [](const auto& old) { return old.expired(); });
  workers_.push_back(workers);
  return workers;
}

std::vector<SharedWorkers> PluginWatchdog::live_workers() {
  std::vector<SharedWorkers> live;
  const std::scoped_lock lock{mutex_};
  for (const auto& listed : workers_) {
    if (SharedWorkers workers = listed.lock()) live.push_back(std::move(workers));
  }
  return live;
}

TimeMs PluginWatchdog::run(TimeMs now) {
  constexpr TimeMs shortest_step_ms = 250;
  // No step counts for more, so neither a jump of the clock nor a frozen process blames a plugin.
  constexpr TimeMs longest_step_ms = 1'000;
  if (now >= last_run_ && now - last_run_ < shortest_step_ms) return never;
  const TimeMs elapsed =
      std::clamp<TimeMs>(now - std::exchange(last_run_, now), 0, longest_step_ms);
  for (const SharedWorkers& workers : live_workers()) workers->watch(elapsed);
  return never;
}

void PluginWatchdog::stop() {
  for (const SharedWorkers& workers : live_workers()) workers->stop();
}

void add_faults(std::span<const SharedWorkers> plugins, std::vector<PluginFault>& faults) {
  for (const SharedWorkers& workers : plugins) {
    const Status health = workers->health();
    if (!health) faults.push_back({title_of(workers->plugin()), health.error().message});
  }
}

}  // namespace keel::broker
