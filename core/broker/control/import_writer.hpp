#pragma once

#include <keel/services/offsets.hpp>

#include "broker/deferred/timers.hpp"
#include "broker/deferred/transactions.hpp"
#include "broker/log/broker_log.hpp"

namespace keel::broker {

/// Puts another broker's messages into a store that nobody is using, as they were. A message's
/// store time is the clock's, so the caller sets that.
///
/// Threading: one caller at a time.
class ImportWriter {
 public:
  ImportWriter(Storage& storage, BrokerLog& log, const MessageReader& messages, Timers& timers,
               Transactions& transactions)
      : storage_(storage),
        log_(log),
        messages_(messages),
        timers_(timers),
        transactions_(transactions) {}

  /// Makes a queue that has never had a message start at this offset.
  Status start_queue(QueueName queue, QueueOffset start);

  /// The same for a lite topic. It leaves one that exists as it is.
  Status start_lite_topic(std::string_view parent, std::string_view name, QueueOffset start);
  Status set_lite_offset(std::string_view group, std::string_view parent, std::string_view name,
                         QueueOffset next);

  /// Fails if the default retention would soon delete a message that a group has not finished.
  Status check_retention() const;

  /// Each must have the next offset of its queue.
  Status add_messages(std::span<const Message> messages);

  Status add_timer(const Message& message, TimeMs due);
  Status add_half(Message message);

  /// The group pops the message with this unique key again, from `visible_at` on.
  Status add_lease(std::string_view group, std::string_view topic, std::string_view id,
                   std::int32_t deliveries, TimeMs visible_at);
  Status add_lease(std::string_view group, QueueName queue, QueueOffset offset,
                   std::int32_t deliveries, TimeMs visible_at);

  Status read(QueueName queue, QueueOffset offset, MessageSink visit) const;

 private:
  Storage& storage_;
  BrokerLog& log_;
  const MessageReader& messages_;
  Timers& timers_;
  Transactions& transactions_;
};

}  // namespace keel::broker
