#include "broker/metrics/lite_inspector.hpp"

#include <algorithm>
#include <set>

#include "broker/log/unfinished.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/lite_index.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

/// Keeps the lite topics with the lowest ranks.
struct Ranking {
  void add(std::int64_t rank, QueueKey queue) {
    entries.emplace(rank, queue);
    if (entries.size() > count) entries.erase(std::prev(entries.end()));
  }

  std::size_t count = 0;
  std::set<std::pair<std::int64_t, QueueKey>> entries = {};
};

/// Keeps the first names that a query wants, out of names that come in any order.
class FirstLiteNames {
 public:
  using Entry = std::pair<std::string, QueueKey>;

  explicit FirstLiteNames(const LiteListQuery& query) : query_(query) {}

  void offer(const std::string& name, QueueKey queue) {
    const bool is_wanted = name.starts_with(query_.prefix) &&
                           (query_.from.empty() || !precedes(name, query_.from)) &&
                           (too_late_.empty() || precedes(name, too_late_));
    if (is_wanted) entries_.emplace_back(name, queue);
  }

  /// Drops the names that can no longer be among the first, once they are many.
  void trim() {
    if (std::ssize(entries_) <= 2 * std::int64_t{query_.count}) return;
    const auto kept = entries_.begin() + query_.count;
    std::nth_element(entries_.begin(), kept, entries_.end(), order());
    too_late_ = kept->first;
    entries_.erase(kept, entries_.end());
  }

  std::vector<Entry> take_sorted() {
    std::sort(entries_.begin(), entries_.end(), order());
    if (std::ssize(entries_) > query_.count) entries_.resize(query_.count);
    return std::move(entries_);
  }

 private:
  struct Order {
    bool operator()(const Entry& one, const Entry& other) const {
      return names->precedes(one.first, other.first);
    }
    const FirstLiteNames* names;
  };

  Order order() const { return {this}; }
  bool precedes(const std::string& one, const std::string& other) const {
    return query_.is_descending ? other < one : one < other;
  }

  const LiteListQuery& query_;
  std::string too_late_;
  std::vector<Entry> entries_;
};

}  // namespace

Result<TopicId> LiteInspector::find_parent(const std::string& name) const {
  const Topic topic = log_.read()->topics.get(name);
  if (topic.id == 0) return no_such_topic(name);
  if (!is_lite_parent(topic.config)) return not_a_lite_parent(name);
  return topic.id;
}

std::map<std::string, std::vector<std::string>> LiteInspector::lite_groups() const {
  std::map<std::string, std::vector<std::string>> groups;
  log_.for_each_row(&State::groups, [&](const State&, const std::string& name, const Group& group) {
    const std::string_view parent = lite_parent(group.config);
    if (!parent.empty()) groups[std::string{parent}].push_back(name);
    return Visit::proceed;
  });
  return groups;
}

TimeMs LiteInspector::store_time(QueueKey queue, QueueOffset offset) const {
  TimeMs time = 0;
  if (!messages_.is_at_hand(queue, offset)) return time;
  std::ignore =
      messages_.read_one(queue, offset, [&](const Message& message) { time = message.store_time; });
  return time;
}

Result<LiteOverview> LiteInspector::overview(const std::string& parent) const {
  if (const auto found = parent.empty() ? TopicId{} : find_parent(parent); !found)
    return found.error();
  auto groups = lite_groups();
  LiteOverview all;
  log_.for_each_row(
      &State::topics, [&](const State& state, const std::string& name, const Topic& topic) {
        if (!is_lite_parent(topic.config) || (!parent.empty() && name != parent))
          return Visit::proceed;
        const auto& counts = state.lite_topics.index().counts;
        const auto count = counts.find(topic.id);
        all.parents.push_back({name, lite_expiration_minutes(topic.config),
                               count == counts.end() ? 0 : count->second, std::move(groups[name])});
        return Visit::proceed;
      });
  const auto state = log_.read();
  all.lite_topics = std::ssize(state->lite_topics);
  all.max_lite_topics =
      static_cast<std::int64_t>(memory_.limit() / 2 / (2 * State::bytes_per_lite_row));
  all.subscriptions = std::ssize(state->lite_subscriptions);
  all.offsets = std::ssize(state->offsets);
  all.leases = std::ssize(state->leases);
  return all;
}

Result<LiteTopicStats> LiteInspector::stats(const std::string& parent,
                                            const std::string& name) const {
  const Result<TopicId> id = find_parent(parent);
  if (!id) return id.error();
  LiteTopicStats stats;
  const std::optional<QueueKey> queue = find_lite_queue(*log_.read(), *id, name);
  if (queue) {
    stats.bounds = messages_.bounds(*queue);
    stats.last_stored = store_time(*queue, stats.bounds.end - 1);
  }
  auto groups = lite_groups();
  for (const std::string& group : groups[parent]) {
    const auto state = log_.read();
    const Group* known = state->groups.find(group);
    if (known == nullptr) continue;
    if (is_wildcard(known->config)) stats.subscribers.push_back({group, "*"});
    state->lite_subscriptions.index().for_each(name, known->id,
                                               [&](GroupId, const std::string& client_id) {
                                                 stats.subscribers.push_back({group, client_id});
                                               });
  }
  return stats;
}

Result<std::vector<ListedLiteTopic>> LiteInspector::list(const LiteListQuery& query) const {
  constexpr int names_per_lock = 512;
  if (query.count < 1 || query.count > LiteListQuery::max_count) {
    return fail(Cause::invalid_argument, "a list cannot have {} lite topics. Ask for 1 to {}.",
                query.count, LiteListQuery::max_count);
  }
  const Result<TopicId> parent = find_parent(query.parent);
  if (!parent) return parent.error();
  // An index by name would add to every lite topic's memory, only for operators' sake.
  FirstLiteNames first{query};
  const QueueKey end = whole_topic(*parent);
  for (QueueKey next = first_lite_key(*parent); next < end; first.trim()) {
    const auto state = log_.read();
    const auto rows = state->lite_topics.between(next, end);
    auto row = rows.begin();
    for (int left = names_per_lock; left > 0 && row != rows.end(); --left, ++row)
      first.offer(row->second, row->first);
    next = row == rows.end() ? end : row->first;
  }

  std::vector<ListedLiteTopic> listed;
  for (auto& [name, queue] : first.take_sorted()) {
    listed.push_back({std::move(name), messages_.bounds(queue)});
    const auto state = log_.read();
    const auto places = lite_places_of(*state, queue);
    if (!places.empty())
      listed.back().last_stored = log_.clock().to_wall(std::prev(places.end())->second.last_stored);
  }
  return listed;
}

Result<LiteGroupLag> LiteInspector::lag(const std::string& group, const std::string& name,
                                        std::int32_t count) const {
  const Group known = log_.read()->groups.get(group);
  if (known.id == 0) return no_such_group(group);
  LiteGroupLag all{std::string{lite_parent(known.config)}};
  if (all.parent.empty()) return not_a_lite_group(group);
  const TopicId parent = log_.read()->topics.get(all.parent).id;

  const auto describe = [&](QueueKey queue) {
    const ProgressMeter::Progress progress = progress_.measure(group, GroupQueue{known.id, queue});
    std::string lite_topic = log_.read()->lite_topics.get(queue);
    return LiteLag{std::move(lite_topic),
                   progress.end,
                   progress.unfinished,
                   progress.lag,
                   store_time(queue, progress.unfinished),
                   store_time(queue, progress.unfinished - 1)};
  };
  if (!name.empty()) {
    const std::optional<QueueKey> queue = find_lite_queue(*log_.read(), parent, name);
    if (!queue || !first_unfinished(*log_.read(), {known.id, *queue}, 0)) return all;
    all.largest = all.oldest = {describe(*queue)};
    all.total = all.largest.front().lag;
    return all;
  }

  Ranking largest{static_cast<std::size_t>(std::clamp(count, 1, 10'000))};
  Ranking oldest{largest.count};
  progress_.for_each_lite_lag(group, parent,
                              [&](QueueKey queue, const ProgressMeter::Progress& progress) {
                                all.total += progress.lag;
                                largest.add(-progress.lag, queue);
                                oldest.add(store_time(queue, progress.unfinished), queue);
                              });
  for (const auto& [rank, queue] : largest.entries) all.largest.push_back(describe(queue));
  for (const auto& [rank, queue] : oldest.entries) all.oldest.push_back(describe(queue));
  return all;
}

}  // namespace keel::broker
