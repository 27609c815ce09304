#pragma once

#include <map>

#include "broker/log/broker_log.hpp"

namespace keel::broker {

/// Erases the places of the messages that retention has deleted, and the lite topics that are over:
/// those whose parent or whose messages are all gone, and those that have expired. A lite topic
/// expires only once some group has read it, and no group has any of it left to finish.
///
/// Threading: the scheduler's thread.
class LiteSweeper {
 public:
  LiteSweeper(const Storage& storage, BrokerLog& log) : storage_(storage), log_(log) {}

  /// A scheduler task.
  TimeMs run(TimeMs now);

 private:
  enum class Verdict : std::uint8_t { keep, trim, erase };

  /// Takes the read lock once, and gives the lite topics that have something to erase.
  std::vector<QueueKey> find_some(TimeMs now);
  bool may_have_work(const State& state, TopicId parent) const;
  Verdict judge(const State& state, QueueKey queue, TimeMs now) const;
  /// Sets `unfinished` if it stops at a lite topic that has too many rows for one step.
  Status sweep(Writer& writer, std::span<const QueueKey> queues,
               std::optional<QueueKey>& unfinished) const;

  const Storage& storage_;
  BrokerLog& log_;
  /// Set during a pass.
  std::optional<QueueKey> next_;
  TimeMs next_pass_ = 0;
  /// The log's start when the last pass began, and whether that had moved.
  Position log_start_ = 0;
  bool has_lost_messages_ = false;
};

}  // namespace keel::broker
