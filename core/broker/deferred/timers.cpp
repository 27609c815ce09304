#include "broker/deferred/timers.hpp"

#include <absl/strings/escaping.h>

#include "broker/state/errors.hpp"
#include "common/text.hpp"

namespace keel::broker {
namespace {

// A handle is URL-safe Base64 of "v1 topic broker due uniqueKey parkedId". Apache's Java client
// reads the first five words, to find the broker, and lets the sixth pass.
std::optional<DueKey> timer_in(std::string_view handle) {
  std::string text;
  if (!absl::WebSafeBase64Unescape(std::string{handle}, &text)) return std::nullopt;
  std::string_view rest = text;
  for (int word = 0; word < 3; ++word) rest.remove_prefix(rest.find(' ') + 1);
  const auto due = parse_number<std::int64_t>(rest.substr(0, rest.find(' ')));
  const auto parked_id = parse_number<std::int64_t>(rest.substr(rest.rfind(' ') + 1));
  if (!due || !parked_id) return std::nullopt;
  return DueKey{*due, *parked_id};
}

}  // namespace

Timers::Timers(BrokerLog& log, const ParkedMessages& parked_messages, Host host)
    : log_(log),
      parked_(parked_messages),
      broker_name_(host.text("name")),
      has_test_controls_(host.flag("test_controls")),
      due_rows_(log, host, "deliver a delayed message") {}

Result<DueKey> Timers::start(Writer& writer, const Message& message, AppendBuffer::Body body,
                             TimeMs due) {
  const Result<ParkedId> parked_id = parked_.park(writer, message, body);
  if (!parked_id) return parked_id.error();
  const DueKey key{due, *parked_id};
  writer.put(writer.state().timers, key, {.place = *parked_id});
  writer.run_scheduler_by(due);
  return key;
}

std::string Timers::recall_handle(const Message& message, DueKey timer) const {
  return absl::WebSafeBase64Escape(
      fmt::format("v1 {} {} {} {:.128} {}", message.topic, broker_name_, timer.due,
                  find_property(message.properties, property::unique_key), timer.parked_id));
}

TimeMs Timers::run(TimeMs now) {
  return due_rows_.run(now, &State::timers, std::bind_front(&Timers::fire, this));
}

void Timers::fire(Writer& writer, DueKey key, Timer timer) {
  Status delivered;
  const Status read = parked_.read(timer.place, [&](const Message& message) {
    if (!writer.state().is_orphan(message, key.parked_id))
      delivered = deliver_copy(writer, message);
    if (delivered) ParkedMessages::release(writer, message);
  });
  writer.erase(writer.state().timers, key);
  if ((read && delivered) || !due_rows_.can_retry(read ? delivered.error() : read.error())) return;
  writer.put(writer.state().timers, {writer.now() + DueRows::postponement_ms, key.parked_id},
             timer);
}

std::optional<DueKey> Timers::present_key(const State& state, DueKey original) const {
  if (state.timers.find(original) != nullptr) return original;
  if (!has_test_controls_) return std::nullopt;
  // Advancing the clock has moved it from the time that its handle gives.
  for (const auto& [key, timer] : state.timers) {
    if (key.parked_id == original.parked_id) return key;
  }
  return std::nullopt;
}

Result<std::string> Timers::recall(std::string_view topic, std::string_view handle) {
  const Error not_waiting{Cause::too_late,
                          "no message is waiting under this recall handle. It was delivered or "
                          "recalled already, or the handle is for another topic or broker."};
  const std::optional<DueKey> key = timer_in(handle);
  if (!key) return not_waiting;

  std::string unique_key;
  const Status recalled = log_.write([&](Writer& writer) -> Status {
    const std::optional<DueKey> present = present_key(writer.state(), *key);
    if (!present) return not_waiting;
    return parked_.read(writer.state().timers.get(*present).place, [&](const Message& message) {
      if (message.topic != topic || recall_handle(message, *key) != handle) return;
      unique_key = find_property(message.properties, property::unique_key);
      writer.erase(writer.state().timers, *present);
      ParkedMessages::release(writer, message);
    });
  });
  if (!recalled) return recalled.error();
  if (unique_key.empty()) return not_waiting;
  return unique_key;
}

}  // namespace keel::broker
