// The rows of lite topics. The order of each `fields` list is part of the store's format.
//
// A lite topic's messages are stored in the queues of its parent. It has a queue key of its own
// that the storage never sees, and under which groups have offsets and leases as on any queue.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <keel/services/lite_topics.hpp>

#include "broker/state/rows.hpp"
#include "broker/state/table.hpp"

namespace keel::broker {

constexpr bool is_lite_queue(QueueKey queue) { return queue_id_of(queue) >= first_lite_queue; }

/// No lite topic of the parent has a lower key, and all lie before `whole_topic`.
constexpr QueueKey first_lite_key(TopicId parent) { return queue_key(parent, first_lite_queue); }

/// A lite group's redriven dead letters form lite topics in its retry topic. Those have odd ids, so
/// that an acknowledgement tells which of the two topics it means.
constexpr std::int32_t lite_queue_id(std::int64_t serial, bool is_in_retry_topic) {
  const auto pair = static_cast<std::int32_t>(serial % (first_lite_queue / 2));
  return first_lite_queue + (2 * pair) + (is_in_retry_topic ? 1 : 0);
}

/// Finds the lite topics whose names have one hash, and counts those of each parent.
struct LiteNames : NoIndex {
  void add(QueueKey queue, const std::string& name) {
    by_hash.emplace(key_hash(topic_of(queue), name), queue);
    ++counts[topic_of(queue)];
  }
  void remove(QueueKey queue, const std::string& name) {
    by_hash.erase({key_hash(topic_of(queue), name), queue});
    if (--counts[topic_of(queue)] == 0) counts.erase(topic_of(queue));
  }
  void replace(QueueKey queue, const std::string& before, const std::string& after) {
    if (before == after) return;
    remove(queue, before);
    add(queue, after);
  }

  absl::btree_set<std::pair<std::uint64_t, QueueKey>> by_hash;
  absl::btree_map<TopicId, std::int64_t> counts;
};

struct LiteOffset {
  QueueKey queue = 0;
  QueueOffset offset = 0;

  auto operator<=>(const LiteOffset&) const = default;
  static auto fields(auto& k) { return std::tie(k.queue, k.offset); }
};

/// Where some consecutive messages of a lite topic lie in one queue of its parent. Each message
/// rewrites the last such row, which keeps that row small.
struct LitePlaces {
  static constexpr std::size_t max_count = 32;

  std::int32_t queue_id = 0;
  QueueOffset base = 0;
  /// When the last of them was stored, on the log clock.
  TimeMs last_stored = 0;
  /// From `base`, in rising order.
  std::vector<std::uint32_t> distances = {};

  QueueOffset count() const { return std::ssize(distances); }
  QueueOffset at(QueueOffset index) const { return base + distances.at(index); }
  QueueOffset count_below(QueueOffset offset) const {
    return std::ranges::lower_bound(distances, offset - base) - distances.begin();
  }

  bool is_sound() const { return is_queue_count(queue_id) && base >= 0 && base <= max_offset; }
  static auto fields(auto& p) { return std::tie(p.queue_id, p.base, p.last_stored, p.distances); }
};

struct LiteSubscription {
  GroupId group = 0;
  std::string client_id = {};
  std::string name = {};

  auto operator<=>(const LiteSubscription&) const = default;
  static auto fields(auto& k) { return std::tie(k.group, k.client_id, k.name); }
};

/// The subscriptions by their lite topics, and how many each member has.
struct LiteSubscribers : NoIndex {
  using Member = std::pair<GroupId, std::string>;

  void add(const LiteSubscription& key, NoValue /*value*/) {
    by_name.emplace(key.name, key.group, key.client_id);
    ++counts[{key.group, key.client_id}];
    bytes += bytes_of(key);
  }
  void remove(const LiteSubscription& key, NoValue /*value*/) {
    by_name.erase({key.name, key.group, key.client_id});
    if (--counts[{key.group, key.client_id}] == 0) counts.erase({key.group, key.client_id});
    bytes -= bytes_of(key);
  }

  /// Calls `visit(group, client_id)` for each subscriber. With a group, only for its members.
  void for_each(const std::string& name, GroupId only_group, const auto& visit) const {
    for (auto entry = by_name.lower_bound({name, only_group, {}}); entry != by_name.end();
         ++entry) {
      const auto& [subscribed, group, client_id] = *entry;
      if (subscribed != name || (only_group != 0 && group != only_group)) return;
      visit(group, client_id);
    }
  }

  static std::size_t bytes_of(const LiteSubscription& key) {
    return 384 + (2 * (key.client_id.size() + key.name.size()));
  }

  absl::btree_set<std::tuple<std::string, GroupId, std::string>> by_name;
  absl::btree_map<Member, std::int64_t> counts;
  std::size_t bytes = 0;
};

}  // namespace keel::broker
