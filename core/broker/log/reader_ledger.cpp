#include "broker/log/reader_ledger.hpp"

#include <algorithm>

#include "broker/log/queue_view.hpp"
#include "broker/log/unfinished.hpp"
#include "broker/log/writer.hpp"
#include "broker/state/purges.hpp"

namespace keel::broker {

bool is_activity_stale(const State& state, GroupId group, TimeMs now) {
  const TimeMs* recorded = state.group_activity.find(group);
  return recorded == nullptr || now - *recorded >= activity_resolution_ms;
}

std::int64_t uncounted_losses(const State& state, GroupQueue reader, QueueOffset queue_start) {
  if (queue_start == 0) return 0;
  const QueueOffset from =
      std::max(state.expired_unread.get(reader).counted_to, purged_to(state, reader.queue));
  return count_unfinished(state, reader, {from, queue_start});
}

ReaderLedger::Entry& ReaderLedger::entry(GroupQueue reader) {
  const auto found = std::ranges::lower_bound(entries_, reader, {}, &Entry::reader);
  if (found != entries_.end() && found->reader == reader) return *found;
  return *entries_.insert(found, {reader});
}

void ReaderLedger::note_offset(const State& state, GroupQueue reader, QueueOffset next) {
  Entry& noted = entry(reader);
  noted.placed_at = std::min(noted.placed_at, next);
  // A producer's message can give a group its offset in a new lite topic.
  if (is_lite_queue(reader.queue)) return;
  const QueueOffset* before = state.offsets.find(reader);
  if (before == nullptr || *before != next) noted.is_active = true;
}

void ReaderLedger::note_subscription(const State& state, GroupQueue reader,
                                     const TopicSubscription& row) {
  if (row.has_inherited_offsets || state.subscriptions.find(reader) != nullptr) return;
  for (std::int32_t id = 0; id < row.first_added_queue; ++id) {
    entry({reader.group, queue_key(topic_of(reader.queue), id)}).placed_at = 0;
  }
}

void ReaderLedger::stage(Writer& writer) {
  const State& state = writer.state();
  GroupId last_active = 0;
  for (const Entry& noted : entries_) {
    const GroupId group = noted.reader.group;
    if (queue_id_of(noted.reader.queue) >= 0) stage_losses(writer, noted);
    if (!noted.is_active || std::exchange(last_active, group) == group) continue;
    if (is_activity_stale(state, group, writer.now()) && state.has(noted.reader)) {
      writer.put(state.group_activity, group, writer.now());
    }
  }
}

void ReaderLedger::stage_losses(Writer& writer, const Entry& noted) {
  const State& state = writer.state();
  const GroupQueue reader = noted.reader;
  const QueueOffset start = queue_start(storage_, state, reader.queue);
  if (start == 0) return;
  ExpiredUnread row = state.expired_unread.get(reader);
  if (start <= row.counted_to || !state.has(reader)) return;

  // A reader that is placed below the start only now has not lost what had expired already.
  const std::int64_t lost = uncounted_losses(state, reader, start);
  if (lost == 0 && noted.placed_at >= start) return;
  row.counted_to = start;
  if (lost > 0) {
    row.messages += lost;
    row.last_at = writer.now();
    staged_[{*state.groups.index().find(reader.group),
             *state.topics.index().find(topic_of(reader.queue))}] += lost;
  }
  writer.put(state.expired_unread, reader, row);
}

void ReaderLedger::confirm() {
  for (const auto& [names, lost] : staged_) confirmed_[names] += lost;
  for (const Entry& noted : entries_) {
    if (is_lite_queue(noted.reader.queue)) lite_readers_.push_back(noted.reader);
  }
}

void ReaderLedger::discard() {
  entries_.clear();
  staged_.clear();
}

}  // namespace keel::broker
