// All that the broker remembers besides messages. The table numbers and the order of each `fields`
// list are part of the store's format.
#pragma once

#include <algorithm>
#include <compare>
#include <keel/result.hpp>
#include <keel/services/catalog.hpp>
#include <keel/types.hpp>
#include <string>
#include <tuple>

#include "broker/log/queue_keys.hpp"
#include "broker/log/table.hpp"

namespace keel::broker {

template <>
struct Stored<TopicConfig> {
  static auto fields(auto& c) {
    return std::tie(c.read_queues, c.write_queues, c.permissions, c.ordered, c.attributes);
  }
};

template <>
struct Stored<GroupConfig> {
  static auto fields(auto& c) {
    return std::tie(c.may_consume, c.may_broadcast, c.notify_members, c.ordered, c.retry_queues,
                    c.max_retries);
  }
};

struct Topic {
  TopicId id = 0;
  /// The most queues that it ever had. Those past its present count keep their messages.
  std::int32_t widest = 0;
  TopicConfig config = {};

  std::int32_t queues() const { return std::max(config.read_queues, config.write_queues); }
  static auto fields(auto& t) { return std::tie(t.id, t.widest, t.config); }
};

struct Group {
  GroupId id = 0;
  GroupConfig config = {};

  static auto fields(auto& g) { return std::tie(g.id, g.config); }
};

struct GroupQueue {
  GroupId group = 0;
  QueueKey queue = 0;

  auto operator<=>(const GroupQueue&) const = default;
  static auto fields(auto& k) { return std::tie(k.group, k.queue); }
};

/// A queue, and the epoch at whose start it may have come back shorter.
struct QueueEpoch {
  QueueKey queue = 0;
  Epoch epoch = 0;

  auto operator<=>(const QueueEpoch&) const = default;
  static auto fields(auto& k) { return std::tie(k.queue, k.epoch); }
};

struct LostTail {
  QueueOffset end = 0;
  /// Groups made later never saw what was lost.
  GroupId last_group = 0;

  static auto fields(auto& t) { return std::tie(t.end, t.last_group); }
};

/// A group, or one broadcasting member of it.
struct OffsetHolder {
  GroupQueue reader = {};
  std::string client_id = {};

  auto operator<=>(const OffsetHolder&) const = default;
  static auto fields(auto& k) { return std::tie(k.reader, k.client_id); }
};

enum class Tally : std::uint8_t { epoch = 1, last_topic_id = 2, last_group_id = 3 };

struct State {
  Table<1, Tally, std::int64_t> tallies;
  Table<2, std::string, Topic> topics;
  Table<3, std::string, Group> groups;
  /// Where each queue ended at the last snapshot. With it, a queue whose messages have all expired
  /// continues at the right offset even if the storage had to rebuild its indexes.
  Table<4, QueueKey, QueueOffset> queue_ends;
  Table<5, GroupQueue, QueueOffset> offsets;
  Table<6, QueueEpoch, LostTail> lost_tails;
  Table<7, OffsetHolder, Epoch> heeded_losses;

  /// Applies encoded changes: those just appended, and those read back by recovery.
  Status apply(std::string_view changes);

  /// How far a snapshot has come.
  struct Cursor {
    std::uint8_t table = 0;
    std::string key = {};
  };

  /// Appends puts for the next rows until `out` has `enough` bytes. True after the last row.
  bool restate(Cursor& cursor, std::string& out, std::size_t enough) const;

 private:
  /// In the order of their numbers.
  static auto tables(auto& s) {
    return std::tie(s.tallies, s.topics, s.groups, s.queue_ends, s.offsets, s.lost_tails,
                    s.heeded_losses);
  }
};

}  // namespace keel::broker
