#pragma once

#include <keel/services/testing.hpp>

#include "broker/catalog/deleter.hpp"
#include "broker/control/lost_answers.hpp"
#include "broker/control/role.hpp"

namespace keel::broker {

/// Advancing rewrites the rows that say when things are due. No clock moves, so there is no second
/// time for clients, restarts or replicas to disagree about.
class TestController {
 public:
  TestController(Storage& storage, BrokerLog& log, Scheduler& scheduler, LongPolls& long_polls,
                 Deleter& deleter, Role& role, std::function<void()> restart_tasks,
                 std::function<std::string()> find_busy_group, Host host);

  Status advance_clock(TimeMs time);
  Status advance_a_step();
  Status reset();
  Status inject(const Faults& faults);

  LostAnswers lost_answers;

 private:
  Storage& storage_;
  BrokerLog& log_;
  Scheduler& scheduler_;
  LongPolls& long_polls_;
  Deleter& deleter_;
  Role& role_;
  /// Makes the scheduler's tasks forget their pauses and their places.
  std::function<void()> restart_tasks_;
  /// Names a group whose running members have messages to finish, or else gives an empty text.
  std::function<std::string()> find_busy_group_;
  Host host_;
  const Status permission_;

  std::mutex step_mutex_;
  /// The log's end at the last step, and since when it has been there.
  Position last_end_ = 0;
  TimeMs quiet_since_ = 0;
};

}  // namespace keel::broker
