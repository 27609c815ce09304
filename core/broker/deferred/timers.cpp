#include "broker/deferred/timers.hpp"

#include <absl/strings/escaping.h>

#include "broker/state/due_times.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/purges.hpp"
#include "common/text.hpp"

namespace keel::broker {
namespace {

/// What a recall handle says about its timer.
struct HandleTimer {
  DueKey key;
  /// When it was to be due on the wall clock, as seen when it was sent.
  TimeMs wall_time = 0;
};

// A handle is URL-safe Base64 of "v1 topic broker wallTime uniqueKey parkedId". Apache's Java
// client reads the first five words, to find the broker, and lets the sixth pass. If the timer's
// key has another time than the wall time, the sixth word ends with ":" and that time.
std::string write_handle(std::string_view topic, std::string_view broker,
                         std::string_view unique_key, HandleTimer timer) {
  std::string text = fmt::format("v1 {} {} {} {:.128} {}", topic, broker, timer.wall_time,
                                 unique_key, timer.key.parked_id);
  if (timer.key.due != timer.wall_time) text += fmt::format(":{}", timer.key.due);
  return absl::WebSafeBase64Escape(text);
}

std::optional<HandleTimer> timer_in(std::string_view handle) {
  std::string text;
  if (!absl::WebSafeBase64Unescape(std::string{handle}, &text)) return std::nullopt;
  std::string_view rest = text;
  for (int word = 0; word < 3; ++word) rest.remove_prefix(rest.find(' ') + 1);
  const auto wall_time = parse_number<std::int64_t>(rest.substr(0, rest.find(' ')));
  const std::string_view last = rest.substr(rest.rfind(' ') + 1);
  const std::size_t colon = last.find(':');
  const auto parked_id = parse_number<std::int64_t>(last.substr(0, colon));
  const auto due = colon == std::string_view::npos
                       ? wall_time
                       : parse_number<std::int64_t>(last.substr(colon + 1));
  if (!wall_time || !parked_id || !due) return std::nullopt;
  return HandleTimer{{*due, *parked_id}, *wall_time};
}

/// A timer that has fallen due, with its message if that could be read.
struct DueTimer {
  DueKey key;
  std::optional<EncodedMessage> copy = {};
  std::int64_t quota = 0;
  /// Where it was first parked.
  Position position = 0;
  bool is_postponed = false;
  /// Zero unless it was delivered.
  TopicId topic = 0;
};

void stage_firing(Writer& writer, DueTimer& timer) {
  const State& state = writer.state();
  const Timer* row = state.timers.find(timer.key);
  if (row == nullptr) return;  // It was recalled while it was being read.
  writer.erase(state.timers, timer.key);
  if (timer.is_postponed) {
    writer.put(state.timers, {writer.now() + DueRows::postponement_ms, timer.key.parked_id}, *row);
    return;
  }
  ParkedMessages::release(writer, row->charge, timer.quota);
  if (!timer.copy || state.is_orphan(timer.copy->topic(), timer.key.parked_id)) return;
  const Message parked{.topic = timer.copy->topic(),
                       .properties = timer.copy->properties(),
                       .position = timer.position};
  if (is_purged(state, parked)) return;
  // A topic that exists takes any copy.
  std::ignore = deliver_copy(writer, *timer.copy);
  timer.topic = row->charge.topic;
}

}  // namespace

Timers::Timers(BrokerLog& log, const ParkedMessages& parked_messages, TrafficEvents& events,
               Host host)
    : log_(log),
      parked_(parked_messages),
      events_(events),
      broker_name_(host.text("name")),
      has_test_controls_(host.flag("test_controls")),
      due_rows_(log, host, "deliver a delayed message"),
      due_instants_(due_rows_) {}

Result<DueKey> Timers::start(Writer& writer, EncodedMessage& message, TimeMs due) {
  const auto parked = parked_.park(writer, message);
  if (!parked) return parked.error();
  const DueKey key{due, parked->id};
  writer.put(writer.state().timers, key, {.place = parked->id, .charge = parked->charge});
  const TimeMs skew = writer.wall_time() - writer.now();
  writer.run_scheduler_by(wall_time_of(due, skew) - skew);
  return key;
}

std::string Timers::recall_handle(std::string_view topic, std::string_view unique_key,
                                  DueKey timer) const {
  return write_handle(topic, broker_name_, unique_key,
                      {timer, wall_time_of(timer.due, log_.clock().skew_ms())});
}

Status Timers::adopt_old_timers(Writer& writer) {
  if (writer.wall_time() == writer.now()) return {};
  const auto& timers = writer.state().timers;
  return writer.revise(timers, [&](const DueKey& key, const Timer& timer) {
    writer.erase(timers, key);
    writer.put(timers, {due_at_instant(key.due), key.parked_id}, timer);
  });
}

TimeMs Timers::run(TimeMs now) {
  const auto handle = [this](std::span<const DueKey> due) { return fire(due); };
  const TimeMs next_delay = due_rows_.run(now, &State::timers, DueRows::first_key, handle);
  const TimeMs instant = due_at_instant(log_.clock().to_wall(now));
  const TimeMs next_instant = due_instants_.run(instant, &State::timers, {first_instant}, handle);
  return next_instant == never ? next_delay : std::min(next_delay, next_instant - instant + now);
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
      timer.position = message.position;
    });
    timer.is_postponed = !read && due_rows_.can_retry(read.error());
    if (bytes >= DueRows::bytes_per_round) break;
  }
  Status written = log_.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch) return Commits::not_leading();
    for (DueTimer& timer : timers) stage_firing(writer, timer);
    return {};
  });
  for (const DueTimer& timer : timers) {
    if (written && timer.topic != 0) events_.add({Event::timer_fired, timer.topic});
  }
  return written;
}

std::optional<DueKey> Timers::present_key(DueKey original) const {
  if (log_.read()->timers.find(original) != nullptr) return original;
  // See `adopt_old_timers`.
  const DueKey adopted{due_at_instant(std::min(original.due, first_instant)), original.parked_id};
  if (log_.read()->timers.find(adopted) != nullptr) return adopted;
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
  const std::optional<HandleTimer> named = timer_in(handle);
  if (!named) return not_waiting;
  const Epoch epoch = log_.epoch();
  if (!log_.is_open()) return Commits::not_leading();
  const std::optional<DueKey> key = present_key(named->key);
  if (!key) return not_waiting;

  std::string unique_key;
  std::int64_t quota = 0;
  const Result<bool> read = parked_.read(&State::timers, *key, [&](const Message& message) {
    const std::string_view found = find_property(message.properties, property::unique_key);
    if (message.topic != topic || write_handle(topic, broker_name_, found, *named) != handle ||
        is_purged(*log_.read(), message))
      return;
    unique_key = found;
    quota = ParkedMessages::quota_of(message);
  });
  if (!read) return read.error();
  if (unique_key.empty()) return not_waiting;

  const Status recalled = log_.write([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch) return Commits::not_leading();
    const Timer* timer = writer.state().timers.find(*key);
    if (timer == nullptr) return not_waiting;
    writer.erase(writer.state().timers, *key);
    ParkedMessages::release(writer, timer->charge, quota);
    return {};
  });
  if (!recalled) return recalled.error();
  return unique_key;
}

}  // namespace keel::broker
