#pragma once

#include <keel/services/deferring.hpp>
#include <string>

#include "broker/deferred/due_rows.hpp"
#include "broker/deferred/parked_messages.hpp"
#include "broker/metrics/traffic_events.hpp"

namespace keel::broker {

/// Delivers parked messages when they fall due. The copy and the end of its timer are one append,
/// so a crash neither loses nor repeats it.
class Timers {
 public:
  Timers(BrokerLog& log, const ParkedMessages& parked_messages, TrafficEvents& events, Host host);

  /// `due` is a log time, or comes from `due_at_instant`.
  Result<DueKey> start(Writer& writer, EncodedMessage& message, TimeMs due);
  std::string recall_handle(std::string_view topic, std::string_view unique_key,
                            DueKey timer) const;

  /// Format 1 ran every timer on the wall clock. If the log clock does not start at the wall time,
  /// this keeps them on it.
  static Status adopt_old_timers(Writer& writer);

  /// A scheduler task.
  TimeMs run(TimeMs now);
  void resume() {
    due_rows_.resume();
    due_instants_.resume();
  }

  Result<std::string> recall(std::string_view topic, std::string_view handle);

 private:
  std::optional<DueKey> present_key(DueKey original) const;
  Status fire(std::span<const DueKey> due);

  BrokerLog& log_;
  const ParkedMessages& parked_;
  TrafficEvents& events_;
  const std::string broker_name_;
  const bool has_test_controls_;
  DueRows due_rows_;
  DueRows due_instants_;
};

}  // namespace keel::broker
