#include "broker/consume/resetter.hpp"

#include <algorithm>
#include <vector>

#include "broker/log/leases.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

/// One queue's part of a reset.
struct Move {
  GroupQueue reader;
  QueueOffset next = 0;
};

void stage_move(Writer& writer, const Move& move, bool is_running) {
  const State& state = writer.state();
  writer.put(state.offsets, move.reader, move.next);
  if (is_running) {
    writer.put(state.resets, move.reader, move.next);
  } else {
    writer.erase(state.resets, move.reader);
  }
  // An offset taken from today's log needs no guard against what an earlier one lost.
  if (state.lost_tails.size() > 0) {
    writer.put(state.acknowledged_losses, {move.reader}, writer.epoch());
  }
}

/// The queues that the request names.
Result<std::vector<Move>> find_queues(const State& state, const ResetRequest& request) {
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
    moves.push_back({{group->id, queue_key(topic->id, id)}});
  }
  return moves;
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
  if (!log_.is_open()) return Commits::not_leading();
  Result<std::vector<Move>> moves = find_queues(*log_.read(), request);
  if (!moves) return moves.error();
  std::vector<LongPolls::Subject> moved{whole_topic(topic_of(moves->front().reader.queue))};
  for (Move& move : *moves) {
    const Result<QueueOffset> next = target(request, move.reader.queue);
    if (!next) return next.error();
    move.next = *next;
    moved.push_back(move.reader.queue);
  }

  // It is one append, so the reset happens in all of the queues or in none.
  const bool is_running = members_.shares_offsets(request.group);
  OffsetsByQueue offsets;
  const Status written = log_.write([&](Writer& writer) -> Status {
    if (!writer.state().has(moves->front().reader)) return deleted_meanwhile();
    int rows_left = rows_per_step;
    for (const Move& move : *moves) {
      const QueueOffset* current = writer.state().offsets.find(move.reader);
      const bool stays = !request.may_skip && current != nullptr && *current < move.next;
      offsets[queue_id_of(move.reader.queue)] = stays ? *current : move.next;
      if (stays) continue;
      stage_move(writer, move, is_running);
      cancel_leases(writer, move.reader, request.may_skip ? 0 : move.next, rows_left);
    }
    return {};
  });
  if (!written) return written.error();
  long_polls_.changed(moved);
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
