#include "broker/log/scheduler.hpp"

#include <algorithm>
#include <chrono>

namespace keel::broker {

void Scheduler::run_by(TimeMs due) {
  const std::scoped_lock lock{mutex_};
  if (due >= next_round_) return;
  next_round_ = due;
  moved_.notify_one();
}

bool Scheduler::run_round() {
  const std::scoped_lock round{round_mutex_};
  std::unique_lock lock{mutex_};
  next_round_ = never;
  lock.unlock();

  const TimeMs now = host_.now_ms();
  TimeMs due = never;
  for (const Task& task : tasks_) due = std::min(due, task(now));

  lock.lock();
  next_round_ = std::min(next_round_, due);
  return next_round_ <= host_.now_ms();
}

bool Scheduler::is_due() {
  const std::scoped_lock lock{mutex_};
  return next_round_ <= host_.now_ms();
}

void Scheduler::run_due() {
  while (run_round()) {
  }
  moved_.notify_one();  // The next round may be sooner than a sleeping `run` has planned.
}

void Scheduler::run(const std::stop_token& stop) {
  // The clock can jump, and retention has no way to say when it is next due.
  constexpr TimeMs longest_sleep_ms = 1'000;
  while (!stop.stop_requested()) {
    if (run_round()) continue;
    std::unique_lock lock{mutex_};
    const TimeMs planned = next_round_;
    const TimeMs now = host_.now_ms();
    const std::chrono::milliseconds sleep{std::clamp(planned, now, now + longest_sleep_ms) - now};
    moved_.wait_for(lock, stop, sleep, [&] { return next_round_ < planned; });
  }
}

}  // namespace keel::broker
