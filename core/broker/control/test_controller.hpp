#pragma once

#include <keel/services/testing.hpp>

#include "broker/catalog/deleter.hpp"
#include "broker/control/role.hpp"

namespace keel::broker {

/// Advancing rewrites the rows that say when things are due. No clock moves, so there is no second
/// time for clients, restarts or replicas to disagree about.
class TestController {
 public:
  TestController(Storage& storage, BrokerLog& log, Scheduler& scheduler, LongPolls& long_polls,
                 Deleter& deleter, Role& role, std::function<void()> restart_tasks, Host host);

  Status advance_clock(TimeMs time);
  Status reset();
  Status inject(const Faults& faults);

 private:
  Storage& storage_;
  BrokerLog& log_;
  Scheduler& scheduler_;
  LongPolls& long_polls_;
  Deleter& deleter_;
  Role& role_;
  /// Makes the scheduler's tasks forget their pauses and their places.
  std::function<void()> restart_tasks_;
  const Status permission_;
};

}  // namespace keel::broker
