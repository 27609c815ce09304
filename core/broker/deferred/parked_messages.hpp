#pragma once

#include <keel/host.hpp>

#include "broker/log/message_reader.hpp"
#include "broker/log/writer.hpp"

namespace keel::broker {

/// Holds messages outside their queues. A parked record is the message as it will be delivered.
///
/// Threading: inside BrokerLog::write.
class ParkedMessages {
 public:
  ParkedMessages(const MessageReader& messages, Host host);

  /// Fails, and stages nothing, if too much is pending.
  Result<ParkedId> park(Writer& writer, const Message& message, AppendBuffer::Body body) const;

  Status read(QueueOffset place, MessageSink visit) const {
    return messages_.read_one(parked_queue, place, visit);
  }

  /// Call it in the same append that erases the message's row.
  static void release(Writer& writer, const Message& parked);

 private:
  const MessageReader& messages_;
  const std::int64_t max_pending_bytes_;
};

/// Stages a copy of a stored message for the topic and queue that it names. If that queue can no
/// longer be read, it goes to one that can.
Status deliver_copy(Writer& writer, Message message);

}  // namespace keel::broker
