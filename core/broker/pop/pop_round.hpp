#pragma once

#include <keel/services/popping.hpp>
#include <optional>
#include <unordered_set>
#include <vector>

#include "broker/consume/scan.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/deferred/retries.hpp"

namespace keel::broker {

/// Fills one reply to a pop, queue by queue.
///
/// A group's offset is its cursor: the messages below it are acknowledged, or have a lease. One
/// whose lease has run out is read again from its own queue, so a retry copies nothing.
///
/// An ordered pop sorts a queue's messages into lanes: one for the whole queue, or one for each
/// message group. A order_key gives nothing while any of its messages is out. To reach other lanes,
/// the cursor passes the messages of a blocked one and leaves each a lease that has already run
/// out.
struct PopRound {
  const PopRequest& request;
  const Group& group;
  CompiledFilter* selector;
  MessageSink sink;
  Writer& writer;
  const MessageReader& messages;
  const StartRule& start_rule;
  Retries& retries;

  ReadBudget budget =
      ReadBudget::for_reply(request.max_messages, std::numeric_limits<std::size_t>::max());
  std::int32_t delivered = 0;
  std::int64_t backlog = 0;
  /// When a lease that it saw runs out.
  TimeMs alarm = never;
  /// It stopped before it had seen all that it might deliver.
  bool left_some = false;
  /// What holds up a queue. The others are served all the same.
  Status fault = {};
  /// That of the first message delivered.
  std::optional<OrderKey> first_order_key = {};
  /// The first queue that it left alone because its next message is on the disk, and that offset.
  std::optional<std::pair<QueueKey, QueueOffset>> cold = {};

  /// Takes from the request's queue, or from all of the topic's, starting at `first`.
  void run(TopicId topic, std::int32_t queues, std::int32_t first);

 private:
  /// What a queue's leases mean for this pop.
  struct Outstanding {
    /// By offset.
    std::vector<QueueOffset> due;
    std::unordered_set<OrderKey> blocked;
    std::size_t passed_over = 0;
  };

  /// Gives an attempt whose reply was lost the same messages again.
  void repeat(QueueKey queue);
  void serve(QueueKey queue);
  QueueOffset cursor(GroupQueue reader, QueueBounds bounds);
  Outstanding survey_unordered(GroupQueue reader);
  Outstanding survey_lanes(GroupQueue reader);
  void serve_due(GroupQueue reader, Outstanding& outstanding);
  bool redeliver(const LeasedMessage& leased, const Lease& lease);
  QueueOffset serve_new(GroupQueue reader, QueueOffset from, Outstanding& outstanding);
  void deliver(GroupQueue reader, Message message, std::int32_t deliveries);

  bool is_ordered() const { return request.order != Order::none; }
  /// False of a second order_key in a reply that holds one.
  bool fits_reply(OrderKey order_key) const;
  OrderKey order_key_of(const Lease& lease) const;
  std::uint32_t attempt() const;
};

}  // namespace keel::broker
