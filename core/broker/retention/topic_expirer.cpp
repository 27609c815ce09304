#include "broker/retention/topic_expirer.hpp"

#include <algorithm>

#include "broker/log/retention_changes.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs shortest_expiry_interval_ms = 1'000;
constexpr TimeMs longest_expiry_interval_ms = 60'000;

}  // namespace

TimeMs TopicExpirer::run(TimeMs now) {
  refresh(now);
  if (due_.empty()) return never;
  const auto [due, id] = *due_.begin();
  if (due > now) return due;
  due_.erase(due_.begin());

  Watched& watched = topics_.at(id);
  const Result<TimeMs> next = expire(id, watched, now);
  // The archive's faults are reported where they occur, and retention moves the starts too.
  if (!std::exchange(watched.has_failed, !next) && !next && scope_ == Scope::log &&
      next.error().cause == Cause::damaged) {
    host_.error("a topic's retention is held up: " + next.error().message);
  }
  const TimeMs again = next ? *next : host_.now_ms() + shortest_expiry_interval_ms;
  again == never ? void(topics_.erase(id)) : void(due_.emplace(again, id));
  return now;
}

void TopicExpirer::refresh(TimeMs now) {
  if (std::exchange(epoch_, log_.epoch()) != log_.epoch()) {
    topics_.clear();
    due_.clear();
    changes_.reset();
  }
  const bool is_busy = !due_.empty() && due_.begin()->first <= now;
  if (!log_.is_open() || (is_busy && now - refreshed_at_ < shortest_expiry_interval_ms)) return;
  const std::int64_t changes = log_.read()->counters.get(StateCounter::retention_changes);
  if (std::exchange(changes_, changes) == changes) return;

  refreshed_at_ = now;
  std::map<TopicId, Watched> earlier = std::exchange(topics_, {});
  std::set<TopicId> unchanged;
  log_.for_each_row(&State::topics,
                    [&](const State& state, const std::string&, const Topic& topic) {
                      const TopicRetention retention = rules_.of(topic.config);
                      const bool archived = is_archived(state, topic.id);
                      if (scope_ == Scope::archive ? !archived : archived || !retention.is_set())
                        return Visit::proceed;
                      auto known = earlier.extract(topic.id);
                      if (!known.empty() && known.mapped().retention == retention) {
                        unchanged.insert(topic.id);
                        topics_.insert(std::move(known));
                      } else {
                        topics_[topic.id].retention = retention;
                      }
                      return Visit::proceed;
                    });
  std::erase_if(due_, [&](const auto& entry) { return !unchanged.contains(entry.second); });
  for (const auto& [id, watched] : topics_) {
    if (!unchanged.contains(id)) due_.emplace(now, id);
  }
}

Result<TimeMs> TopicExpirer::expire(TopicId id, Watched& watched, TimeMs now) {
  Topic topic;
  if (const auto state = log_.read(); const std::string* name = state->topics.index().find(id))
    topic = *state->topics.find(*name);
  if (topic.id == 0 || rules_.of(topic.config) != watched.retention) return never;
  if (scope_ == Scope::archive && !watched.retention.time_ms) {
    if (const Status ended = end_archiving(topic); !ended) return ended.error();
    return never;
  }

  if (now >= watched.next_look_at_age) {
    const Result<TimeMs> next = expire_by_age(topic, watched.retention, now);
    if (!next) return next.error();
    watched.next_look_at_age = *next;
  }
  const Result<TimeMs> next = expire_by_size(topic, watched, now);
  if (!next) return next.error();
  return std::min(*next, watched.next_look_at_age);
}

Result<TimeMs> TopicExpirer::expire_by_age(const Topic& topic, const TopicRetention& retention,
                                           TimeMs now) {
  const TimeMs age = retention.time_ms.value_or(kept_forever);
  if (age >= never - now) return never;
  const QueueView& queues = messages_.queues();
  TimeMs oldest = now;
  const Status moved = move_starts(topic, [&](QueueKey queue) -> Result<QueueOffset> {
    const Result<QueueOffset> found = queues.find_by_time(queue, now - age + 1);
    if (!found) return found.error();
    const QueueOffset first = std::max(
        retention.only_lengthens ? std::min(*found, messages_.stored_start(queue)) : *found,
        queues.queue_bounds(queue, end_of_log).start);
    const Result<QueueOffset> read = queues.read_queue(
        {.queue = queue, .from = first, .max_scanned = 1}, [&](const Record& record) {
          oldest = std::min(oldest, record.time);
          return Visit::stop;
        });
    if (!read) oldest = now - age;
    return first;
  });
  if (!moved) return moved.error();
  return std::max(oldest + age, now + std::clamp(age / 100, shortest_expiry_interval_ms,
                                                 longest_expiry_interval_ms));
}

Result<TimeMs> TopicExpirer::expire_by_size(const Topic& topic, Watched& watched, TimeMs now) {
  if (!watched.retention.bytes) return never;
  if (!watched.size) watched.size.emplace(*watched.retention.bytes);
  const Result<bool> is_measured = watched.size->measure(messages_.queues(), topic, commits_.end());
  if (!is_measured) return is_measured.error();

  if (const Position end = watched.size->excess_end(); end > watched.trimmed_to) {
    const Status moved = move_starts(
        topic, [&](QueueKey queue) { return messages_.queues().find_by_position(queue, end); });
    if (!moved) return moved.error();
    watched.trimmed_to = end;
  }
  return *is_measured ? now + shortest_expiry_interval_ms : now;
}

bool TopicExpirer::is_unchanged(const State& state, const Topic& topic) const {
  const std::string* name = state.topics.index().find(topic.id);
  return name != nullptr && rules_.of(state.topics.find(*name)->config) == rules_.of(topic.config);
}

Status TopicExpirer::move_starts(const Topic& topic,
                                 FunctionRef<Result<QueueOffset>(QueueKey)> find) {
  std::vector<std::pair<QueueKey, QueueOffset>> starts;
  for (std::int32_t id = 0; id < topic.widest; ++id) {
    const QueueKey queue = queue_key(topic.id, id);
    const Result<QueueOffset> first = find(queue);
    if (!first) return first.error();
    const QueueBounds bounds = messages_.queues().queue_bounds(queue, end_of_log);
    if (*first > bounds.start) starts.emplace_back(queue, std::min(*first, bounds.end));
  }
  if (starts.empty()) return {};

  Status written = log_.write_step([&](Writer& writer) -> Status {
    const State& state = writer.state();
    if (writer.epoch() != epoch_) return Commits::not_leading();
    if (!is_unchanged(state, topic)) return Error{Cause::busy, "the retention has just changed"};
    for (const auto& [queue, first] : starts) {
      const QueueStart row = state.queue_starts.get(queue);
      if (first > row.start) writer.put(state.queue_starts, queue, {first, row.purged_to});
    }
    return {};
  });
  if (written) losses_.request_pass();
  return written;
}

/// All that the archive holds is past the log's retention, which the topic now has.
Status TopicExpirer::end_archiving(const Topic& topic) {
  Status written = log_.write_step([&](Writer& writer) {
    if (!is_unchanged(writer.state(), topic)) return Status{};
    note_retention_change(writer, topic.id);
    writer.erase(writer.state().archived_topics, topic.id);
    return Status{};
  });
  if (written) losses_.request_pass();
  return written;
}

}  // namespace keel::broker
