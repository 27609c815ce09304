#include "kernel/watchdog.hpp"

#include <fmt/core.h>

#include <atomic>

#include "kernel/text.hpp"

namespace keel::kernel {

std::shared_ptr<void> Watchdog::watch(std::string name,
                                      std::function<Clock::duration()> stuck_for) {
  auto watched = std::make_shared<Watched>(Watched{std::move(name), std::move(stuck_for)});
  const std::scoped_lock lock{mutex_};
  std::erase_if(watched_, [](const auto& earlier) { return earlier.expired(); });
  watched_.push_back(watched);
  return watched;
}

std::function<void()> Watchdog::watch_thread(std::string name) {
  const auto last_beat = std::make_shared<std::atomic<Clock::time_point>>(now_());
  auto watching = watch(std::move(name), [this, last_beat] { return now_() - last_beat->load(); });
  return [this, last_beat, watching = std::move(watching)] { last_beat->store(now_()); };
}

Status Watchdog::check() const {
  std::vector<std::string> stuck;
  const std::scoped_lock lock{mutex_};
  for (const std::weak_ptr<Watched>& entry : watched_) {
    const std::shared_ptr<Watched> watched = entry.lock();
    const Clock::duration time = watched ? watched->stuck_for() : Clock::duration{};
    if (time < limit) continue;
    stuck.push_back(
        fmt::format("{} has been stuck for {} s", watched->name, time / std::chrono::seconds{1}));
  }
  if (stuck.empty()) return {};
  return Error{Cause::unavailable,
               join(stuck, "; ") + ". Check the node's disk and its log, and restart it."};
}

}  // namespace keel::kernel
