// All that the broker remembers besides messages. The table numbers are part of the store's format.
#pragma once

#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/offsets.hpp>
#include <optional>
#include <string>
#include <tuple>

#include "broker/state/account_rows.hpp"
#include "broker/state/archive_rows.hpp"
#include "broker/state/indexes.hpp"
#include "broker/state/lite_rows.hpp"
#include "broker/state/pop_rows.hpp"
#include "broker/state/reader_rows.hpp"
#include "broker/state/rows.hpp"
#include "broker/state/table.hpp"

namespace keel::broker {

/// Adds up what rows of texts take in memory.
struct TextBytes {
  static std::size_t of(const NamePair& key, const std::string& value) {
    return 256 + key.first.size() + key.second.size() + value.size();
  }
  void add(const NamePair& key, const std::string& value) { total += of(key, value); }
  void remove(const NamePair& key, const std::string& value) { total -= of(key, value); }
  void replace(const NamePair& /*key*/, const std::string& before, const std::string& after) {
    total += after.size() - before.size();
  }

  std::size_t total = 0;
};

struct State {
  Table<1, StateCounter, std::int64_t> counters;
  Table<2, std::string, Topic, NamesById> topics;
  Table<3, std::string, Group, NamesById> groups;
  /// Where each queue ended at the last snapshot. With it, a queue whose messages have all expired
  /// continues at the right offset even if the storage had to rebuild its indexes.
  Table<4, QueueKey, QueueOffset> queue_ends;
  Table<5, GroupQueue, QueueOffset, SwappedKeys<GroupId, QueueKey>> offsets;
  Table<6, QueueEpoch, LostTail> lost_tails;
  /// Only format 1 has such rows. They become `known_readers`.
  Table<7, OffsetHolder, Epoch> acknowledged_losses;
  /// For groups whose running consumers may hold offsets that are out of date.
  Table<8, GroupQueue, Redirect> resets;
  Table<9, GroupQueue, QueueLock> locks;
  Table<10, DueKey, Timer, ChargesByTopic> timers;
  Table<11, ParkedId, HalfMessage, ChargesByTopic> half_messages;
  Table<12, DueKey, NoValue> transaction_checks;
  /// Each row is a run of offsets, under the key of its first. Runs never overlap.
  Table<13, LeasedMessage, LeaseRun> leases;
  /// The same runs, in the order in which they end.
  Table<14, LeaseEnd, NoValue> lease_ends;
  /// By group and topic.
  Table<15, NamePair, RequestMode, SwappedKeys<std::string, std::string>> request_modes;
  /// By section and key.
  Table<16, NamePair, std::string> name_settings;
  /// The replication plugin's memo, in one row.
  Table<17, std::uint8_t, std::string> memo;
  Table<18, TopicId, DeletedTopic> deleted_topics;
  /// The leases from this offset on have been cancelled, but not all their rows are erased yet.
  Table<19, GroupQueue, QueueOffset> cancelled_leases;
  /// One row. A release that does not know this format then refuses the log instead of misreading
  /// it, whichever storage holds it and whichever replica wrote it.
  Table<20, std::uint8_t, FormatVersion> format;
  /// Deleted or purged topics whose timers and half messages have yet to be erased.
  Table<21, TopicId, NoValue> orphaning_topics;
  /// By log time. There are at most `max_clock_steps`.
  Table<24, TimeMs, ClockStep> clock_steps;
  /// At most one row for each queue that a group reads.
  Table<25, GroupQueue, ExpiredUnread> expired_unread;
  /// When each consumer group last had a member or moved an offset, to the hour.
  Table<26, GroupId, TimeMs> group_activity;
  /// One row: no active group wants a message below this position, so followers may delete there.
  Table<27, std::uint8_t, Position> released;

  /// The filters that a consumer group has popped with or subscribed to in the last 2 minutes.
  Table<28, PopFilterKey, PopFilter, PopFilterBytes> pop_filters;
  /// Each row is a range of dead letters that were redriven or discarded, from its key up to its
  /// value. Ranges never touch. log/redriven.hpp reads them.
  Table<29, LeasedMessage, QueueOffset> redriven;

  /// Under `topic_reader` keys. A broadcasting group has none.
  Table<33, GroupQueue, TopicSubscription, SwappedKeys<GroupId, QueueKey>> subscriptions;
  Table<34, ReaderName, KnownReader> known_readers;
  /// As `resets`, for broadcasting members.
  Table<35, OffsetHolder, Redirect> member_redirects;
  Table<36, GroupQueue, OffsetHistory> histories;
  /// The expressions that the histories refer to. A message was selected if any of them matches.
  Table<37, FiltersKey, std::vector<FilterExpression>, FilterBytes> past_filters;

  Table<38, std::string, Account, AccountBytes> accounts;
  /// The name of each lite topic. state/lite_index.hpp reads these three.
  Table<39, QueueKey, std::string, LiteNames> lite_topics;
  Table<40, LiteOffset, LitePlaces> lite_places;
  Table<41, LiteSubscription, NoValue, LiteSubscribers> lite_subscriptions;
  /// What transports keep, by table and key.
  Table<42, NamePair, std::string, TextBytes> plugin_rows;
  /// Only for the queues whose start the broker has moved. log/queue_view.hpp applies it.
  Table<43, QueueKey, QueueStart> queue_starts;
  /// An object counts only once it has a row here.
  Table<44, ObjectKey, ArchivedObject, ObjectTotals> archived_objects;
  /// Such a topic's queues start where `queue_starts` says, even below the storage's start.
  Table<45, TopicId, ArchivedTopic> archived_topics;
  /// One row, under `only_row`.
  Table<46, std::uint8_t, ArchiveProgress> archive;
  /// Writers and lineages, and whether this broker may delete objects whose names start with them.
  Table<47, std::string, bool> archive_prefixes;
  /// The parts of the ranges in `redriven` that were discarded, in the same form.
  Table<48, LeasedMessage, QueueOffset> discarded;

  static constexpr std::uint8_t only_row = 0;

  /// False once the group, the topic or the lite topic has been deleted.
  bool has(GroupQueue reader) const {
    return groups.index().find(reader.group) != nullptr &&
           topics.index().find(topic_of(reader.queue)) != nullptr &&
           (!is_lite_queue(reader.queue) || lite_topics.find(reader.queue) != nullptr);
  }

  /// Whether the group reads the queue from its oldest message, because it came after the group.
  bool is_added(GroupQueue reader) const {
    const TopicSubscription* subscription = subscriptions.find(topic_reader(reader));
    return subscription != nullptr && queue_id_of(reader.queue) >= subscription->first_added_queue;
  }

  /// The group's offset. Until it commits one, where its first pull began, or 0 for an added queue.
  /// Nothing if it has yet to start there.
  std::optional<QueueOffset> next_offset(GroupQueue reader) const {
    if (const QueueOffset* next = offsets.find(reader)) return *next;
    if (is_added(reader)) return 0;
    const OffsetHistory* history = histories.find(reader);
    if (history == nullptr) return std::nullopt;
    for (const auto& [first, passage] : history->ranges) {
      if (passage.reason == Passage::Reason::read) return first;
    }
    return std::nullopt;
  }

  /// What the parked messages take of the log.
  std::uint64_t pending_bytes() const {
    // The counter can fall below zero once a repair has dropped a change.
    return std::max<std::int64_t>(counters.get(StateCounter::pending_bytes), 0);
  }

  static constexpr std::size_t bytes_per_lite_row = 176;

  /// About how much memory the leases take, and all of the state.
  std::size_t lease_bytes() const;
  std::size_t bytes() const;

  /// Any queue that the topic has or has had.
  std::optional<QueueKey> find_queue(QueueName queue) const {
    const Topic* topic = topics.find(queue.topic);
    if (topic == nullptr || queue.id < 0 || queue.id >= topic->widest) return std::nullopt;
    return queue_key(topic->id, queue.id);
  }

  std::optional<GroupQueue> find_reader(std::string_view group_name, QueueName queue) const {
    const Group* group = groups.find(group_name);
    const std::optional<QueueKey> key = find_queue(queue);
    if (group == nullptr || !key) return std::nullopt;
    return GroupQueue{group->id, *key};
  }

  /// Whether the topic that a parked message was sent to has been deleted or purged since.
  bool is_orphan(std::string_view topic_name, ParkedId parked_id) const {
    const Topic* topic = topics.find(topic_name);
    return topic == nullptr || parked_id < topic->first_parked_id;
  }

  /// The same from its row, which is false for one of format 1. Its bytes no longer count.
  bool is_orphan(PendingCharge charge) const {
    return charge.topic != 0 && topics.index().find(charge.topic) == nullptr;
  }
  /// Whether a parked message's topic has been purged since. Its bytes count until its row goes.
  bool is_purged(PendingCharge charge, ParkedId parked_id) const {
    const std::string* name = topics.index().find(charge.topic);
    return name != nullptr && is_orphan(*name, parked_id);
  }
  bool has_parked_for(TopicId topic) const {
    return timers.index().has_rows_of(topic) || half_messages.index().has_rows_of(topic);
  }

  /// Applies encoded changes: those just appended, and those read back by recovery.
  Status apply(std::string_view changes);

  /// How far a snapshot has come.
  struct Cursor {
    std::uint8_t table = 0;
    std::string key = {};
  };

  /// Appends puts for the next rows until `out` has `enough` bytes. True after the last row.
  bool write_snapshot(Cursor& cursor, std::string& out, std::size_t enough) const;

 private:
  /// In the order of their numbers.
  static auto tables(auto& s) {
    return std::tie(s.counters, s.topics, s.groups, s.queue_ends, s.offsets, s.lost_tails,
                    s.acknowledged_losses, s.resets, s.locks, s.timers, s.half_messages,
                    s.transaction_checks, s.leases, s.lease_ends, s.request_modes, s.name_settings,
                    s.memo, s.deleted_topics, s.cancelled_leases, s.format, s.orphaning_topics,
                    s.clock_steps, s.expired_unread, s.group_activity, s.released, s.pop_filters,
                    s.redriven, s.subscriptions, s.known_readers, s.member_redirects, s.histories,
                    s.past_filters, s.accounts, s.lite_topics, s.lite_places, s.lite_subscriptions,
                    s.plugin_rows, s.queue_starts, s.archived_objects, s.archived_topics, s.archive,
                    s.archive_prefixes, s.discarded);
  }
};

}  // namespace keel::broker
