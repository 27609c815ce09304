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

/// A timer that has fallen due, with its message if that could be read.
struct DueTimer {
  DueKey key;
  std::optional<EncodedMessage> copy = {};
  std::int64_t quota = 0;
  bool is_postponed = false;
};

void stage_firing(Writer& writer, DueTimer& timer) {
  const State& state = writer.state();
  const Timer* row = state.timers.find(timer.key);
  if (row == nullptr) return;  // It was recalled while it was being read.
  writer.erase(state.timers, timer.key);
  if (timer.is_postponed) {
    writer.put(state.timers, {writer.now() + DueRows::postponement_ms, timer.key.parked_id}, *row);
  }
  if (!timer.copy) return;
  // A topic that exists takes any copy.
  if (!state.is_orphan(timer.copy->topic(), timer.key.parked_id)) {
    std::ignore = deliver_copy(writer, *timer.copy);
  }
  ParkedMessages::release(writer, timer.quota);
}

}  // namespace

Timers::Timers(BrokerLog& log, const ParkedMessages& parked_messages, Host host)
    : log_(log),
      parked_(parked_messages),
      broker_name_(host.text("name")),
      has_test_controls_(host.flag("test_controls")),
      due_rows_(log, host, "deliver a delayed message") {}

Result<DueKey> Timers::start(Writer& writer, EncodedMessage& message, TimeMs due) {
  const Result<ParkedId> id = parked_.park(writer, message);
  if (!id) return id.error();
  const DueKey key{due, *id};
  writer.put(writer.state().timers, key, {.place = *id});
  writer.run_scheduler_by(due);
  return key;
}

std::string Timers::recall_handle(std::string_view topic, std::string_view unique_key,
                                  DueKey timer) const {
  return absl::WebSafeBase64Escape(fmt::format("v1 {} {} {} {:.128} {}", topic, broker_name_,
                                               timer.due, unique_key, timer.parked_id));
}

TimeMs Timers::run(TimeMs now) {
  return due_rows_.run(now, &State::timers, DueRows::first_key,
                       [this](std::span<const DueKey> due) { return fire(due); });
}

Status Timers::fire(std::span<const DueKey> due) {
  const Epoch epoch = log_.epoch();
  std::vector<DueTimer> timers;
  timers.reserve(due.size());
  std::size_t bytes = 0;
  for (const DueKey& key : due) {
    DueTimer& timer = timers.emplace_back(DueTimer{key});
    const Result<bool> read = parked_.read(&State::timers, key, [&](const Message& message) {
      bytes += timer.copy.emplace(message).size();
      timer.quota = ParkedMessages::quota_of(message);
    });
    timer.is_postponed = !read && due_rows_.can_retry(read.error());
    if (bytes >= DueRows::bytes_per_round) break;
  }
  return log_.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch) return Commits::not_leading();
    for (DueTimer& timer : timers) stage_firing(writer, timer);
    return {};
  });
}

std::optional<DueKey> Timers::present_key(DueKey original) const {
  if (log_.read()->timers.find(original) != nullptr) return original;
  std::optional<DueKey> moved;
  if (!has_test_controls_) return moved;
  // Advancing the clock has moved it from the time that its handle gives.
  log_.for_each_row(&State::timers, [&](const State&, const DueKey& key, Timer) {
    if (key.parked_id == original.parked_id) moved = key;
    return moved ? Visit::stop : Visit::proceed;
  });
  return moved;
}

Result<std::string> Timers::recall(std::string_view topic, std::string_view handle) {
  const Error not_waiting{Cause::too_late,
                          "no message is waiting under this recall handle. It was delivered or "
                          "recalled already, or the handle is for another topic or broker."};
  const std::optional<DueKey> named = timer_in(handle);
  if (!named) return not_waiting;
  const Epoch epoch = log_.epoch();
  if (!log_.is_open()) return Commits::not_leading();
  const std::optional<DueKey> key = present_key(*named);
  if (!key) return not_waiting;

  std::string unique_key;
  std::int64_t quota = 0;
  const Result<bool> read = parked_.read(&State::timers, *key, [&](const Message& message) {
    const std::string_view found = find_property(message.properties, property::unique_key);
    if (message.topic != topic || recall_handle(topic, found, *named) != handle) return;
    unique_key = found;
    quota = ParkedMessages::quota_of(message);
  });
  if (!read) return read.error();
  if (unique_key.empty()) return not_waiting;

  const Status recalled = log_.write([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch) return Commits::not_leading();
    if (writer.state().timers.find(*key) == nullptr) return not_waiting;
    writer.erase(writer.state().timers, *key);
    ParkedMessages::release(writer, quota);
    return {};
  });
  if (!recalled) return recalled.error();
  return unique_key;
}

}  // namespace keel::broker
