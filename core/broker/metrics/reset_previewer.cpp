#include "broker/metrics/reset_previewer.hpp"

#include <algorithm>

#include "broker/log/lite_moves.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/lite_index.hpp"

namespace keel::broker {

Result<ResetPreview> ResetPreviewer::preview(const std::string& group, const std::string& topic,
                                             TimeMs time) const {
  const Topic found = log_.read()->topics.get(topic);
  if (found.id == 0) return no_such_topic(topic);
  const GroupQueue first{log_.read()->groups.get(group).id, queue_key(found.id, 0)};
  if (first.group == 0) return no_such_group(group);

  ResetPreview all{.is_counted = !is_broadcasting(group, topic, first)};
  for (std::int32_t id = 0; id < found.config.read_queues; ++id) {
    const Result<QueueOffset> target = messages_.offset_at(queue_key(found.id, id), time);
    if (!target) return target.error();
    all.queues.push_back({*target});
  }
  if (!all.is_counted) return all;
  if (lite_reading(*log_.read(), first.group, found.id) != LiteReading::none) {
    count_lite_topics(group, first, all.queues);
    return all;
  }
  for (std::int32_t id = 0; QueueMove & move : all.queues)
    count(group, {first.group, queue_key(found.id, id++)}, move.to, move);
  return all;
}

bool ResetPreviewer::is_broadcasting(const std::string& group, const std::string& topic,
                                     GroupQueue reader) const {
  if (members_.shares_offsets(group)) return false;
  if (members_.any_role(group)) return true;
  const auto state = log_.read();
  if (state->subscriptions.find(topic_reader(reader)) != nullptr) return false;
  // Only a broadcasting member is known by its client id.
  const auto known = state->known_readers.from({topic, group, std::string(1, '\0')});
  return known != state->known_readers.end() && known->first.topic == topic &&
         known->first.group == group;
}

void ResetPreviewer::count(const std::string& group, GroupQueue reader, QueueOffset target,
                           QueueMove& move) const {
  const auto [start, end] = messages_.bounds(reader.queue);
  target = std::clamp(target, start, end);
  const std::int64_t skipped = progress_.unfinished_below(group, reader, target);
  const std::int64_t still_owed = progress_.unfinished_below(group, reader, end) - skipped;
  move.skipped += skipped;
  // A running member may finish messages between the two counts.
  move.repeated += std::clamp<std::int64_t>(end - target - still_owed, 0, end - target);
}

void ResetPreviewer::count_lite_topics(const std::string& group, GroupQueue parent,
                                       std::vector<QueueMove>& moves) const {
  OffsetsByQueue targets;
  for (std::int32_t id = 0; const QueueMove& move : moves) targets[id++] = move.to;
  for (GroupQueue reader{parent.group, first_lite_key(topic_of(parent.queue))};;
       reader = reader.next()) {
    std::optional<QueueOffset> target;
    std::optional<ParentPlace> place;
    {
      const auto state = log_.read();
      const std::optional<QueueKey> queue = next_lite_reader(*state, reader);
      if (!queue) return;
      reader.queue = *queue;
      target = lite_reset_target(*state, *queue, targets);
      place = parent_place(*state, *queue, lite_end(*state, *queue) - 1);
    }
    if (!target || !place) continue;
    // A lite topic counts in the queue of its last message, or in the first if that was removed.
    const std::int32_t id = queue_id_of(place->queue);
    count(group, reader, *target, moves.at(id < std::ssize(moves) ? id : 0));
  }
}

}  // namespace keel::broker
