#pragma once

#include <keel/services/deferring.hpp>
#include <optional>

#include "broker/deferred/due_rows.hpp"
#include "broker/deferred/parked_messages.hpp"
#include "broker/groups/members.hpp"
#include "broker/metrics/traffic_events.hpp"

namespace keel::broker {

/// Keeps half messages until they are decided, and asks their producers about those that are not.
class Transactions {
 public:
  Transactions(BrokerLog& log, const ParkedMessages& parked_messages, Members& members,
               TrafficEvents& events, Host host);

  Status prepare(Writer& writer, EncodedMessage& message, std::optional<TimeMs> first_check);

  /// A scheduler task.
  TimeMs run(TimeMs now);
  /// Makes it look at every due check again, at once.
  void resume();

  /// Whether `decide` and `topic_of` can do without the disk, as they can for a recent transaction.
  bool is_in_memory(const TransactionId& id) const;
  Status decide(const TransactionId& id, Decision decision);
  Result<std::string> topic_of(const TransactionId& id) const;

 private:
  /// What one check has come to.
  struct Check {
    enum class Outcome : std::uint8_t { nobody_to_ask, asked, postponed, dropped, given_up };

    ParkedId id = 0;
    Outcome outcome = Outcome::nobody_to_ask;
    std::int64_t quota = 0;
    /// These two are for one that is given up.
    EncodedMessage copy = {};
    std::string warning = {};
  };

  Status check_due(std::span<const DueKey> due, TimeMs now);
  Check check(ParkedId id, TimeMs now);
  void stage_check(Writer& writer, Check& check) const;

  BrokerLog& log_;
  const ParkedMessages& parked_;
  Members& members_;
  TrafficEvents& events_;
  Host host_;
  const TimeMs timeout_ms_;
  const TimeMs check_interval_ms_;
  const std::int64_t max_checks_;
  const Counter undecided_;
  DueRows due_rows_;

  // The scheduler's thread only.
  TimeMs window_start_ = 0;
  std::size_t window_bytes_ = 0;
  /// A check with no producer to ask changes no row, so it stays due. The checks go on from this
  /// key, and come back to those before it at `rewind_at_`.
  DueKey next_check_ = DueRows::first_key;
  TimeMs rewind_at_ = never;
};

}  // namespace keel::broker
