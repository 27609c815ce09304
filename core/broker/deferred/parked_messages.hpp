#pragma once

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Holds delayed, half and retried messages outside their queues. A parked record is the message as
/// it will be delivered.
class ParkedMessages {
 public:
  ParkedMessages(const BrokerLog& log, const MessageReader& messages, Host host);

  /// Encodes a stored message to be parked as a new one.
  static EncodedMessage encode(Message message) {
    message.position = 0;  // That stands for its record's position, until it is relocated.
    return EncodedMessage{message};
  }

  struct Parked {
    ParkedId id = 0;
    /// For its row.
    PendingCharge charge = {};
  };

  /// Fails, and stages nothing, if too much is pending.
  Result<Parked> park(Writer& writer, EncodedMessage& message) const;

  /// Reads the message of a timer's or a half message's row. False if there is no such row. Call
  /// it with no lock held.
  template <typename Table>
  Result<bool> read(Table State::* table, const typename Table::Key& key, MessageSink visit) const {
    Status outcome;
    // After a failure it looks again, since a snapshot may have moved the message just then.
    for (QueueOffset tried = -1;;) {
      const auto place = [&]() -> std::optional<QueueOffset> {
        const auto state = log_.read();
        const auto* row = ((*state).*table).find(key);
        return row == nullptr ? std::nullopt : std::optional{row->place};
      }();
      if (!place) return false;
      if (*place == tried) return outcome.error();
      tried = *place;
      outcome = messages_.read_one(parked_queue, tried, visit);
      if (outcome) return true;
    }
  }

  bool is_in_memory(QueueOffset place) const { return messages_.is_in_memory(parked_queue, place); }

  /// The bytes by which a message counts against `max_pending_size`.
  static std::int64_t quota_of(const Message& message) {
    return quota_of(message.body.size() + message.properties.size());
  }

  /// Call it in the same append that erases the message's row. `quota` is that of the message, and
  /// is needed only for a row of format 1.
  static void release(Writer& writer, PendingCharge charge, std::int64_t quota) {
    if (writer.state().is_orphan(charge)) return;  // The topic's deletion has released it.
    writer.add_to(StateCounter::pending_bytes,
                  charge.topic != 0 ? -std::int64_t{charge.bytes} : -quota);
  }

 private:
  static std::int64_t quota_of(std::size_t content_bytes) {
    constexpr std::size_t overhead = 256;  // The record's fixed fields, its frame and its row.
    return static_cast<std::int64_t>(overhead + content_bytes);
  }

  const BrokerLog& log_;
  const MessageReader& messages_;
  const std::int64_t max_pending_bytes_;
};

/// Stages a copy of a stored message for the topic and queue that it names. If that is no longer
/// a write queue, it goes to one that is.
Status deliver_copy(Writer& writer, EncodedMessage& message);

}  // namespace keel::broker
