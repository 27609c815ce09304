#include "broker/produce/delivery_mode.hpp"

#include <algorithm>

#include "broker/state/due_times.hpp"
#include "broker/state/errors.hpp"
#include "common/text.hpp"

namespace keel::broker {
namespace {

/// Reads times from properties. It keeps the latest of them, and the first fault.
class DueTime {
 public:
  explicit DueTime(TimeMs now) : now_(now) {}

  std::optional<std::int64_t> number(std::string_view name, std::string_view text) {
    if (text.empty()) return std::nullopt;
    const std::optional<std::int64_t> value = parse_number<std::int64_t>(text);
    if (!value && status_) {
      status_ = fail(Cause::invalid_message, "{} is \"{:.64}\". Use a whole number of 64 bits.",
                     name, text);
    }
    return value;
  }

  void after(std::string_view name, std::string_view text, std::int64_t unit_ms) {
    // Clamped first, so that a huge number is refused and does not wrap round.
    if (const auto units = number(name, text)) {
      no_sooner_than(now_ + std::clamp<std::int64_t>(*units, 0, max_delay_ms + 1) * unit_ms);
    }
  }

  void no_sooner_than(TimeMs time) { latest_ = std::max(latest_.value_or(time), time); }

  Result<std::optional<TimeMs>> result() const {
    if (!status_) return status_.error();
    if (latest_ > now_ + max_delay_ms) {
      return Error{Cause::invalid_message,
                   "the message's time is more than 366 days ahead. Choose a nearer one."};
    }
    return latest_;
  }

 private:
  TimeMs now_;
  std::optional<TimeMs> latest_;
  Status status_;
};

/// A message that asks for several delays is early for none of them.
Result<DeliveryMode> delay(const SystemProperties& properties, const DelayLevels& levels,
                           TimeMs now, const LogClock& clock) {
  if (properties.delay_level.empty() && properties.delay_seconds.empty() &&
      properties.delay_ms.empty() && properties.deliver_at.empty()) {
    return DeliveryMode{};
  }
  DueTime due{now};
  if (const auto level = due.number(property::delay_level, properties.delay_level).value_or(0);
      level > 0) {
    due.no_sooner_than(now + levels.delay_ms(level));
  }
  due.after(property::delay_seconds, properties.delay_seconds, 1'000);
  due.after(property::delay_ms, properties.delay_ms, 1);
  const std::optional<TimeMs> instant = due.number(property::deliver_at, properties.deliver_at);
  const TimeMs instant_in_log =
      instant ? std::clamp<TimeMs>(*instant, 0, first_instant) - clock.skew_ms() : 0;
  if (instant) due.no_sooner_than(instant_in_log);

  const Result<std::optional<TimeMs>> latest = due.result();
  if (!latest) return latest.error();
  if (!*latest) return DeliveryMode{};
  if (*latest <= now) return DeliveryMode{MessageType::delay};
  const bool is_instant = instant && *latest == instant_in_log;
  return DeliveryMode{MessageType::delay, is_instant ? due_at_instant(*instant) : *latest};
}

Result<DeliveryMode> transaction(const SystemProperties& properties, TimeMs now) {
  if (properties.producer_group.empty()) {
    return Error{Cause::invalid_message,
                 "a half message needs the property PGROUP, to say who is asked to decide it."};
  }
  DueTime first_check{now};
  if (properties.first_check_seconds != "-1") {  // RocketMQ's way to ask for the default.
    first_check.after(property::first_check_seconds, properties.first_check_seconds, 1'000);
  }
  const auto due = first_check.result();
  if (!due) return due.error();
  return DeliveryMode{MessageType::transaction, *due};
}

Result<DeliveryMode> prioritized(std::string_view text) {
  const std::int32_t priority = parse_number<std::int32_t>(text).value_or(-1);
  if (priority >= 0) return DeliveryMode{.type = MessageType::priority, .priority = priority};
  return fail(Cause::invalid_message, "the priority is \"{:.64}\". Use a whole number from 0 on.",
              text);
}

/// As Java's Boolean.parseBoolean.
bool is_true(std::string_view text) {
  return std::ranges::equal(text, std::string_view{"true"}, {}, [](char c) { return c | ' '; });
}

}  // namespace

Result<DeliveryMode> read_delivery_mode(const SystemProperties& properties,
                                        const DelayLevels& levels, TimeMs now,
                                        const LogClock& clock) {
  Result<DeliveryMode> delayed = delay(properties, levels, now, clock);
  if (!delayed) return delayed;
  const bool is_delayed = delayed->type == MessageType::delay;
  const bool is_transaction = is_true(properties.transactional);
  const bool is_fifo = !properties.message_group.empty();

  if ((is_delayed && is_transaction) || (is_fifo && (is_delayed || is_transaction))) {
    return fail(Cause::invalid_message, "a message cannot have both {} and {}. Leave one out.",
                is_fifo ? "a message group" : "a transaction",
                is_delayed ? "a delay" : "a transaction");
  }
  if (is_transaction) return transaction(properties, now);
  if (is_delayed) return delayed;
  if (is_fifo) return DeliveryMode{MessageType::fifo};
  if (!properties.priority.empty()) return prioritized(properties.priority);
  return DeliveryMode{properties.keys.lite_topic.empty() ? MessageType::normal : MessageType::lite};
}

}  // namespace keel::broker
