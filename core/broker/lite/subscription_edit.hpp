#pragma once

#include "broker/catalog/catalog_manager.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Stages one member's change of subscriptions, a lite topic at a time.
///
/// Threading: inside BrokerLog::write.
struct SubscriptionEdit {
  const LiteChange& change;
  const ReadAccess& access;
  const MessageReader& messages;
  /// For a seek to a time: the offsets of the parent's queues at that time.
  OffsetsByQueue offsets_at_time = {};

  /// The members that must be told that they have lost a lite topic: the client id and the name.
  std::vector<std::pair<std::string, std::string>> notices = {};
  /// The lite topics in which the member may now find messages.
  std::vector<QueueKey> subscribed_queues = {};
  /// How many subscriptions the member has with those that are staged.
  std::int64_t held = 0;
  int lease_rows_left = 0;

  /// Call it first in each append.
  Status begin_step(const Writer& writer);
  Status add(Writer& writer, const std::string& name);
  Status remove(Writer& writer, const std::string& name);

 private:
  bool is_set(const char* attribute) const;
  std::vector<std::string> rivals(const State& state, const std::string& name) const;
  /// Gives the group an offset in the lite topic, and moves that as `seek` says.
  void place(Writer& writer, const std::string& name, LiteSeek seek);
  QueueOffset target(const State& state, GroupQueue reader, LiteSeek seek) const;
};

}  // namespace keel::broker
