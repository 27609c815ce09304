#include "broker/metrics/inspector.hpp"

#include <algorithm>
#include <iterator>

#include "broker/state/due_times.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

template <typename Config, typename Table>
Page<Config> page_of(const BrokerLog& log, Table State::* table, std::size_t first,
                     std::size_t count) {
  Page<Config> page{.total = ((*log.read()).*table).size()};
  if (count == 0) return page;
  // Growing it under the lock would copy all the entries so far.
  page.entries.reserve(std::min(count, page.total - std::min(first, page.total)));
  std::size_t skipped = 0;
  log.for_each_row(table, [&](const State&, const std::string& name, const auto& row) {
    if (skipped++ >= first) page.entries.emplace_back(name, row.config);
    return page.entries.size() < count ? Visit::proceed : Visit::stop;
  });
  return page;
}

template <typename Table>
std::vector<std::string> names_after(const BrokerLog& log, Table State::* table,
                                     const std::string& after, std::size_t count) {
  constexpr std::size_t names_per_lock = 512;
  std::vector<std::string> names;
  while (names.size() < count) {
    const std::size_t wanted = std::min(count, names.size() + names_per_lock);
    // Growing it under the lock would move all the names so far.
    if (names.capacity() < wanted) names.reserve(std::max(wanted, 2 * names.size()));
    const auto state = log.read();
    const Table& rows = (*state).*table;
    auto row = rows.from((names.empty() ? after : names.back()) + '\0');
    for (; row != rows.end() && names.size() < wanted; ++row) names.push_back(row->first);
    if (row == rows.end()) break;
  }
  return names;
}

}  // namespace

Page<TopicConfig> Inspector::topics(std::size_t first, std::size_t count) const {
  return page_of<TopicConfig>(log_, &State::topics, first, count);
}

Page<GroupConfig> Inspector::groups(std::size_t first, std::size_t count) const {
  return page_of<GroupConfig>(log_, &State::groups, first, count);
}

std::vector<std::string> Inspector::topic_names(const std::string& after, std::size_t count) const {
  return names_after(log_, &State::topics, after, count);
}

std::vector<std::string> Inspector::group_names(const std::string& after, std::size_t count) const {
  return names_after(log_, &State::groups, after, count);
}

// These two take the lock for one look-up at a time, so a long list delays no writer.

std::vector<std::string> Inspector::topics_read_by(std::string_view group) const {
  std::vector<std::string> names;
  const auto [id, config] = log_.read()->groups.get(std::string{group});
  for (QueueKey next = 0; id != 0;) {
    const auto state = log_.read();
    const auto row = state->subscriptions.from({id, next});
    if (row == state->subscriptions.end() || row->first.group != id) break;
    const TopicId topic = topic_of(row->first.queue);
    if (const std::string* name = state->topics.index().find(topic)) names.push_back(*name);
    next = queue_key(topic + 1, 0);
  }
  // A wildcard group's settings say what it will read before any member does.
  const std::string_view parent = lite_parent(config);
  if (is_wildcard(config) && config.start != GroupStart::last &&
      std::ranges::count(names, parent) == 0 && log_.read()->topics.find(parent) != nullptr) {
    names.emplace_back(parent);
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> Inspector::groups_reading(std::string_view topic) const {
  std::vector<std::string> names;
  const TopicId id = log_.read()->topics.get(std::string{topic}).id;
  for (std::pair<QueueKey, GroupId> next{queue_key(id, 0), 0}; id != 0; ++next.second) {
    const auto state = log_.read();
    const auto& by_queue = state->subscriptions.index().keys;
    const auto key = by_queue.lower_bound(next);
    if (key == by_queue.end() || topic_of(key->first) != id) break;
    if (const std::string* name = state->groups.index().find(key->second)) names.push_back(*name);
    next = *key;
  }
  std::ranges::sort(names);
  return names;
}

std::optional<TimeMs> Inspector::store_time(QueueName queue, QueueOffset offset) const {
  std::optional<TimeMs> time;
  const std::optional<QueueKey> key = log_.read()->find_queue(queue);
  if (!key || offset < 0 || !messages_.is_at_hand(*key, offset)) return time;
  std::ignore =
      messages_.read_one(*key, offset, [&](const Message& message) { time = message.store_time; });
  return time;
}

std::optional<TimeMs> Inspector::time_for_age(QueueName queue, QueueOffset offset) const {
  std::optional<TimeMs> time;
  const std::optional<QueueKey> key = log_.read()->find_queue(queue);
  if (!key || offset < 0 || !messages_.is_at_hand(*key, offset)) return time;
  QueueRead read{.queue = *key, .from = offset};
  read.only_from_memory = messages_.queues().is_in_archive(*key, offset);
  std::ignore = messages_.queues().read_queue(read, [&](const Record& record) {
    time = log_.clock().to_wall(record.time);
    return Visit::stop;
  });
  return time;
}

std::optional<TimeMs> Inspector::age_ms(QueueName queue, QueueOffset offset) const {
  const std::optional<TimeMs> time = time_for_age(queue, offset);
  if (!time) return std::nullopt;
  return std::max<TimeMs>(log_.clock().to_wall(log_.clock().now_ms()) - *time, 0);
}

std::optional<TimeMs> Inspector::oldest_time() const {
  std::vector<QueueKey> queues;
  log_.for_each_row(&State::topics, [&](const State&, const std::string&, const Topic& topic) {
    for (std::int32_t id = 0; id < topic.widest; ++id) queues.push_back(queue_key(topic.id, id));
    return Visit::proceed;
  });

  std::optional<TimeMs> oldest;
  for (const QueueKey queue : queues) {
    const QueueBounds bounds = messages_.bounds(queue);
    if (bounds.start == bounds.end || !messages_.is_at_hand(queue, bounds.start)) continue;
    std::ignore = messages_.read_one(queue, bounds.start, [&](const Message& message) {
      oldest = std::min(oldest.value_or(message.store_time), message.store_time);
    });
  }
  return oldest;
}

StoreContents Inspector::contents() const {
  StoreContents contents;
  const auto add = [&](const State& state, const std::string& name, TopicId topic) {
    if (!state.has_parked_for(topic)) return;
    contents.pending.push_back(
        {name, state.timers.index().rows_of(topic), state.half_messages.index().rows_of(topic)});
  };
  add(*log_.read(), "", 0);
  log_.for_each_row(&State::topics,
                    [&](const State& state, const std::string& name, const Topic& topic) {
                      add(state, name, topic.id);
                      return Visit::proceed;
                    });
  const TimeMs skew = log_.clock().skew_ms();
  const TimeMs wall_time = log_.clock().now_ms() + skew;
  log_.for_each_row(&State::timers, [&](const State& state, const DueKey& key, const Timer& timer) {
    const auto& bounds = StoreContents::timer_bounds_s;
    const auto* bound =
        std::ranges::lower_bound(bounds, wall_time_of(key.due, skew) - wall_time, {},
                                 [](TimeMs seconds) { return seconds * 1'000; });
    if (bound != bounds.end() && !state.is_orphan(timer.charge))
      ++contents.timers_due.at(bound - bounds.begin());
    return Visit::proceed;
  });
  std::ignore = storage_.read_at(storage_.bounds().start, [&](const Record& record) {
    contents.log_age_ms = log_.clock().now_ms() - record.time;
  });
  return contents;
}

Vitals Inspector::vitals() const {
  Vitals vitals{
      .log = storage_.bounds(), .space = log_.space(), .unsynced_bytes = storage_.unsynced_bytes()};
  if (log_.is_open()) vitals.admission = commits_.admission();
  const TimeMs skew = log_.clock().skew_ms();
  const TimeMs wall_time = log_.clock().now_ms() + skew;
  const auto state = log_.read();
  for (const auto& first : {state->timers.begin(), state->timers.from({first_instant})}) {
    if (first == state->timers.end()) continue;
    vitals.timer_delay_ms =
        std::max(vitals.timer_delay_ms, wall_time - wall_time_of(first->first.due, skew));
  }
  vitals.timers = state->timers.size();
  vitals.open_transactions = state->half_messages.size();
  return vitals;
}

}  // namespace keel::broker
