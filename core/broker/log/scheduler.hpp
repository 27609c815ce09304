#pragma once

#include <condition_variable>
#include <functional>
#include <keel/host.hpp>
#include <limits>
#include <mutex>
#include <stop_token>
#include <vector>

namespace keel::broker {

inline constexpr TimeMs never = std::numeric_limits<TimeMs>::max();

/// Drives all that the broker does by itself, from the host's clock.
///
/// Every task runs on every round, so a task must be cheap when it has nothing to do, and must do
/// a bounded amount of work before it returns.
class Scheduler {
 public:
  /// Returns when it next has work, which may be `now` or `never`.
  using Task = std::function<TimeMs(TimeMs now)>;

  explicit Scheduler(Host host) : host_(host) {}

  /// Only before anything runs.
  void add(Task task) { tasks_.push_back(std::move(task)); }

  /// [any thread] Makes sure that a round starts no later than `due`.
  void run_by(TimeMs due);

  /// [any thread] Runs rounds until nothing is due.
  void run_due();
  bool is_due();

  /// [any thread] Runs `work` between two rounds.
  void between_rounds(const std::function<void()>& work) {
    const std::scoped_lock round{round_mutex_};
    work();
  }

  /// Runs rounds as they fall due, and at least one a second, until it is stopped.
  void run(const std::stop_token& stop);

 private:
  /// True if another round is due already.
  bool run_round();

  Host host_;
  std::vector<Task> tasks_;
  /// Held for each round, so that tasks have one caller at a time.
  std::mutex round_mutex_;
  std::mutex mutex_;
  std::condition_variable_any moved_;
  TimeMs next_round_ = never;
};

}  // namespace keel::broker
