#include "broker/consume/resetter.hpp"

#include <algorithm>
#include <vector>

#include "broker/log/leases.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

Status move_reader(Writer& writer, GroupQueue reader, QueueOffset next, bool is_running,
                   bool may_skip) {
  const State& state = writer.state();
  writer.put(state.offsets, reader, next);
  if (is_running) {
    writer.put(state.resets, reader, next);
  } else {
    writer.erase(state.resets, reader);
  }
  // An offset taken from today's log needs no guard against what an earlier one lost.
  if (state.lost_tails.size() > 0) {
    writer.put(state.acknowledged_losses, {reader}, writer.epoch());
  }
  return end_leases(writer, reader, may_skip ? 0 : next);
}

using Move = std::pair<GroupQueue, QueueOffset>;

Status move_readers(Writer& writer, std::span<const Move> moves, bool is_running, bool may_skip) {
  for (const auto& [reader, next] : moves) {
    if (Status moved = move_reader(writer, reader, next, is_running, may_skip); !moved)
      return moved;
  }
  return {};
}

}  // namespace

Result<QueueOffset> Resetter::target(const ResetRequest& request, QueueKey queue) const {
  if (!request.offset) return messages_.offset_at(queue, request.time);
  const QueueBounds bounds = messages_.bounds(queue);
  if (*request.offset >= bounds.start && *request.offset <= bounds.end) return *request.offset;
  return fail(Cause::invalid_argument, "queue {} has no offset {}. Choose one from {} to {}.",
              queue_id_of(queue), *request.offset, bounds.start, bounds.end);
}

Result<OffsetsByQueue> Resetter::reset(const ResetRequest& request) {
  const bool is_running = members_.shares_offsets(request.group);
  OffsetsByQueue offsets;
  std::vector<LongPolls::Subject> moved;
  const Status written = log_.write([&](Writer& writer) -> Status {
    const State& state = writer.state();
    const Topic* topic = state.topics.find(request.topic);
    const Group* group = state.groups.find(request.group);
    if (topic == nullptr) return no_such_topic(request.topic);
    if (group == nullptr) {
      return fail(Cause::no_such_group, "group \"{:.200}\" does not exist. Create it first.",
                  request.group);
    }
    const std::int32_t first = request.queue_id.value_or(0);
    const std::int32_t queues = topic->config.read_queues;
    if (first < 0 || first >= queues) return no_such_queue(request.topic, first, queues);

    std::vector<Move> moves;
    for (std::int32_t id = first; id < (request.queue_id ? first + 1 : queues); ++id) {
      const GroupQueue reader{group->id, queue_key(topic->id, id)};
      const Result<QueueOffset> next = target(request, reader.queue);
      if (!next) return next.error();
      const QueueOffset* current = state.offsets.find(reader);
      const bool stays = !request.may_skip && current != nullptr && *current < *next;
      offsets[id] = stays ? *current : *next;
      if (!stays) moves.emplace_back(reader, *next);
      moved.push_back(reader.queue);
    }
    moved.push_back(whole_topic(topic->id));
    // Only now, because a move may flush, and a bad target must change nothing.
    return move_readers(writer, moves, is_running, request.may_skip);
  });
  long_polls_.changed(moved);
  if (!written) return written.error();
  members_.reset_broadcasters(request.group, request.topic, offsets);
  return offsets;
}

std::optional<QueueOffset> Resetter::redirect(GroupQueue reader, QueueOffset wanted,
                                              QueueBounds bounds) {
  QueueOffset pending = 0;
  {
    const auto state = log_.read();
    const QueueOffset* found = state->resets.find(reader);
    if (found == nullptr) return std::nullopt;
    pending = *found;
  }
  // A reply can be lost, and clients commit their old offset for a while, so a reset stands until
  // a pull shows that it has been followed.
  const QueueOffset next = std::clamp(pending, bounds.start, bounds.end);
  if (wanted != next) return next;
  // If this fails, the reader is moved once more, and sees some messages twice.
  std::ignore = log_.write([&](Writer& writer) {
    if (writer.state().resets.get(reader) == pending) writer.erase(writer.state().resets, reader);
    return Status{};
  });
  return std::nullopt;
}

}  // namespace keel::broker
