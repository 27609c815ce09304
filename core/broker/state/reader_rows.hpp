// The rows that record who reads what, and from where.
#pragma once

#include <cstdint>
#include <keel/services/membership.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "broker/state/offset_history.hpp"
#include "broker/state/rows.hpp"

namespace keel::broker {

template <>
struct Stored<FilterExpression> {
  static auto fields(auto& f) { return std::tie(f.kind, f.text); }
};

/// The key of a row that is about all of a topic's queues.
constexpr GroupQueue topic_reader(GroupQueue reader) {
  return {reader.group, whole_topic(topic_of(reader.queue))};
}

/// A consumer group reads a topic, and the broker keeps its offsets.
struct TopicSubscription {
  /// The group reads the queues from this one on from their oldest message. They were added after
  /// it had begun, or it read an earlier topic of the same name.
  std::int32_t first_added_queue = 0;
  /// It brought its offsets from an import or from format 1, so their past is not known.
  bool has_inherited_offsets = false;

  static auto fields(auto& s) { return std::tie(s.first_added_queue, s.has_inherited_offsets); }
};

/// Whoever keeps offsets of a topic in its own memory or files: a consumer group, or with a client
/// id one broadcasting member. It goes by names, because so do the clients.
template <typename Text>
struct BasicReaderName {
  Text topic = {};
  Text group = {};
  Text client_id = {};

  template <typename Other>
  auto operator<=>(const BasicReaderName<Other>& other) const {
    return views() <=> other.views();
  }
  std::tuple<std::string_view, std::string_view, std::string_view> views() const {
    return {topic, group, client_id};
  }
  static auto fields(auto& n) { return std::tie(n.topic, n.group, n.client_id); }
};
using ReaderName = BasicReaderName<std::string>;
using ReaderNameView = BasicReaderName<std::string_view>;

/// What the offsets that a reader holds refer to. The row outlives the topic and the group.
struct KnownReader {
  GroupId group = 0;
  TopicId topic = 0;
  /// It has been sent back for each tail that the log lost up to this epoch.
  Epoch epoch = 0;
  /// To the day.
  TimeMs last_seen = 0;
  /// The topic had no queue from this one on when the reader was redirected, but the reader may
  /// still hold old offsets for them.
  std::int32_t first_unguarded_queue = max_queues_per_topic;

  static auto fields(auto& r) {
    return std::tie(r.group, r.topic, r.epoch, r.last_seen, r.first_unguarded_queue);
  }
};

/// Where a reader must go, because the offsets that it holds are out of date.
struct Redirect {
  QueueOffset target = 0;
  /// False after a reset. After a loss or a deletion, any offset up to the target is sound.
  bool allows_earlier = false;
  /// False if nothing suggested that a consumer was running.
  bool was_running = true;
  /// A pull has gone there. The row stays, since commits of old offsets can still come.
  bool is_followed = false;
  /// A commit past this shows that the reader has left its old offsets behind.
  QueueOffset stale_end = 0;

  bool operator==(const Redirect&) const = default;
  static auto fields(auto& r) {
    return std::tie(r.target, r.allows_earlier, r.was_running, r.is_followed, r.stale_end);
  }
};

/// Counts the memory of a table of expressions, whose rows differ too much in size to go by number.
struct FilterBytes {
  void add(const auto& /*key*/, const std::vector<FilterExpression>& row) { bytes += size_of(row); }
  void remove(const auto& /*key*/, const std::vector<FilterExpression>& row) {
    bytes -= size_of(row);
  }
  void replace(const auto& key, const auto& before, const auto& after) {
    remove(key, before);
    add(key, after);
  }

  static std::size_t size_of(const std::vector<FilterExpression>& row) {
    std::size_t size = 0;
    for (const FilterExpression& filter : row) size += 128 + filter.text.size();
    return size;
  }

  std::size_t bytes = 0;
};

struct FiltersKey {
  /// For the whole topic.
  GroupQueue reader = {};
  std::uint32_t number = 0;

  auto operator<=>(const FiltersKey&) const = default;
  static auto fields(auto& k) { return std::tie(k.reader, k.number); }
};

}  // namespace keel::broker
