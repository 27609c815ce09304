#pragma once

#include <set>

#include "broker/log/message_reader.hpp"
#include "broker/retention/loss_counter.hpp"
#include "broker/retention/topic_size.hpp"
#include "common/retention_rules.hpp"

namespace keel::broker {

/// For a leader: moves the starts of the queues of topics that have their own retention. The bytes
/// leave later, with their segment or their archived object.
///
/// One of these serves the archived topics, and another the rest, so that a slow archive holds up
/// only its own.
///
/// Threading: one thread, which may wait for the disk or the archive.
class TopicExpirer {
 public:
  enum class Scope : std::uint8_t { log, archive };

  TopicExpirer(Scope scope, BrokerLog& log, const Commits& commits, const MessageReader& messages,
               LossCounter& losses, RetentionRules rules, Host host)
      : scope_(scope),
        log_(log),
        commits_(commits),
        messages_(messages),
        losses_(losses),
        rules_(rules),
        host_(host) {}

  /// A scheduler task.
  TimeMs run(TimeMs now);

 private:
  struct Watched {
    TopicRetention retention = {};
    TimeMs next_look_at_age = 0;
    std::optional<TopicSize> size = {};
    /// How far the size has made it start.
    Position trimmed_to = 0;
    bool has_failed = false;
  };

  void refresh(TimeMs now);
  /// These three return when to look again.
  Result<TimeMs> expire(TopicId id, Watched& watched, TimeMs now);
  Result<TimeMs> expire_by_age(const Topic& topic, const TopicRetention& retention, TimeMs now);
  Result<TimeMs> expire_by_size(const Topic& topic, Watched& watched, TimeMs now);

  /// Moves each queue's start to what `find` gives, unless the retention has changed meanwhile.
  Status move_starts(const Topic& topic, FunctionRef<Result<QueueOffset>(QueueKey)> find);
  Status end_archiving(const Topic& topic);
  bool is_unchanged(const State& state, const Topic& topic) const;

  const Scope scope_;
  BrokerLog& log_;
  const Commits& commits_;
  const MessageReader& messages_;
  LossCounter& losses_;
  const RetentionRules rules_;
  Host host_;

  std::map<TopicId, Watched> topics_;
  std::set<std::pair<TimeMs, TopicId>> due_;
  /// For which `topics_` holds.
  Epoch epoch_ = 0;
  std::optional<std::int64_t> changes_;
  TimeMs refreshed_at_ = 0;
};

}  // namespace keel::broker
