// RocketMQ keeps unfinished work as messages in topics of its own. This replays them to find what
// is still open.
#pragma once

#include <set>
#include <tuple>

#include "migration/source_store.hpp"

namespace keel::migration {

/// By "topic@group", then by queue.
using GroupOffsets = std::map<std::string, OffsetsByQueue, std::less<>>;

/// Ownership: its messages point into the source store.
class Pending {
 public:
  struct Timer {
    Message parked;
    TimeMs due = 0;
  };

  /// One delivery of one message: group, topic, queue, offset, and the time of the pop.
  using Delivery = std::tuple<std::string, std::string, std::int32_t, QueueOffset, TimeMs>;

  Pending(const SourceStore& source, const GroupOffsets& offsets, OffsetsByQueue delay_offsets)
      : source_(source), offsets_(offsets), delay_offsets_(std::move(delay_offsets)) {}

  /// Give it every record, in order. True if it was one of RocketMQ's own.
  bool note(const Message& message);

  // What is open after the last.
  std::map<std::string, Timer> timers;
  std::map<std::string, Message> halves;
  /// With the time at which each may be delivered again.
  std::map<Delivery, TimeMs> unacknowledged;

 private:
  void note_delayed(const Message& message);
  void note_timer(const Message& message);
  void note_half(const Message& message);
  void note_decisions(const Message& message);
  void note_pop(const Message& message, bool is_dealt_with);
  void note_delivery(const Message& message);
  QueueOffset offset_of(const Message& message, std::string_view group) const;

  const SourceStore& source_;
  const GroupOffsets& offsets_;
  const OffsetsByQueue delay_offsets_;
  std::map<QueueOffset, std::string> half_keys_;
  /// An acknowledgement can be stored before its delivery.
  std::set<Delivery> early_acks_;
};

}  // namespace keel::migration
