#pragma once

#include <keel/services/popping.hpp>
#include <limits>
#include <optional>

#include "broker/consume/scanner.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/pop/busy_queues.hpp"
#include "broker/pop/lease_survey.hpp"
#include "broker/pop/pop_plan.hpp"

namespace keel::broker {

/// Plans one reply to a pop, queue by queue. It holds no lock while it reads, and changes nothing.
///
/// A message whose lease has run out is read again from its own queue, so a retry copies nothing.
///
/// An ordered pop gives no message while an earlier one with the same order key is out. To reach
/// other keys, the cursor passes such a message and leaves it a lease that has already run out.
struct PopRound {
  const PopRequest& request;
  const Group& group;
  const SharedFilter& filter;
  const BrokerLog& log;
  const MessageReader& messages;
  Scanner& scanner;
  const StartRule& start_rule;
  BusyQueues::Claims& claims;
  /// What a pop waits for when it has found nothing.
  WaitPoint place_in_line;
  TimeMs now;
  /// A queue that has leases gives no new messages if all leases take more than this.
  std::size_t max_lease_bytes;

  PopPlan plan = {.epoch = log.epoch()};
  ReadBudget budget =
      ReadBudget::for_reply(request.max_messages, std::numeric_limits<std::size_t>::max());
  std::int32_t delivered = 0;
  std::int64_t backlog = 0;
  /// When the first of the leases that it saw runs out.
  TimeMs alarm = never;
  /// It stopped before it had seen all that it might deliver.
  bool left_some = false;
  /// What holds up a queue. The others are served all the same.
  Status fault = {};
  /// What the first queue that it had to leave alone is waiting for.
  std::optional<WaitPoint> deferred = {};
  /// That of the first message delivered.
  std::optional<OrderKey> first_key = {};
  std::size_t dead_letter_bytes = 0;

  /// Takes from the request's queue, or from all of the topic's, starting at `first`.
  void run(TopicId topic, std::int32_t queues, std::int32_t first);

 private:
  /// Gives an attempt whose reply was lost the same messages again.
  void repeat(GroupQueue reader);
  void serve(GroupQueue reader);
  QueueOffset cursor(GroupQueue reader, const LeaseSurvey& survey, QueueBounds bounds) const;
  bool claim(GroupQueue reader);

  void serve_due(GroupQueue reader, LeaseSurvey& survey);
  bool redeliver(GroupQueue reader, const LeasedOffset& leased);
  bool may_take_new(const LeaseSurvey& survey);
  QueueOffset serve_new(GroupQueue reader, QueueOffset from, LeaseSurvey& survey);
  void deliver(GroupQueue reader, Message message, std::int32_t deliveries);

  bool is_ordered() const { return request.order != Order::none; }
  OrderKey key_of(const Message& message) const;
  /// False of a second key in a reply that holds only one.
  bool fits_reply(OrderKey key) const;
  std::uint32_t attempt() const;
};

}  // namespace keel::broker
