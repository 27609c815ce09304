#pragma once

#include <atomic>
#include <deque>
#include <keel/host.hpp>

namespace keel::broker {

/// The clock on which the broker measures every length of time: leases, locks, delays and ages. It
/// advances with the monotonic clock, so setting the wall clock does not move it. A new log starts
/// it at the wall time, and it continues across restarts and failovers.
///
/// The wall time is the log time plus the skew. Each step of the wall clock changes the skew.
///
/// Threading: any thread, unless noted.
class LogClock {
 public:
  /// A smaller step of the wall clock is ignored, until several add up to more.
  static constexpr TimeMs tolerance_ms = 10;

  /// `machine` tells the wall time and the monotonic time.
  explicit LogClock(Host machine) : machine_(machine) {}
  LogClock(const LogClock&) = delete;
  LogClock& operator=(const LogClock&) = delete;

  /// [one caller at a time] Gives a host like `host` whose `now_ms` is this clock. It lasts for as
  /// long as both do.
  Host attach(Host host);

  TimeMs now_ms() const { return machine_.steady_ms() + offset_.load(); }
  TimeMs skew_ms() const;
  /// What the wall clock, as it is set now, shows at that log time.
  TimeMs to_wall(TimeMs log_time) const { return log_time + skew_ms(); }

  /// The calls below have one caller at a time.

  /// At a start: continues from the log's last time. Whether more time has passed is only known
  /// once the broker leads or hears from a leader, and until then nothing ages early.
  void start_at(TimeMs last_in_log);
  /// For a follower: the leader's clock has shown at least this.
  void catch_up(TimeMs leader_time);
  /// For a follower: the leader's clock shows this now. Only this can set the clock back, which an
  /// earlier leader's may need if its last writes were dropped.
  void follow(TimeMs leader_time);
  /// For a new leader. Unless the clock has been running with the log since the start, the wall
  /// clock is all that tells how long the broker was down.
  void lead(TimeMs last_in_log, TimeMs recorded_skew);

 private:
  struct AttachedHost {
    Host inner;
    const LogClock& clock;
    keel_host table = {};
  };

  void set(TimeMs time);

  Host machine_;
  std::deque<AttachedHost> hosts_;
  /// The log time less the monotonic time.
  std::atomic<TimeMs> offset_ = 0;
  mutable std::atomic<TimeMs> skew_ = 0;
  std::atomic<bool> runs_with_log_ = false;
};

}  // namespace keel::broker
