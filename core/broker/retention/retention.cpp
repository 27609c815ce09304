#include "broker/retention/retention.hpp"

#include <algorithm>

#include "broker/log/activity.hpp"
#include "broker/log/queue_view.hpp"
#include "broker/log/unfinished.hpp"
#include "common/retention_rules.hpp"

namespace keel::broker {
namespace {

constexpr std::uint8_t release_row = 0;
constexpr TimeMs space_interval_ms = 1'000;
/// While messages are spared, the groups are looked at again so often.
constexpr TimeMs hold_interval_ms = 10'000;

}  // namespace

TimeMs active_until(const State& state, GroupId group, TimeMs now) {
  const TimeMs* recorded = state.group_activity.find(group);
  return (recorded == nullptr ? now : *recorded) + activity_resolution_ms + active_for_ms;
}

std::optional<RetentionLeeway> leeway_below(Storage& storage, Position goal) {
  const std::optional<RetentionLeeway> leeway = storage.retention_leeway(longest_hold_ms);
  return leeway && leeway->limit < goal ? leeway : std::nullopt;
}

bool spares_unread(const State& state, TopicId topic) {
  const std::string* name = state.topics.index().find(topic);
  return name == nullptr ||
         attribute_of(state.topics.find(*name)->config, retention_attribute::time).empty();
}

Retention::Retention(Storage& storage, BrokerLog& log, Commits& commits, Snapshots& snapshots,
                     Scheduler& scheduler, ArchiveGate& archive, Host host)
    : storage_(storage),
      log_(log),
      commits_(commits),
      snapshots_(snapshots),
      scheduler_(scheduler),
      archive_(archive),
      host_(host) {}

TimeMs Retention::run(TimeMs now) {
  measure_space(now);
  const Position goal = storage_.retention_goal();
  const bool is_due = goal > storage_.bounds().start;
  const std::optional<RetentionLeeway> leeway =
      is_due ? leeway_below(storage_, goal) : std::nullopt;
  if (!leeway || !log_.is_open()) {
    pass_.reset();
    passed_goal_ = 0;
    released_.store(0);
    was_holding_ = false;
  }

  TimeMs next = never;
  Position deletable = is_due ? goal : 0;
  if (leeway && log_.is_open()) {
    next = decide(goal, now);
    if (has_spare_space()) deletable = std::max(leeway->limit, released_.load());
  } else if (leeway && !is_nearly_full_) {
    // A follower tells its leader when it is short of space, and acts alone only if that fails.
    deletable = std::max(leeway->limit, log_.read()->released.get(release_row));
  }
  snapshots_.expire_below(archive_.admit(std::min(deletable, goal), deletable < goal, now));
  return next;
}

void Retention::measure_space(TimeMs now) {
  if (measured_at_ && std::abs(now - *measured_at_) < space_interval_ms) return;
  measured_at_ = now;
  const std::optional<Space> space = storage_.space();
  has_spare_space_.store(!space || space->free >= space->total / 2);
  is_nearly_full_ = space && space->free < space->total / 4;
}

TimeMs Retention::decide(Position goal, TimeMs now) {
  if (!may_hold()) {
    if (std::exchange(was_holding_, false)) {
      host_.warn(
          "retention no longer spares unread messages, because less than half of a replica's disk "
          "is free. Free some space, or let the groups that `keel doctor` names catch up.");
    }
    pass_.reset();
    passed_goal_ = 0;
    release(goal);
    return never;
  }
  if (!pass_) {
    if (awaiting_commit_.load()) return never;
    if (goal == passed_goal_ && now < next_pass_) return next_pass_;
    passed_goal_ = goal;
    next_pass_ = now + hold_interval_ms;
    pass_ = Pass{goal};
  }

  Pass& pass = *pass_;
  for (const GroupQueue reader : pass.walk.step(log_)) {
    lower_to_wanted(reader, pass.oldest_wanted, now);
  }
  if (!pass.walk.is_finished()) return now;

  const bool holds = pass.oldest_wanted < passed_goal_;
  if (!std::exchange(was_holding_, holds) && holds) {
    host_.warn(
        "messages past the default retention are being kept, because a consumer group has not "
        "finished them. `keel doctor` names the group, and says when they will be deleted.");
  }
  release(pass.oldest_wanted);
  pass_.reset();
  return next_pass_;
}

void Retention::lower_to_wanted(GroupQueue reader, Position& oldest_wanted, TimeMs now) {
  if (!spares_unread(*log_.read(), topic_of(reader.queue))) return;
  const QueueView queues{storage_, log_};
  const QueueBounds older = queues.queue_bounds(reader.queue, oldest_wanted);
  if (older.start >= older.end) return;
  const std::optional<QueueOffset> first = first_unfinished(*log_.read(), reader, older.start);
  if (!first || *first >= older.end || !is_active(reader.group, now)) return;

  const Result<QueueOffset> read =
      queues.read_queue({.queue = reader.queue, .from = *first}, [&](const Record& record) {
        oldest_wanted = std::min(oldest_wanted, record.position);
        return Visit::stop;
      });
  // If that record is damaged, the messages after it are still wanted.
  if (!read) oldest_wanted = storage_.bounds().start;
}

bool Retention::is_active(GroupId group, TimeMs now) {
  // Format 1 recorded no activity, so its groups get their time from when they are first needed.
  if (log_.read()->group_activity.find(group) == nullptr) {
    std::ignore = record_activity(log_, group);
  }
  return now < active_until(*log_.read(), group, now);
}

void Retention::release(Position position) {
  if (position == released_.load() || awaiting_commit_.load()) return;
  const Status written = log_.write([&](Writer& writer) {
    const auto& released = writer.state().released;
    if (released.get(release_row) != position) writer.put(released, release_row, position);
    return Status{};
  });
  if (!written) return;

  // The offsets that the decision rests on were answered early. If a power cut or a failover took
  // them back after the deletion, finished messages would be reported as lost.
  released_.store(std::min(released_.load(), position));
  awaiting_commit_.store(true);
  commits_.when_synced_and_committed(storage_.bounds().end, [this, position](const Status& safe) {
    if (safe) released_.store(position);
    awaiting_commit_.store(false);
    if (safe) scheduler_.run_by(0);
  });
}

}  // namespace keel::broker
