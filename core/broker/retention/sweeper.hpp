#pragma once

#include <atomic>
#include <optional>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Erases the rows that no longer mean anything, in small steps between other writes: leases that a
/// reset has cancelled, leases on messages that retention has removed, and all that belonged to a
/// deleted topic or consumer group.
///
/// Threading: the scheduler's thread, unless noted.
class Sweeper {
 public:
  Sweeper(BrokerLog& log, const MessageReader& messages, LongPolls& long_polls,
          Scheduler& scheduler)
      : log_(log), messages_(messages), long_polls_(long_polls), scheduler_(scheduler) {}

  /// [any thread] Asks for a pass over the tables, because a deletion has left rows behind.
  void request_pass();

  /// A scheduler task.
  TimeMs run(TimeMs now);

 private:
  /// The tables of a pass, in its order.
  enum class Stage : std::uint8_t {
    offsets,
    expired_unread,
    resets,
    locks,
    subscriptions,
    member_redirects,
    histories,
    past_filters,
    redriven,
    discarded,
    leases,
    lease_ends,
    expired_leases,
    done,
  };

  /// False if no leases are cancelled.
  Result<bool> sweep_cancelled();
  void start_pass_if_due(TimeMs now);

  // These return the reader to go on from, or nothing at the table's end.
  std::optional<GroupQueue> step(Writer& writer) const;
  std::optional<GroupQueue> sweep_expired(Writer& writer) const;

  BrokerLog& log_;
  const MessageReader& messages_;
  LongPolls& long_polls_;
  Scheduler& scheduler_;

  std::atomic<bool> is_pass_requested_ = false;
  Stage stage_ = Stage::done;
  GroupQueue next_ = {};
  /// A new leader makes a pass, since the one before may have stopped in the middle of one.
  Epoch swept_epoch_ = 0;
  TimeMs last_pass_ = 0;
  TimeMs failed_at_ = 0;
};

}  // namespace keel::broker
