#pragma once

#include <optional>

#include "broker/retention/reader_walk.hpp"

namespace keel::broker {

/// After retention has deleted something, visits every reader so that what it lost is counted and
/// logged. A reader that moves first is counted in that append; see ReaderLedger.
///
/// Threading: the scheduler's thread.
class LossCounter {
 public:
  LossCounter(const Storage& storage, BrokerLog& log, Scheduler& scheduler)
      : storage_(storage), log_(log), scheduler_(scheduler) {}

  /// [any thread] Asks for a pass, because a topic's own retention has moved its start.
  void request_pass() {
    is_requested_.store(true);
    scheduler_.run_by(0);
  }

  /// A scheduler task.
  TimeMs run(TimeMs now);

 private:
  const Storage& storage_;
  BrokerLog& log_;
  Scheduler& scheduler_;
  std::atomic<bool> is_requested_ = false;

  std::optional<ReaderWalk> walk_;
  /// The epoch and the log's start when the last pass began.
  std::pair<Epoch, Position> covered_;
  TimeMs next_pass_ = 0;
};

}  // namespace keel::broker
