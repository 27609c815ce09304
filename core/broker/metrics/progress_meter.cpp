#include "broker/metrics/progress_meter.hpp"

#include <algorithm>
#include <keel/names.hpp>

#include "broker/consume/redirects.hpp"
#include "broker/consume/running_consumers.hpp"
#include "broker/groups/queue_locks.hpp"
#include "broker/log/leases.hpp"
#include "broker/state/lite_index.hpp"

namespace keel::broker {

QueueOffset ProgressMeter::position(std::string_view group, GroupQueue reader) const {
  GroupStart start{};
  {
    const auto state = log_.read();
    if (const QueueOffset* next = state->offsets.find(reader)) return *next;
    if (const Group* known = state->groups.find(group)) start = known->config.start;
  }
  if (const std::optional<QueueOffset> chosen = start_rule_.choose(start, reader)) return *chosen;
  const QueueBounds bounds = messages_.bounds(reader.queue);
  const std::optional<ConsumerRole> role = members_.any_role(group);
  if (role && role->start == "CONSUME_FROM_FIRST_OFFSET") return bounds.start;
  // As in RocketMQ, a pop that starts at the end gets the last message.
  return role && role->style == ConsumerStyle::pop ? bounds.end - 1 : bounds.end;
}

QueueOffset ProgressMeter::pulled_to(std::string_view group, GroupQueue reader) const {
  const std::optional<Traffic::LastPull> pull = traffic_.last_pull(reader);
  if (!pull || !has_running_consumer(members_, group, pull)) return 0;
  const std::optional<Redirect> redirect = find_redirect(*log_.read(), {reader});
  return redirect && !redirect->is_followed ? 0 : pull->next;
}

ProgressMeter::Progress ProgressMeter::measure(std::string_view group, QueueName queue) const {
  const std::optional<QueueKey> key = log_.read()->find_queue(queue);
  if (!key) return {};
  const GroupQueue reader{log_.read()->groups.get(std::string{group}).id, *key};
  return measure(group, reader);
}

ProgressMeter::Progress ProgressMeter::measure(std::string_view group, GroupQueue reader) const {
  const QueueOffset offset = position(group, reader);
  const auto [start, end] = messages_.bounds(reader.queue);
  // What has expired is no lag, and an offset past the end is no negative one.
  const QueueOffset next = std::clamp(offset, start, end);
  Progress progress{{.end = end, .unfinished = next, .lag = end - next}};

  progress.delivered = std::clamp(pulled_to(group, reader), next, end);
  progress.in_flight = progress.delivered - next;
  progress.first_ready = progress.delivered;
  count_leases(reader, start, progress);
  return progress;
}

std::int64_t ProgressMeter::unfinished_below(std::string_view group, GroupQueue reader,
                                             QueueOffset limit) const {
  const QueueOffset start = messages_.bounds(reader.queue).start;
  if (limit <= start) return 0;
  const QueueOffset next = std::clamp(position(group, reader), start, limit);
  Progress progress{{.unfinished = next, .lag = limit - next}};
  count_leases(reader, start, progress);
  return progress.lag;
}

std::string ProgressMeter::last_reader(std::string_view group, QueueName queue) const {
  const std::optional<GroupQueue> reader = log_.read()->find_reader(group, queue);
  if (!reader) return {};
  {
    const auto state = log_.read();
    const QueueLock* lock = state->locks.find(*reader);
    if (lock != nullptr && QueueLocks::is_held(*state, *lock, host_.now_ms()))
      return lock->client_id;
  }
  const std::optional<Traffic::LastPull> pull = traffic_.last_pull(*reader);
  return pull ? members_.client_id_of(pull->session, group) : std::string{};
}

void ProgressMeter::for_each_lite_lag(std::string_view group, TopicId parent,
                                      FunctionRef<void(QueueKey, const Progress&)> visit) const {
  GroupQueue reader{log_.read()->groups.get(std::string{group}).id, first_lite_key(parent)};
  for (;; reader = reader.next()) {
    {
      const auto state = log_.read();
      const std::optional<QueueKey> queue = next_lite_reader(*state, reader);
      if (!queue) return;
      reader.queue = *queue;
      if (!first_leased(*state, reader) &&
          lite_position(*state, reader) >= lite_end(*state, *queue))
        continue;
    }
    if (const Progress progress = measure(group, reader); progress.lag > 0)
      visit(reader.queue, progress);
  }
}

std::vector<ProgressMeter::Progress> ProgressMeter::measure_topic(std::string_view group,
                                                                  const std::string& topic) const {
  const Topic found = log_.read()->topics.get(topic);
  const GroupId group_id = log_.read()->groups.get(std::string{group}).id;
  const LiteReading reading = lite_reading(*log_.read(), group_id, found.id);
  const bool is_lite = reading != LiteReading::none;
  std::vector<Progress> queues;
  for (std::int32_t id = 0; found.id != 0 && id < found.config.read_queues; ++id) {
    const GroupQueue reader{group_id, queue_key(found.id, id)};
    const auto [start, end] = messages_.bounds(reader.queue);
    queues.push_back(is_lite ? Progress{{end, end, end}, end} : measure(group, reader));
    if (reading == LiteReading::subscribed)
      queues.back().unsubscribed_from = std::clamp(log_.read()->offsets.get(reader), start, end);
  }
  if (!is_lite || queues.empty()) return queues;

  for_each_lite_lag(group, found.id, [&](QueueKey queue, const Progress& lite) {
    const std::optional<ParentPlace> place = parent_place(*log_.read(), queue, lite.unfinished);
    if (!place) return;
    // A lite topic stays readable when the queue that holds it has been removed.
    const bool is_listed = queue_id_of(place->queue) < std::ssize(queues);
    Progress& sum = queues[is_listed ? queue_id_of(place->queue) : 0];
    sum.lag += lite.lag;
    sum.in_flight += lite.in_flight;
    if (!is_listed) return;
    sum.unfinished = sum.delivered = std::min(sum.unfinished, place->offset);
    if (lite.lag > lite.in_flight) sum.first_ready = std::min(sum.first_ready, place->offset);
  });
  return queues;
}

std::int64_t ProgressMeter::stranded(std::string_view group, const std::string& topic) const {
  const Topic found = log_.read()->topics.get(topic);
  const GroupId group_id = log_.read()->groups.get(std::string{group}).id;
  if (lite_reading(*log_.read(), group_id, found.id) != LiteReading::none) return 0;
  std::int64_t messages = 0;
  for (std::int32_t id = found.config.read_queues; id < found.widest; ++id) {
    const GroupQueue reader{group_id, queue_key(found.id, id)};
    // A group that began to read after the removal was never owed these messages.
    const bool is_owed = [&] {
      const auto state = log_.read();
      return !state->is_added(reader) || state->offsets.find(reader) != nullptr ||
             state->histories.find(reader) != nullptr;
    }();
    if (is_owed) messages += measure(group, reader).lag;
  }
  return messages;
}

std::int64_t ProgressMeter::waiting_retries(const std::string& topic) const {
  const auto state = log_.read();
  const Topic* found = topic.starts_with(retry_prefix) ? state->topics.find(topic) : nullptr;
  return found == nullptr ? 0 : state->timers.index().rows_of(found->id);
}

void ProgressMeter::count_leases(GroupQueue reader, QueueOffset start, Progress& progress) const {
  constexpr int runs_per_lock = 2'048;
  const QueueOffset cursor = progress.unfinished;
  const TimeMs now = host_.now_ms();
  int runs_left = 0;
  QueueOffset from = start;
  const auto count = [&](QueueOffset first, QueueOffset end, const Lease& lease) {
    from = end;
    if (!lease.is_acknowledged()) {
      progress.lag += end - first;
      progress.unfinished = std::min(progress.unfinished, first);
      if (lease.deliveries > 0 && lease.visible_at > now) {
        progress.in_flight += end - first;
      } else {
        progress.first_ready = std::min(progress.first_ready, first);
      }
    }
    return --runs_left == 0 ? Visit::stop : Visit::proceed;
  };
  while (runs_left == 0) {
    runs_left = runs_per_lock;
    for_each_leased(*log_.read(), reader, {from, cursor}, count);
  }
}

bool ProgressMeter::is_at_work(std::string_view group) const {
  const auto has_lag = [&](const Subscription& one) {
    return std::ranges::any_of(measure_topic(group, one.topic),
                               [](const Progress& queue) { return queue.lag > 0; });
  };
  return std::ranges::any_of(members_.describe(group), [&](const Member& member) {
    return !member.role.broadcasting && std::ranges::any_of(member.role.subscriptions, has_lag);
  });
}

}  // namespace keel::broker
