#include "broker/lite/lite_sweeper.hpp"

#include "broker/log/leases.hpp"
#include "broker/log/queue_view.hpp"
#include "broker/log/unfinished.hpp"
#include "broker/state/lite_index.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

/// Every group that reads the lite topic's parent.
std::vector<GroupQueue> readers_of(const State& state, QueueKey queue) {
  std::vector<GroupQueue> readers;
  const QueueKey parent = whole_topic(topic_of(queue));
  const auto& keys = state.subscriptions.index().keys;
  for (auto key = keys.lower_bound({parent, 0}); key != keys.end() && key->first == parent; ++key) {
    readers.push_back({key->second, queue});
  }
  return readers;
}

/// Zero if its lite topics never expire. RocketMQ keeps each for at least 15 minutes.
TimeMs expiration_ms(const State& state, TopicId parent) {
  const std::string* name = state.topics.index().find(parent);
  const std::int64_t minutes = lite_expiration_minutes(state.topics.find(*name)->config);
  return minutes == 0 ? 0 : std::max<std::int64_t>(minutes, 15) * 60'000;
}

bool is_read_to_its_end(const State& state, QueueKey queue, QueueBounds bounds) {
  bool was_read = false;
  for (const GroupQueue reader : readers_of(state, queue)) {
    const std::optional<QueueOffset> first = first_unfinished(state, reader, bounds.start);
    if (first && *first < bounds.end) return false;
    was_read |= first.has_value();
  }
  return was_read;
}

/// Returns false if the rows are more than `rows_left`, so that some remain.
bool erase_places_below(Writer& writer, QueueKey queue, QueueOffset end, int& rows_left) {
  for (const auto& [first, places] : lite_places_of(writer.state(), queue)) {
    if (first.offset + places.count() > end) break;
    if (--rows_left < 0) return false;
    writer.erase(writer.state().lite_places, first);
  }
  return true;
}

/// What a group has lost in the lite topic moves to its row for the whole parent, in `losses`.
void erase_reader(Writer& writer, GroupQueue reader, std::map<GroupQueue, ExpiredUnread>& losses) {
  const State& state = writer.state();
  if (const ExpiredUnread* lost = state.expired_unread.find(reader);
      lost != nullptr && lost->messages > 0) {
    const GroupQueue parent = topic_reader(reader);
    ExpiredUnread& sum = losses.try_emplace(parent, state.expired_unread.get(parent)).first->second;
    sum.messages += lost->messages;
    sum.last_at = std::max(sum.last_at, lost->last_at);
  }
  const auto erase_from = [&](const auto&... table) {
    ((table.find(reader) == nullptr ? void() : writer.erase(table, reader)), ...);
  };
  erase_from(state.offsets, state.histories, state.resets, state.expired_unread);
  int rows_left = rows_per_step;
  cancel_leases(writer, reader, 0, rows_left);
}

}  // namespace

TimeMs LiteSweeper::run(TimeMs now) {
  constexpr TimeMs pass_interval_ms = 60'000;
  if (!log_.is_open()) return never;
  if (!next_) {
    if (now < next_pass_) return never;
    next_pass_ = now + pass_interval_ms;
    const Position start = storage_.bounds().start;
    has_lost_messages_ = std::exchange(log_start_, start) != start;
    next_ = 0;
  }
  const std::vector<QueueKey> queues = find_some(now);
  if (queues.empty()) return now;

  std::optional<QueueKey> unfinished;
  if (!log_.write_step([&](Writer& writer) { return sweep(writer, queues, unfinished); })) {
    next_.reset();
    log_start_ = 0;
  } else if (unfinished) {
    next_ = unfinished;
  }
  return now;
}

bool LiteSweeper::may_have_work(const State& state, TopicId parent) const {
  return has_lost_messages_ || state.topics.index().find(parent) == nullptr ||
         expiration_ms(state, parent) != 0 ||
         !state.queue_starts.between(queue_key(parent, 0), whole_topic(parent)).empty();
}

std::vector<QueueKey> LiteSweeper::find_some(TimeMs now) {
  constexpr int lite_topics_per_step = 128;
  std::vector<QueueKey> queues;
  const auto state = log_.read();
  auto row = state->lite_topics.from(next_.value_or(0));
  for (int left = lite_topics_per_step; left > 0 && row != state->lite_topics.end(); --left) {
    const QueueKey queue = row->first;
    if (!may_have_work(*state, topic_of(queue))) {
      row = state->lite_topics.from(whole_topic(topic_of(queue)));
      continue;
    }
    if (judge(*state, queue, now) != Verdict::keep) queues.push_back(queue);
    ++row;
  }
  next_ = row == state->lite_topics.end() ? std::nullopt : std::optional{row->first};
  return queues;
}

LiteSweeper::Verdict LiteSweeper::judge(const State& state, QueueKey queue, TimeMs now) const {
  const auto rows = lite_places_of(state, queue);
  if (rows.empty() || state.topics.index().find(topic_of(queue)) == nullptr) return Verdict::erase;
  const QueueBounds bounds{queue_start(storage_, state, queue), lite_end(state, queue)};
  if (bounds.start == bounds.end) return Verdict::erase;

  const TimeMs lifetime = expiration_ms(state, topic_of(queue));
  if (lifetime != 0 && now - std::prev(rows.end())->second.last_stored >= lifetime &&
      is_read_to_its_end(state, queue, bounds)) {
    return Verdict::erase;
  }
  const auto& [first, places] = *rows.begin();
  return first.offset + places.count() <= bounds.start ? Verdict::trim : Verdict::keep;
}

Status LiteSweeper::sweep(Writer& writer, std::span<const QueueKey> queues,
                          std::optional<QueueKey>& unfinished) const {
  const State& state = writer.state();
  // The places are the evidence of what was lost, so that is counted before they go.
  for (const QueueKey queue : queues) {
    for (const GroupQueue reader : readers_of(state, queue)) writer.count_losses(reader);
  }
  if (Status counted = writer.flush(); !counted) return counted;

  std::map<GroupQueue, ExpiredUnread> losses;
  int rows_left = rows_per_step;
  for (const QueueKey queue : queues) {
    const Verdict verdict = judge(state, queue, writer.now());
    const QueueOffset end =
        verdict == Verdict::erase ? max_offset : queue_start(storage_, state, queue);
    if (!erase_places_below(writer, queue, end, rows_left)) {
      unfinished = queue;
      break;
    }
    if (verdict != Verdict::erase) continue;
    writer.erase(state.lite_topics, queue);
    for (const GroupQueue reader : readers_of(state, queue)) erase_reader(writer, reader, losses);
  }
  for (const auto& [parent, sum] : losses) writer.put(state.expired_unread, parent, sum);
  return {};
}

}  // namespace keel::broker
