#pragma once

#include <keel/services/deferring.hpp>
#include <string>

#include "broker/deferred/due_rows.hpp"
#include "broker/deferred/parked_messages.hpp"

namespace keel::broker {

/// Delivers parked messages when they fall due. The copy and the end of its timer are one append,
/// so a crash neither loses nor repeats it.
class Timers {
 public:
  Timers(BrokerLog& log, const ParkedMessages& parked_messages, Host host);

  Result<DueKey> start(Writer& writer, const Message& message, AppendBuffer::Body body, TimeMs due);

  std::string recall_handle(const Message& message, DueKey timer) const;

  /// A scheduler task.
  TimeMs run(TimeMs now);
  void resume() { due_rows_.resume(); }

  Result<std::string> recall(std::string_view topic, std::string_view handle);

 private:
  std::optional<DueKey> present_key(const State& state, DueKey original) const;
  void fire(Writer& writer, DueKey key, Timer timer);

  BrokerLog& log_;
  const ParkedMessages& parked_;
  const std::string broker_name_;
  const bool has_test_controls_;
  DueRows due_rows_;
};

}  // namespace keel::broker
