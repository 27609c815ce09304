#pragma once

#include <keel/services/deferring.hpp>
#include <optional>

#include "broker/deferred/due_rows.hpp"
#include "broker/deferred/parked_messages.hpp"
#include "broker/groups/members.hpp"

namespace keel::broker {

/// Keeps half messages until they are decided, and asks their producers about those that are not.
class Transactions {
 public:
  Transactions(BrokerLog& log, const ParkedMessages& parked_messages, Members& members, Host host);

  Status prepare(Writer& writer, const Message& message, std::optional<TimeMs> first_check);

  /// A scheduler task.
  TimeMs run(TimeMs now);
  void resume() { due_rows_.resume(); }

  Status decide(const TransactionId& id, Decision decision);
  Result<std::string> topic_of(const TransactionId& id) const;

 private:
  void check(Writer& writer, ParkedId parked_id);
  Status give_up(Writer& writer, const Message& half, std::int32_t checks);

  BrokerLog& log_;
  const ParkedMessages& parked_;
  Members& members_;
  Host host_;
  const TimeMs timeout_ms_;
  const TimeMs check_interval_ms_;
  const std::int64_t max_checks_;
  const Counter undecided_;
  DueRows due_rows_;

  // The scheduler's thread only.
  TimeMs window_start_ = 0;
  std::size_t window_bytes_ = 0;
};

}  // namespace keel::broker
