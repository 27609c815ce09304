#pragma once

#include <keel/services/popping.hpp>
#include <limits>
#include <optional>

#include "broker/consume/scanner.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/pop/busy_queues.hpp"
#include "broker/pop/filter_judge.hpp"
#include "broker/pop/lease_survey.hpp"
#include "broker/pop/pop_plan.hpp"
#include "broker/pop/retry_queues.hpp"

namespace keel::broker {

/// Plans one reply to a pop, queue by queue. It holds no lock while it reads, and changes nothing.
///
/// A message whose lease has run out is read again from its own queue, so a retry copies nothing.
///
/// The cursor can pass a message that it does not deliver, and leave it a lease that has already
/// run out. It does so for a message that another of the group's filters may want. An ordered pop
/// also does so for one that is behind an earlier message with the same order key.
struct PopRound {
  const PopRequest& request;
  const Group& group;
  const FiltersInUse& filters;
  FilterJudge judge;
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
  RetryQueues retry_queues = {};

  PopPlan plan = {.epoch = log.epoch(), .filters = filters};
  ReadBudget budget =
      ReadBudget::for_reply(request.max_messages, std::numeric_limits<std::size_t>::max());
  std::int32_t delivered = 0;
  /// How many of those had been delivered before.
  std::int32_t redelivered = 0;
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

  /// Takes from the group's retry queues, and then from the request's queue, or from all of the
  /// topic's, starting at `first`. It goes through those upwards, unless it `descends`.
  void run(TopicId topic, std::int32_t queues, std::int32_t first, bool descends);

  /// Takes from these lite topics instead, and from only one if `takes_one`.
  void run_lite(std::span<const QueueKey> queues, bool takes_one);

 private:
  /// Apache's Java POP consumer gives up at this count, unless it is told otherwise.
  static constexpr std::int32_t retries_when_client_gives_up = 16;

  enum class Outcome : std::uint8_t { waits, delivered, ended };
  enum class Step : std::uint8_t { passed, does_not_fit, held_up };

  /// Gives an attempt whose reply was lost the same messages again.
  void repeat(GroupQueue reader);
  void serve(GroupQueue reader);
  QueueOffset cursor(GroupQueue reader, const LeaseSurvey& survey, QueueBounds bounds) const;
  bool claim(GroupQueue reader);

  // These are in pop_round_due.cpp.
  void serve_due(GroupQueue reader, LeaseSurvey& survey);
  /// `due` starts with the lease in question. `judgement` carries over from one to the next.
  Outcome settle(GroupQueue reader, std::span<const LeasedOffset> due, Judgement& judgement);
  Judgement judge_due(GroupQueue reader, std::span<const LeasedOffset> due);
  Outcome redeliver(GroupQueue reader, const LeasedOffset& leased, bool is_wanted = true);
  Outcome end_lease(GroupQueue reader, const LeasedOffset& leased);
  std::int32_t max_retries() const;

  bool may_take_new(GroupQueue reader, const LeaseSurvey& survey);
  QueueOffset serve_new(GroupQueue reader, QueueOffset from, LeaseSurvey& survey);
  /// As `serve_new`, for a queue in which some messages may be for others.
  QueueOffset serve_shared(GroupQueue reader, QueueOffset from, LeaseSurvey& survey);
  /// With no judgements, it takes what the pop's filter selects and skips the rest.
  QueueOffset take_new(const ScanRequest& scan, LeaseSurvey& survey, const Judgements* judgements);
  Verdicts verdicts_on(GroupQueue reader, const Message& message, const Judgements* all) const;
  /// Delivers, keeps or skips one new message.
  Step offer(GroupQueue reader, const Message& message, const Verdicts& verdicts,
             LeaseSurvey& survey);
  void deliver(GroupQueue reader, Message message, std::int32_t deliveries);
  /// Notes why a filter has come no further.
  void note_halt(const Judgement& judgement);

  bool is_retry(GroupQueue reader) const { return topic_of(reader.queue) == retry_queues.topic; }
  /// As in `Verdicts`.
  std::uint32_t origin(GroupQueue reader) const {
    return is_retry(reader) ? origin_hash(request.queue.topic) : 0;
  }
  bool is_ordered() const { return request.order != Order::none; }
  OrderKey key_of(const Message& message) const;
  /// False of a second key in a reply that holds only one.
  bool fits_reply(OrderKey key) const;
  std::uint32_t attempt() const;
};

}  // namespace keel::broker
