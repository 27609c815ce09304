#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "common/replica.hpp"

namespace keel::replication {

/// Copies back from a slave the records that a restarted sync master has lost, before it writes
/// again.
///
/// Any slave of the last in-sync set holds all that was acknowledged, if its store is still the
/// same. If none is, the best that can be had is the longest log of them all.
///
/// Threading: any thread.
class TailRecovery {
 public:
  TailRecovery(Replica& replica, Members slaves) : replica_(replica), unheard_(std::move(slaves)) {}

  /// A Replica::Meeting.
  Status handle_slave(Link& link, const ReplicaStatus& slave);

  /// False if there are still slaves to hear from by then.
  bool wait(const std::stop_token& stop, Duration time);

  /// Ends the recovery. Returns whether an in-sync slave showed that the log is complete.
  bool finish();

 private:
  Replica& replica_;
  std::mutex mutex_;
  std::condition_variable_any heard_;
  Members unheard_;
  bool is_confirmed_complete_ = false;
};

}  // namespace keel::replication
