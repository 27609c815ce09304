#include "broker/pop/popper.hpp"

#include <algorithm>

#include "broker/log/leases.hpp"
#include "broker/pop/pop_round.hpp"
#include "broker/state/attempts.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

Status check_invisible_time(std::int64_t invisible_ms) {
  if (invisible_ms >= 0 && invisible_ms <= max_invisible_ms) return {};
  return fail(Cause::invalid_argument, "an invisible time of {} ms is not valid. Use 0 to 7 days.",
              invisible_ms);
}

}  // namespace

Popper::Popper(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
               Filters& filters, const StartRule& start_rule, Retries& retries,
               LongPolls& long_polls, Fetcher& fetcher, Traffic& traffic)
    : log_(log),
      messages_(messages),
      catalog_(catalog),
      filters_(filters),
      start_rule_(start_rule),
      retries_(retries),
      long_polls_(long_polls),
      fetcher_(fetcher),
      traffic_(traffic) {}

Result<PopResult> Popper::pop(const PopRequest& request, MessageSink sink) {
  if (Status valid = check_invisible_time(request.invisible_ms); !valid) return valid.error();
  const bool takes_any = request.queue.id == any_queue;
  const Result<ReadAccess> access =
      catalog_.read_access(request.group, request.queue.topic, takes_any ? 0 : request.queue.id);
  if (!access) return access.error();
  const Result<SharedFilter> selector =
      request.filter == nullptr ? SharedFilter{} : filters_.compile(*request.filter);
  if (!selector) return selector.error();

  const LongPolls::Subject subject = whole_topic(access->topic);
  PopResult result{.wait_point = long_polls_.point(subject, access->group.id, request.queue.id)};
  Traffic::Read done{request.group, request.queue.topic, access->reader(0), *selector};
  const auto deliver = [&](const Message& message) {
    done.amount.add(message);
    sink(message);
  };
  bool left_some = false;
  const Status written = log_.write([&](Writer& writer) {
    Status pinned = start_rule_.pin_if_last(writer, access->group, request.queue.topic);
    if (!pinned) return pinned;
    PopRound round{request, access->group, selector->get(), deliver,
                   writer,  messages_,     start_rule_,     retries_};
    round.budget.only_from_memory = request.may_defer && fetcher_.has_room();
    const auto first =
        static_cast<std::int32_t>(takes_any ? random_() % access->queues : request.queue.id);
    round.run(access->topic, access->queues, first);
    result.delivered = round.delivered;
    result.taken_at = writer.now();
    result.backlog = round.backlog;
    result.wait_point.alarm = round.alarm;
    if (round.cold)
      result.wait_point = fetcher_.fetch(round.cold->first, round.cold->second, *selector);
    result.is_deferred = round.cold && round.delivered == 0;
    done.outcome = round.fault;
    left_some = round.left_some;
    return Status{};
  });
  if (!written) return written.error();

  traffic_.add(done);

  // The next waiter takes what is left, or learns when the new leases run out.
  if (result.delivered > 0 || left_some) long_polls_.pass_turn(subject, access->group.id);
  if (result.delivered == 0 && !done.outcome) return done.outcome.error();
  return result;
}

Result<std::vector<LeaseState>> Popper::end_current(std::string_view group, std::string_view topic,
                                                    std::span<const LeaseId> leases,
                                                    LeaseChange then) {
  std::vector<LeaseState> states;
  GroupId group_id = 0;
  TopicId topic_id = 0;
  const Status written = log_.write([&](Writer& writer) -> Status {
    const State& state = writer.state();
    const Topic* known_topic = state.topics.find(topic);
    if (known_topic == nullptr) return no_such_topic(topic);
    topic_id = known_topic->id;
    if (const Group* known_group = state.groups.find(group)) group_id = known_group->id;

    for (const LeaseId& id : leases) {
      const LeasedMessage message{{group_id, queue_key(topic_id, id.queue_id)}, id.offset};
      const Lease* lease = state.leases.find(message);
      if (lease == nullptr || lease->deliveries == 0 || lease->taken_at != id.taken_at) {
        states.push_back(lease == nullptr ? LeaseState::ended : LeaseState::replaced);
        continue;
      }
      states.push_back(LeaseState::current);
      end_lease(writer, message, *lease);
      if (Status followed = then(writer, message, *lease); !followed) return followed;
    }
    return {};
  });
  if (!written) return written.error();
  // An ordered queue may be free now, or a message visible sooner.
  long_polls_.pass_turn(whole_topic(topic_id), group_id);
  return states;
}

Result<std::vector<LeaseState>> Popper::ack(std::string_view group, std::string_view topic,
                                            std::span<const LeaseId> leases) {
  return end_current(group, topic, leases,
                     [](Writer&, const LeasedMessage&, const Lease&) { return Status{}; });
}

std::vector<Result<LeaseState>> Popper::ack(std::span<const Acknowledgement> acks) {
  std::vector<Result<LeaseState>> outcomes;
  for (const auto& [group, topic, lease, caller] : acks) {
    const auto states = ack(group, topic, {&lease, 1});
    outcomes.push_back(states ? Result<LeaseState>{states->front()} : states.error());
  }
  return outcomes;
}

Result<std::vector<LeaseState>> Popper::extend(std::string_view group, std::string_view topic,
                                               std::span<const LeaseId> leases,
                                               std::int64_t invisible_ms) {
  if (Status valid = check_invisible_time(invisible_ms); !valid) return valid.error();
  return end_current(group, topic, leases,
                     [&](Writer& writer, const LeasedMessage& message, Lease kept) {
                       kept.visible_at = std::max(writer.now() + invisible_ms, kept.taken_at + 1);
                       start_lease(writer, message, kept);
                       return Status{};
                     });
}

Status Popper::dead_letter(std::string_view group, std::string_view topic, const LeaseId& lease) {
  if (const Result<Group> known = catalog_.use_group(group); !known) return known.error();
  // Creating the topic flushes, which must not part the copy from the end of its lease.
  Status provided = log_.write([&](Writer& writer) {
    const Result<Topic> dead_letters = catalog_.provide_topic(writer, dead_letter_topic(group), 1);
    return dead_letters ? Status{} : dead_letters.error();
  });
  if (!provided) return provided;

  const auto states = end_current(
      group, topic, {&lease, 1},
      [&](Writer& writer, const LeasedMessage& leased, const Lease& held) {
        Status staged;
        const Status read =
            messages_.read_one(leased.reader.queue, leased.offset, [&](Message message) {
              message.reconsume_times = add_attempts(message.reconsume_times, held.deliveries);
              staged = retries_.dead_letter(writer, group, message);
            });
        return read || read.error().cause == Cause::not_found ? staged : read;
      });
  return states ? Status{} : states.error();
}

Result<LeaseId> Popper::change_invisible(std::string_view group, std::string_view topic,
                                         const LeaseId& lease, std::int64_t invisible_ms) {
  if (Status valid = check_invisible_time(invisible_ms); !valid) return valid.error();
  LeaseId renewed = lease;
  const auto states = end_current(
      group, topic, {&lease, 1}, [&](Writer& writer, const LeasedMessage& message, Lease changed) {
        // Even within one millisecond, no two leases of a message may be taken at the same time.
        changed.taken_at = renewed.taken_at = std::max(writer.now(), changed.taken_at + 1);
        changed.visible_at = std::max(writer.now() + invisible_ms, changed.taken_at + 1);
        changed.attempt = 0;  // Its reply did arrive.
        start_lease(writer, message, changed);
        return Status{};
      });
  if (!states) return states.error();
  if (states->front() == LeaseState::current) return renewed;
  return fail(Cause::too_late,
              "the lease on offset {} of queue {} is stale: the message has been acknowledged, "
              "delivered again or given a newer lease.",
              lease.offset, lease.queue_id);
}

}  // namespace keel::broker
