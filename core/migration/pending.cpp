#include "migration/pending.hpp"

#include <fmt/core.h>

#include <keel/names.hpp>

#include "common/broker_properties.hpp"
#include "common/text.hpp"

namespace keel::migration {
namespace {

constexpr std::string_view revive_prefix = "rmq_sys_REVIVE_LOG_";

std::string_view property_of(const Message& message, std::string_view name) {
  return find_property(message.properties, name);
}

/// The key that identifies a message. It stays the same in every copy that RocketMQ makes of it.
std::string key_of(std::string_view topic, const Message& message) {
  const std::string_view id = property_of(message, property::unique_key);
  if (id.empty()) return fmt::format("{}+{}:{}", topic, message.born_time, message.body_crc);
  return fmt::format("{}+{}", topic, id);
}

std::string key_of_parked(const Message& message) {
  return key_of(property_of(message, property::real_topic), message);
}

/// One message can be sent twice with different delays.
std::string timer_key(const std::string& key, const Message& message) {
  return fmt::format("{} {}", key, property_of(message, "TIMER_OUT_MS"));
}

std::int64_t number(remoting::JsonValue value) {
  return bounded(value.as<std::int64_t>().value_or(0));
}

std::vector<QueueOffset> offsets_in(remoting::JsonValue record, std::string_view tag) {
  if (tag == "ack") return {number(record["ao"])};
  std::vector<QueueOffset> offsets;
  for (const remoting::JsonValue offset : record["aol"].items()) offsets.push_back(number(offset));
  if (tag != "ck") return offsets;
  const std::vector<remoting::JsonValue> steps = record["d"].items();
  const auto acknowledged = record["bm"].as<std::int64_t>().value_or(0);  // In memory, by bit.
  for (int i = 0; i < std::min<QueueOffset>(number(record["n"]), 32); ++i) {
    if ((acknowledged >> i & 1) != 0) continue;
    offsets.push_back(number(record["so"]) + (i < std::ssize(steps) ? number(steps[i]) : i));
  }
  return offsets;
}

}  // namespace

QueueOffset Pending::offset_of(const Message& message, std::string_view group) const {
  const auto queues = offsets_.find(fmt::format("{}@{}", message.topic, group));
  if (queues == offsets_.end() || !queues->second.contains(message.queue_id)) return -1;
  return queues->second.at(message.queue_id);
}

bool Pending::note(const Message& message) {
  if (message.topic == "SCHEDULE_TOPIC_XXXX") {
    note_delayed(message);
  } else if (message.topic == "rmq_sys_wheel_timer") {
    note_timer(message);
  } else if (message.topic == "RMQ_SYS_TRANS_HALF_TOPIC") {
    note_half(message);
  } else if (message.topic == "RMQ_SYS_TRANS_OP_HALF_TOPIC") {
    note_decisions(message);
  } else if (message.topic.starts_with(revive_prefix)) {
    note_pop(message, message.offset <= offset_of(message, "CID_RMQ_SYS_REVIVE_GROUP"));
  } else {
    note_delivery(message);
    return is_hidden_topic(message.topic);
  }
  return true;
}

void Pending::note_delayed(const Message& message) {
  const auto next = delay_offsets_.find(message.queue_id + 1);
  if (next != delay_offsets_.end() && message.offset < next->second) return;
  const auto indexed = source_.entry({message.topic, message.queue_id}, message.offset);
  // With consumequeue_ext the index holds no time, so the message is delivered early instead of
  // never.
  const TimeMs due = std::max(indexed ? bounded(indexed->tag_code) : 0, message.store_time);
  timers[fmt::format("level {} {:020}", message.queue_id, message.offset)] = {message, due};
}

void Pending::note_timer(const Message& message) {
  const std::string_view topic = property_of(message, property::real_topic);
  if (topic.starts_with(revive_prefix)) return note_pop(message, /*is_dealt_with=*/false);
  const std::string_view recalled = property_of(message, "TIMER_DEL_UNIQKEY");
  if (recalled.empty()) {
    const TimeMs due = parse_number<TimeMs>(property_of(message, "TIMER_OUT_MS")).value_or(0);
    timers[timer_key(key_of_parked(message), message)] = {message, bounded(due)};
    return;
  }
  const std::string prefix = fmt::format("{}+{} ", topic, recalled.substr(recalled.find('+') + 1));
  for (auto at = timers.lower_bound(prefix); at != timers.end() && at->first.starts_with(prefix);) {
    at = timers.erase(at);
  }
}

// Each check stores the message again, and moves the checker past the copy before.
void Pending::note_half(const Message& message) {
  if (message.offset < offset_of(message, "CID_RMQ_SYS_TRANS")) return;
  halves[half_keys_[message.offset] = key_of_parked(message)] = message;
}

void Pending::note_decisions(const Message& message) {
  for (std::string_view rest = message.body; !rest.empty();) {
    const auto key =
        half_keys_.extract(parse_number<QueueOffset>(take_until(rest, ',')).value_or(-1));
    if (key) halves.erase(key.mapped());
  }
}

// Both kinds of record are stored twice: as a timer, and in the revive topic once that fires.
void Pending::note_pop(const Message& message, bool is_dealt_with) {
  const auto record = remoting::JsonDocument::parse(message.body);
  if (!record) return;
  const std::string_view tag = property_of(message, property::tag);
  const TimeMs popped = number((*record)["pt"]);
  for (const QueueOffset offset : offsets_in(record->root(), tag)) {
    const Delivery delivery{(*record)["c"].text(), (*record)["t"].text(),
                            (*record)["q"].as<std::int32_t>().value_or(0), offset, popped};
    if (is_dealt_with) {
      unacknowledged.erase(delivery);
      early_acks_.erase(delivery);
    } else if (tag != "ck") {
      unacknowledged.erase(delivery);
      early_acks_.insert(delivery);
    } else if (!early_acks_.contains(delivery)) {
      unacknowledged[delivery] = popped + number((*record)["it"]);
    }
  }
}

void Pending::note_delivery(const Message& message) {
  if (!property_of(message, "TIMER_OUT_MS").empty())
    timers.erase(timer_key(key_of(message.topic, message), message));
  // The decision itself is noted only some seconds later.
  if ((message.system_flags & system_flag::transaction_mask) ==
      system_flag::transaction_committed) {
    halves.erase(key_of(message.topic, message));
  }
}

}  // namespace keel::migration
