#include "broker/retention/retention_reporter.hpp"

#include <algorithm>

#include "broker/log/queue_view.hpp"
#include "broker/log/unfinished.hpp"

namespace keel::broker {

std::vector<RetentionReport> RetentionReporter::report(const std::string& group) const {
  const Position goal = storage_.retention_goal();
  const std::optional<RetentionLeeway> leeway =
      retention_.may_hold() ? leeway_below(storage_, goal) : std::nullopt;

  std::vector<RetentionReport> reports;
  for (ReaderWalk walk{group}; !walk.is_finished();) {
    for (const GroupQueue reader : walk.step(log_)) {
      {
        const auto state = log_.read();
        if (!state->has(reader) || (reports.empty() && queue_id_of(reader.queue) != 0)) continue;
        if (queue_id_of(reader.queue) == 0) {
          reports.push_back({*state->groups.index().find(reader.group),
                             *state->topics.index().find(topic_of(reader.queue))});
        }
      }
      // That row has the losses in lite topics that have been deleted since.
      if (queue_id_of(reader.queue) == 0) add_losses(topic_reader(reader), reports.back());
      add_losses(reader, reports.back());
      if (leeway) add_held(reader, goal, leeway->retention_ms, reports.back());
    }
  }
  return reports;
}

void RetentionReporter::add_losses(GroupQueue reader, RetentionReport& report) const {
  const auto state = log_.read();
  const QueueOffset start = queue_start(storage_, *state, reader.queue);
  ExpiredUnread row = state->expired_unread.get(reader);
  if (const std::int64_t uncounted = uncounted_losses(*state, reader, start); uncounted > 0) {
    row.messages += uncounted;
    row.last_at = log_.clock().now_ms();
  }
  if (row.messages == 0) return;
  report.expired_unread += row.messages;
  report.last_expired_at = std::max(report.last_expired_at, log_.clock().to_wall(row.last_at));
}

void RetentionReporter::add_held(GroupQueue reader, Position goal, TimeMs retention_ms,
                                 RetentionReport& report) const {
  if (!spares_unread(*log_.read(), topic_of(reader.queue))) return;
  const QueueView queues{storage_, log_};
  const QueueBounds overdue = queues.queue_bounds(reader.queue, goal);
  if (overdue.start >= overdue.end) return;
  const TimeMs now = log_.clock().now_ms();
  TimeMs until = 0;
  QueueOffset first = 0;
  {
    const auto state = log_.read();
    until = active_until(*state, reader.group, now);
    first = first_unfinished(*state, reader, overdue.start).value_or(overdue.end);
    if (until <= now || first >= overdue.end) return;
    report.held += count_unfinished(*state, reader, overdue);
  }
  std::ignore =
      queues.read_queue({.queue = reader.queue, .from = first}, [&](const Record& record) {
        until = std::min(until, record.time + retention_ms + longest_hold_ms);
        return Visit::stop;
      });
  const TimeMs wall_time = log_.clock().to_wall(std::max(until, now));
  if (report.held_until == 0 || wall_time < report.held_until) report.held_until = wall_time;
}

}  // namespace keel::broker
