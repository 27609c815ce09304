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

EncodedMessage encode_committed(Message message) {
  message.system_flags &= ~system_flag::transaction_mask;
  message.system_flags |= system_flag::transaction_committed;
  return EncodedMessage{message};
}

EncodedMessage encode_undecided(Message half, std::int32_t checks) {
  EditedProperties properties{half.properties, property::transactional};
  properties.add(property::real_topic, half.topic)
      .add(property::real_queue, std::to_string(half.queue_id))
      .add(property::transaction_checks, std::to_string(checks));
  half.topic = undecided_topic;
  half.properties = properties.text();
  half.system_flags &= ~system_flag::transaction_mask;
  return EncodedMessage{half};
}

}  // namespace

Transactions::Transactions(BrokerLog& log, const ParkedMessages& parked_messages, Members& members,
                           TrafficEvents& events, Host host)
    : log_(log),
      parked_(parked_messages),
      members_(members),
      events_(events),
      host_(host),
      timeout_ms_(host.number("transaction_timeout")),
      check_interval_ms_(host.number("transaction_check_interval")),
      max_checks_(host.number("transaction_max_checks")),
      undecided_(host.counter("undecided_transactions", "Half messages that no producer decided.")),
      due_rows_(log, host, "check a transaction") {}

Status Transactions::prepare(Writer& writer, EncodedMessage& message,
                             std::optional<TimeMs> first_check) {
  const auto parked = parked_.park(writer, message);
  if (!parked) return parked.error();
  store_half(writer, parked->id,
             {.place = parked->id,
              .next_check = first_check.value_or(writer.now() + timeout_ms_),
              .parked_at = writer.now(),
              .charge = parked->charge});
  return {};
}

bool Transactions::is_in_memory(const TransactionId& id) const {
  QueueOffset place = 0;
  {
    const auto state = log_.read();
    const HalfMessage* half = state->half_messages.find(id.offset);
    if (half == nullptr) return true;
    place = half->place;
  }
  return parked_.is_in_memory(place);
}

Status Transactions::decide(const TransactionId& id, Decision decision) {
  const Epoch epoch = log_.epoch();
  if (!log_.is_open()) return Commits::not_leading();

  std::optional<EncodedMessage> committed;
  std::optional<std::int64_t> quota;
  const Result<bool> read =
      parked_.read(&State::half_messages, id.offset, [&](const Message& half) {
        if (half.position != id.position || (!id.topic.empty() && half.topic != id.topic) ||
            find_property(half.properties, property::producer_group) != id.producer_group) {
          return;
        }
        quota = ParkedMessages::quota_of(half);
        if (decision == Decision::commit) committed = encode_committed(half);
      });
  if (!read) return read.error();
  if (!*read) return not_open(id);
  if (!quota) {
    return fail(Cause::invalid_argument,
                "transaction {} is not that of group \"{:.255}\" at position {}. Use the numbers "
                "in its receipt.",
                id.offset, id.producer_group, id.position);
  }

  HalfMessage row;
  Status written = log_.write([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch) return Commits::not_leading();
    const HalfMessage* half = writer.state().half_messages.find(id.offset);
    if (half == nullptr) return not_open(id);
    row = *half;
    ParkedMessages::release(writer, half->charge, *quota);
    forget_half(writer, id.offset, *half);
    if (!committed || writer.state().is_orphan(committed->topic(), id.offset)) return {};
    return deliver_copy(writer, *committed);
  });
  if (written) {
    events_.add({committed ? Event::committed : Event::rolled_back, row.charge.topic},
                static_cast<double>(host_.now_ms() - row.parked_at));
  }
  return written;
}

Result<std::string> Transactions::topic_of(const TransactionId& id) const {
  std::string topic;
  const Result<bool> read = parked_.read(&State::half_messages, id.offset,
                                         [&](const Message& half) { topic = half.topic; });
  if (!read || !*read) return read ? not_open(id) : read.error();
  return topic;
}

void Transactions::resume() {
  due_rows_.resume();
  rewind_at_ = 0;
}

TimeMs Transactions::run(TimeMs now) {
  if (now >= window_start_ + window_ms || now < window_start_) {
    window_start_ = now;
    window_bytes_ = 0;
  }
  if (window_bytes_ >= bytes_per_window) return window_start_ + window_ms;

  const TimeMs next =
      due_rows_.run(now, &State::transaction_checks, next_check_,
                    [&](std::span<const DueKey> due) { return check_due(due, now); });
  // It goes back only from the end of what is due, so that a long pass reaches every row.
  if (next <= now || (now < rewind_at_ && now >= next_check_.due))
    return std::min(next, rewind_at_);
  const bool has_skipped_any = next_check_ != DueRows::first_key;
  next_check_ = DueRows::first_key;
  rewind_at_ = never;
  return has_skipped_any ? now : next;
}

Status Transactions::check_due(std::span<const DueKey> due, TimeMs now) {
  // Decisions are refused meanwhile, so a check would only use up one of the transaction's few.
  if (Status admitted = log_.admission(); !admitted) return admitted;
  const Epoch epoch = log_.epoch();
  std::vector<Check> checks;
  std::optional<DueKey> last_skipped;
  for (const DueKey& key : due) {
    if (window_bytes_ >= bytes_per_window) break;
    Check done = check(key.parked_id, now);
    if (done.outcome == Check::Outcome::nobody_to_ask) {
      last_skipped = key;
    } else {
      checks.push_back(std::move(done));
    }
  }

  Status written = log_.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch) return Commits::not_leading();
    for (Check& done : checks) stage_check(writer, done);
    return {};
  });
  if (!written) return written;
  for (const Check& done : checks) {
    if (!done.warning.empty()) host_.warn(done.warning);
  }
  if (last_skipped) {
    next_check_ = {last_skipped->due, last_skipped->parked_id + 1};
    rewind_at_ = std::min(rewind_at_, now + check_interval_ms_);
  }
  return {};
}

Transactions::Check Transactions::check(ParkedId id, TimeMs now) {
  using enum Check::Outcome;
  Check done{id};
  const HalfMessage row = log_.read()->half_messages.get(id);
  const std::int32_t checks = row.checks;
  const Result<bool> read = parked_.read(&State::half_messages, id, [&](const Message& half) {
    done.quota = ParkedMessages::quota_of(half);
    const EditedProperties properties = EditedProperties{half.properties}.add(
        property::transaction_checks, std::to_string(checks + 1));
    const TimeMs age = now - (row.parked_at != 0 ? row.parked_at : half.store_time);
    Message question = half;
    question.offset = id;
    question.properties = properties.text();

    if (log_.read()->is_orphan(half.topic, id)) {
      done.outcome = dropped;
    } else if (checks < max_checks_ && members_.ask_a_producer(question, checks)) {
      done.outcome = asked;
      window_bytes_ += bytes_per_check + half.body.size();
    } else if (checks >= max_checks_ || age >= longest_wait_for_producers_ms) {
      done.outcome = given_up;
      done.copy = encode_undecided(half, checks);
      done.warning = fmt::format(
          "group \"{:.255}\" never decided message {:.128} for topic \"{}\". It is now in {}.",
          find_property(half.properties, property::producer_group),
          find_property(half.properties, property::unique_key), half.topic, undecided_topic);
      window_bytes_ += half.body.size();
    }
  });
  if (!read) done.outcome = due_rows_.can_retry(read.error()) ? postponed : dropped;
  return done;
}

void Transactions::stage_check(Writer& writer, Check& check) const {
  using enum Check::Outcome;
  const HalfMessage* row = writer.state().half_messages.find(check.id);
  const bool is_given_up =
      row != nullptr && check.outcome == given_up && deliver_copy(writer, check.copy);
  if (!is_given_up) check.warning.clear();
  if (row == nullptr) return;  // It was decided while it was being checked.

  HalfMessage half = *row;
  forget_half(writer, check.id, half);
  if (is_given_up) writer.count(undecided_);
  if (is_given_up || check.outcome == dropped) {
    return ParkedMessages::release(writer, half.charge, check.quota);
  }
  if (check.outcome == asked) ++half.checks;
  half.next_check =
      writer.now() + (check.outcome == asked ? check_interval_ms_ : DueRows::postponement_ms);
  store_half(writer, check.id, half);
}

}  // namespace keel::broker
