#pragma once

#include <keel/services/popping.hpp>
#include <vector>

#include "broker/consume/scan.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/deferred/retries.hpp"

namespace keel::broker {

/// Fills one reply to a pop, queue by queue.
///
/// A group's offset is its cursor: the messages below it are acknowledged, or have a lease. One
/// whose lease has run out is read again from its own queue, so a retry copies nothing.
struct PopRound {
  const PopRequest& request;
  const Group& group;
  Selector* selector;
  MessageSink sink;
  Writer& writer;
  const MessageReader& messages;
  const StartRule& start_rule;
  Retries& retries;

  Budget budget = Budget::for_reply(request.max_messages, std::numeric_limits<std::size_t>::max());
  std::int32_t delivered = 0;
  std::int64_t backlog = 0;
  /// When a lease that it saw runs out.
  TimeMs alarm = never;
  /// It stopped before it had seen all that it might deliver.
  bool left_some = false;
  /// What holds up a queue. The others are served all the same.
  Status fault = {};

  void serve(QueueKey queue);

 private:
  struct Due {
    std::vector<QueueOffset> offsets;
    /// An ordered queue gives no new message while an older one is out.
    bool blocks_new = false;
  };

  QueueOffset cursor(GroupQueue reader, QueueBounds bounds);
  Due due_unordered(GroupQueue reader);
  Due due_in_order(GroupQueue reader);
  bool redeliver(const LeasedMessage& leased);
  QueueOffset deliver_new(GroupQueue reader, QueueOffset from);
  void deliver(GroupQueue reader, Message message, std::int32_t deliveries);
  std::uint32_t attempt() const;
};

}  // namespace keel::broker
