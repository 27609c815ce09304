#include "broker/metrics/traffic.hpp"
#include <deque>
#include <keel/names.hpp>
#include <thread>
#include <utility>

namespace keel::broker {
namespace {

/// Clients repeat a failed read within seconds.
constexpr TimeMs fault_lifetime_ms = 30'000;
constexpr TimeMs prune_interval_ms = 60'000;

/// In the order of MessageType. RocketMQ's metrics count the last two types as normal.
constexpr std::array<std::string_view, 6> type_labels{"normal",      "fifo",   "delay",
                                                      "transaction", "normal", "normal"};
constexpr std::array type_events{Event::stored_normal,  Event::stored_fifo,
                                 Event::stored_delayed, Event::stored_transactional,
                                 Event::stored_normal,  Event::stored_normal};

bool is_live(const State& state, std::pair<TopicId, MessageType> sent) {
  return state.topics.index().find(sent.first) != nullptr;
}

bool is_live(const State& state, std::pair<GroupId, TopicId> read) {
  return state.has({read.first, queue_key(read.second, 0)});
}

/// The entries whose keys start with `first`.
auto starting_with(const auto& map, std::uint32_t first) {
  return std::ranges::subrange{map.lower_bound({first, {}}), map.lower_bound({first + 1, {}})};
}

}  // namespace

void Traffic::Series::add(Amount amount, TimeMs now) {
  if (amount.messages == 0) return;
  flow.messages += amount.messages;
  flow.body_bytes += amount.body_bytes;
  history.add(now, {amount.messages, amount.body_bytes});
}

void Traffic::add(std::span<const Sent> sends) {
  for (const Sent& sent : sends)
    events.add({type_events.at(static_cast<std::size_t>(sent.type)), sent.topic_id}, sent.sizes);
  const TimeMs now = host_.steady_ms();
  const std::scoped_lock lock{mutex_};
  for (const Sent& sent : sends) {
    Series& series = sent_[{sent.topic_id, sent.type}];
    if (series.flow.topic.empty()) {
      series.flow = {.topic = std::string{sent.topic},
                     .type = type_labels.at(static_cast<std::size_t>(sent.type))};
    }
    series.add(sent.amount, now);
    whole(Measure::sent).add(sent.amount, now);
  }
}

void Traffic::add(const Read& read) {
  const Epoch epoch = log_.epoch();
  const TimeMs now = host_.steady_ms();
  const std::scoped_lock lock{mutex_};
  Reader& reader = read_[{read.reader.group, topic_of(read.reader.queue)}];
  if (reader.flow.topic.empty()) {
    reader.flow = {std::string{read.topic}, std::string{read.group}};
    readers_.emplace(topic_of(read.reader.queue), read.reader.group);
  }
  reader.add(read.amount, now);
  whole(Measure::delivered).add(read.amount, now);
  if (read.amount.messages > 0 && read.group != tools_group) {
    delivered_[{0, 0}] += read.amount.messages;
    delivered_[{topic_of(read.reader.queue), 0}] += read.amount.messages;
    delivered_[{0, read.reader.group}] += read.amount.messages;
  }
  whole(read.amount.messages > 0 ? Measure::reads_with_messages : Measure::empty_reads)
      .add({1}, now);
  if (reader.selector != read.selector) {
    reader.selector = read.selector;
    reader.failed_at = 0;
  }
  if (read.pulled_to) {
    const auto [pull, is_first] = reader.pulls.try_emplace(queue_id_of(read.reader.queue));
    const QueueOffset from = read.pulled_from.value_or(*read.pulled_to);
    LastPull& last = pull->second;
    if (std::exchange(last.epoch, epoch) != epoch) last.furthest.reset();
    if (read.pulled_from) last.furthest = std::max(last.furthest.value_or(0), *read.pulled_to);
    last.lowest = is_first ? from : std::min(from, last.lowest);
    last.next = *read.pulled_to;
    last.session = read.session;
    last.time = now;
  }
  if (!read.outcome) {
    reader.flow.fault = read.outcome.error().message;
    reader.failed_at = now;
  }
}

void Traffic::add_sent_back(GroupId group, TopicId topic, Amount amount) {
  const TimeMs now = host_.steady_ms();
  const std::scoped_lock lock{mutex_};
  sent_back_[{group, topic}].add(amount, now);
  whole(Measure::sent_back).add(amount, now);
}

std::optional<Traffic::LastPull> Traffic::last_pull(GroupQueue reader) const {
  constexpr TimeMs recent_ms = 120'000;
  const Epoch epoch = log_.epoch();
  const std::scoped_lock lock{mutex_};
  const auto found = read_.find({reader.group, topic_of(reader.queue)});
  if (found == read_.end()) return std::nullopt;
  const auto pulled = found->second.pulls.find(queue_id_of(reader.queue));
  if (pulled == found->second.pulls.end()) return std::nullopt;
  LastPull pull = pulled->second;
  pull.is_recent = host_.steady_ms() - pull.time < recent_ms;
  if (pull.epoch != epoch) pull.furthest.reset();
  return pull;
}

std::optional<SharedFilter> Traffic::last_filter(GroupQueue reader) const {
  const std::scoped_lock lock{mutex_};
  const auto found = read_.find({reader.group, topic_of(reader.queue)});
  return found == read_.end() ? std::nullopt : std::optional{found->second.selector};
}

void Traffic::for_each_entry(auto& map, const auto& visit) const {
  constexpr int entries_per_lock = 256;
  for (typename std::remove_cvref_t<decltype(map)>::key_type next{};;) {
    // A plain mutex goes to whoever asks first, so senders that wait for it need a chance.
    std::this_thread::yield();
    const auto state = log_.read();
    const std::scoped_lock lock{mutex_};
    auto entry = map.lower_bound(next);
    for (int left = entries_per_lock; left > 0 && entry != map.end(); --left) {
      const auto& [key, series] = *entry++;
      visit(*state, key, series);
    }
    if (entry == map.end()) return;
    next = entry->first;
  }
}

TimeMs Traffic::prune(TimeMs now) {
  if (now < next_prune_) return next_prune_;
  for_each_entry(sent_, [&](const State& state, auto key, const Series&) {
    if (!is_live(state, key)) sent_.erase(key);
  });
  for_each_entry(read_, [&](const State& state, auto key, const Reader&) {
    if (is_live(state, key)) return;
    read_.erase(key);
    readers_.erase({key.second, key.first});
  });
  for_each_entry(sent_back_, [&](const State& state, auto key, const Series&) {
    if (!is_live(state, key)) sent_back_.erase(key);
  });
  for_each_entry(delivered_, [&](const State& state, auto key, std::uint64_t) {
    if ((key.first != 0 && state.topics.index().find(key.first) == nullptr) ||
        (key.second != 0 && state.groups.index().find(key.second) == nullptr)) {
      delivered_.erase(key);
    }
  });
  events.prune();
  return next_prune_ = now + prune_interval_ms;
}

std::vector<Flow> Traffic::flows(std::string_view group) const {
  // Unlike a vector, it never copies all of its entries while the locks are held.
  std::deque<Flow> all;
  const TimeMs now = host_.steady_ms();
  const auto add_read = [&](const State& state, auto key, const Reader& reader) {
    if (!is_live(state, key)) return;
    all.push_back(reader.flow);
    if (now - reader.failed_at > fault_lifetime_ms) all.back().fault.clear();
  };
  if (group.empty()) {
    for_each_entry(read_, add_read);
    for_each_entry(sent_, [&](const State& state, auto key, const Series& series) {
      if (is_live(state, key)) all.push_back(series.flow);
    });
  } else {
    const auto state = log_.read();
    const std::scoped_lock lock{mutex_};
    const GroupId id = state->groups.get(std::string{group}).id;
    for (const auto& [key, reader] : starting_with(read_, id)) add_read(*state, key, reader);
  }
  return {std::move_iterator{all.begin()}, std::move_iterator{all.end()}};
}

std::optional<Rate> Traffic::rate(Measure measure, std::string_view topic, std::string_view group,
                                  TimeMs since) const {
  const auto state = log_.read();
  const Topic* known_topic = state->topics.find(topic);
  const Group* known_group = state->groups.find(group);
  if (!topic.empty() && known_topic == nullptr) return std::nullopt;
  if (!group.empty() && known_group == nullptr) return std::nullopt;
  const TimeMs now = host_.steady_ms();
  // The caller's time is on the wall clock.
  since += now - log_.clock().to_wall(host_.now_ms());
  const std::scoped_lock lock{mutex_};
  const RateHistory::Sum all = whole(measure).history.sum(since, now);
  if (topic.empty() && group.empty())
    return Rate{all.amount.count, all.amount.bytes, seconds_since(all.since, now)};
  RateHistory::Amount amount;
  const auto add = [&](const Series& series) { amount += series.history.sum(since, now).amount; };
  if (measure == Measure::sent && known_topic != nullptr) {
    for (const auto& [key, series] : starting_with(sent_, known_topic->id)) add(series);
  } else if (known_topic != nullptr && known_group != nullptr) {
    const auto add_from = [&](const auto& table) {
      const auto found = table.find({known_group->id, known_topic->id});
      if (found != table.end()) add(found->second);
    };
    measure == Measure::sent_back ? add_from(sent_back_) : add_from(read_);
  } else if (measure == Measure::delivered && known_group != nullptr) {
    for (const auto& [key, reader] : starting_with(read_, known_group->id)) add(reader);
  } else if (measure == Measure::delivered && known_topic != nullptr) {
    for (const auto& [topic_id, group_id] : starting_with(readers_, known_topic->id))
      add(read_.at({group_id, topic_id}));
  }
  return Rate{amount.count, amount.bytes, seconds_since(all.since, now)};
}

Rate Traffic::total(Measure measure) const {
  const TimeMs now = host_.steady_ms();
  const std::scoped_lock lock{mutex_};
  const Flow& flow = whole(measure).flow;
  return {flow.messages, flow.body_bytes, seconds_since(started_, now)};
}

Traffic::Totals Traffic::totals(TopicId topic, GroupId group) const {
  const std::scoped_lock lock{mutex_};
  const auto delivered = delivered_.find({topic, group});
  Totals sum{.delivered = delivered == delivered_.end() ? 0 : delivered->second};
  if (topic == 0 && group == 0) sum.sent = whole(Measure::sent).flow.messages;
  for (const auto& [key, series] : starting_with(sent_, topic)) sum.sent += series.flow.messages;
  return sum;
}

double Traffic::seconds_since(TimeMs since, TimeMs now) const {
  return std::max(static_cast<double>(now - std::max(since, started_)) / 1'000, 1.0);
}

}  // namespace keel::broker
