// Second orders for some of the tables, so that no request has to walk a whole one.
#pragma once

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <string>
#include <utility>

#include "broker/state/rows.hpp"
#include "broker/state/table.hpp"
#include "common/system_topics.hpp"

namespace keel::broker {

/// Finds the name of a topic or group by its id.
class NamesById {
 public:
  /// Null once it has been deleted, even if another has taken its name.
  const std::string* find(std::uint32_t id) const {
    const auto found = names_.find(id);
    return found == names_.end() ? nullptr : &found->second;
  }

  /// How many of the names are those of retry and dead-letter topics.
  std::size_t group_topics() const { return group_topics_; }

  void add(const std::string& name, const auto& row) {
    names_[row.id] = name;
    if (group_of_topic(name)) ++group_topics_;
  }

  void remove(const std::string& name, const auto& row) {
    names_.erase(row.id);
    if (group_of_topic(name)) --group_topics_;
  }

  void replace(const std::string& name, const auto& before, const auto& after) {
    if (before.id == after.id) return;
    remove(name, before);
    add(name, after);
  }

 private:
  absl::btree_map<std::uint32_t, std::string> names_;
  std::size_t group_topics_ = 0;
};

/// Adds up the charges of a table of parked messages, for each topic.
class ChargesByTopic {
 public:
  bool has_rows_of(std::uint32_t topic) const { return totals_.contains(topic); }
  std::int64_t rows_of(std::uint32_t topic) const { return total_of(topic).rows; }
  std::int64_t bytes_of(std::uint32_t topic) const { return total_of(topic).bytes; }

  void add(const auto& /*key*/, const auto& row) {
    Total& total = totals_[row.charge.topic];
    ++total.rows;
    total.bytes += row.charge.bytes;
  }
  void remove(const auto& /*key*/, const auto& row) {
    Total& total = totals_[row.charge.topic];
    total.bytes -= row.charge.bytes;
    if (--total.rows == 0) totals_.erase(row.charge.topic);
  }
  void replace(const auto& key, const auto& before, const auto& after) {
    add(key, after);
    remove(key, before);
  }

 private:
  struct Total {
    std::int64_t rows = 0;
    std::int64_t bytes = 0;
  };

  Total total_of(std::uint32_t topic) const {
    const auto found = totals_.find(topic);
    return found == totals_.end() ? Total{} : found->second;
  }

  absl::btree_map<std::uint32_t, Total> totals_;
};

/// The keys of a table with two parts to its key, ordered by the second part.
template <typename First, typename Second>
struct SwappedKeys : NoIndex {
  void add(const auto& key, const auto& /*value*/) { keys.insert(swap(key)); }
  void remove(const auto& key, const auto& /*value*/) { keys.erase(swap(key)); }

  static std::pair<Second, First> swap(const auto& key) {
    const auto& [first, second] = key;
    return {second, first};
  }

  absl::btree_set<std::pair<Second, First>> keys;
};

}  // namespace keel::broker
