#include "broker/deferred/transactions.hpp"

#include "broker/log/half_messages.hpp"
#include "broker/state/edited_properties.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/broker_properties.hpp"

namespace keel::broker {
namespace {

/// A check that nobody could be asked does not count, so that an outage of the producers costs no
/// transaction. This bounds the wait for them.
constexpr TimeMs longest_wait_for_producers_ms = 72 * 3'600'000;

/// Clients drop the checks that they cannot queue, so a backlog is asked about at this scheduling.
constexpr TimeMs window_ms = 100;
constexpr std::size_t bytes_per_window = std::size_t{1} << 20;
constexpr std::size_t bytes_per_check = 4'096;

Error not_open(const TransactionId& id) {
  return fail(Cause::too_late, "transaction {} is not open. It has been decided already.",
              id.offset);
}

Status deliver_committed(Writer& writer, Message message) {
  // A consumer that sends the message on must not start another transaction.
  const EditedProperties properties{message.properties, property::transactional};
  message.properties = properties.text();
  message.system_flags &= ~system_flag::transaction_mask;
  message.system_flags |= system_flag::transaction_committed;
  return deliver_copy(writer, message);
}

}  // namespace

Transactions::Transactions(BrokerLog& log, const ParkedMessages& parked_messages, Members& members,
                           Host host)
    : log_(log),
      parked_(parked_messages),
      members_(members),
      host_(host),
      timeout_ms_(host.number("transaction_timeout")),
      check_interval_ms_(host.number("transaction_check_interval")),
      max_checks_(host.number("transaction_max_checks")),
      undecided_(host.counter("undecided_transactions", "Half messages that no producer decided.")),
      due_rows_(log, host, "check a transaction") {}

Status Transactions::prepare(Writer& writer, const Message& message,
                             std::optional<TimeMs> first_check) {
  const Result<ParkedId> parked_id =
      parked_.park(writer, message, AppendBuffer::Body::borrowed_until_append);
  if (!parked_id) return parked_id.error();
  store_half(writer, *parked_id,
             {.place = *parked_id, .next_check = first_check.value_or(writer.now() + timeout_ms_)});
  return {};
}

Status Transactions::decide(const TransactionId& id, Decision decision) {
  return log_.write([&](Writer& writer) -> Status {
    const HalfMessage* half = writer.state().half_messages.find(id.offset);
    if (half == nullptr) {
      return not_open(id);
    }
    Status outcome;
    const Status read = parked_.read(half->place, [&](const Message& message) {
      if (message.position != id.position || (!id.topic.empty() && message.topic != id.topic) ||
          find_property(message.properties, property::producer_group) != id.producer_group) {
        outcome = fail(Cause::invalid_argument,
                       "transaction {} is not that of group \"{:.255}\" at position {}. Use the "
                       "numbers in its receipt.",
                       id.offset, id.producer_group, id.position);
        return;
      }
      if (decision == Decision::commit && !writer.state().is_orphan(message, id.offset)) {
        outcome = deliver_committed(writer, message);
      }
      ParkedMessages::release(writer, message);
      forget_half(writer, id.offset, *half);
    });
    return read ? outcome : read;
  });
}

Result<std::string> Transactions::topic_of(const TransactionId& id) const {
  const auto state = log_.read();
  const HalfMessage* half = state->half_messages.find(id.offset);
  if (half == nullptr) return not_open(id);
  std::string topic;
  const Status read =
      parked_.read(half->place, [&](const Message& message) { topic = message.topic; });
  return read ? Result<std::string>{topic} : read.error();
}

TimeMs Transactions::run(TimeMs now) {
  if (now >= window_start_ + window_ms || now < window_start_) {
    window_start_ = now;
    window_bytes_ = 0;
  }
  const TimeMs next =
      due_rows_.run(now, &State::transaction_checks, [&](Writer& writer, DueKey key, NoValue) {
        if (window_bytes_ < bytes_per_window) check(writer, key.parked_id);
      });
  return window_bytes_ < bytes_per_window ? next : std::max(next, window_start_ + window_ms);
}

void Transactions::check(Writer& writer, ParkedId parked_id) {
  HalfMessage half = writer.state().half_messages.get(parked_id);
  forget_half(writer, parked_id, half);
  half.next_check = writer.now() + check_interval_ms_;

  bool is_settled = false;
  const Status read = parked_.read(half.place, [&](Message message) {
    message.offset = parked_id;
    const EditedProperties properties = EditedProperties{message.properties}.add(
        property::transaction_checks, std::to_string(half.checks + 1));
    Message asked = message;
    asked.properties = properties.text();
    if (writer.state().is_orphan(message, parked_id)) {
      ParkedMessages::release(writer, message);
      is_settled = true;
    } else if (half.checks < max_checks_ && members_.ask_a_producer(asked, half.checks)) {
      ++half.checks;
      window_bytes_ += bytes_per_check + message.body.size();
    } else if (half.checks >= max_checks_ ||
               writer.now() - message.store_time >= longest_wait_for_producers_ms) {
      is_settled = give_up(writer, message, half.checks).ok();
    }
  });
  if (!read) {
    is_settled = !due_rows_.can_retry(read.error());
    half.next_check = writer.now() + DueRows::postponement_ms;
  }
  if (!is_settled) store_half(writer, parked_id, half);
}

Status Transactions::give_up(Writer& writer, const Message& half, std::int32_t checks) {
  EditedProperties properties{half.properties, property::transactional};
  properties.add(property::real_topic, half.topic)
      .add(property::real_queue, std::to_string(half.queue_id))
      .add(property::transaction_checks, std::to_string(checks));
  Message copy = half;
  copy.topic = undecided_topic;
  copy.properties = properties.text();
  copy.system_flags &= ~system_flag::transaction_mask;
  if (Status delivered = deliver_copy(writer, copy); !delivered) return delivered;

  ParkedMessages::release(writer, half);
  writer.count(undecided_);
  host_.warn(fmt::format(
      "group \"{:.255}\" never decided message {:.128} for topic \"{}\". It is "
      "now in {}.",
      find_property(half.properties, property::producer_group),
      find_property(half.properties, property::unique_key), half.topic, undecided_topic));
  return {};
}

}  // namespace keel::broker
