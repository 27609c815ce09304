#include "broker/consume/resetter.hpp"

#include <algorithm>
#include <vector>

#include "broker/consume/redirects.hpp"
#include "broker/consume/running_consumers.hpp"
#include "broker/log/leases.hpp"
#include "broker/log/lite_moves.hpp"
#include "broker/log/passages.hpp"
#include "broker/log/subscriptions.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/lite_index.hpp"

namespace keel::broker {
namespace {

/// One queue's part of a reset.
struct Move {
  GroupQueue reader;
  Redirect redirect = {};
};

OffsetsByQueue stage_moves(Writer& writer, std::span<const Move> moves, bool may_skip,
                           bool may_broadcast) {
  const State& state = writer.state();
  // Nobody would move the offsets of a broadcasting group, so all would count as unread.
  const GroupQueue subscriber = topic_reader(moves.front().reader);
  const bool keeps_offsets = !may_broadcast || state.subscriptions.find(subscriber) != nullptr;
  if (keeps_offsets) stage_subscription(writer, subscriber);

  OffsetsByQueue offsets;
  int rows_left = rows_per_step;
  for (const auto& [reader, redirect] : moves) {
    const QueueOffset* current = state.offsets.find(reader);
    const bool stays = !may_skip && current != nullptr && *current < redirect.target;
    offsets[queue_id_of(reader.queue)] = stays ? *current : redirect.target;
    if (stays || !keeps_offsets) continue;
    if (may_skip || current == nullptr) stage_skip(writer, reader, redirect.target);
    writer.put(state.offsets, reader, redirect.target);
    stage_redirect(writer, {reader}, redirect);
    cancel_leases(writer, reader, may_skip ? 0 : redirect.target, rows_left);
  }
  return offsets;
}

/// The client ids of the broadcasting members that have read the topic, connected or not.
std::vector<std::string> known_broadcasters(const BrokerLog& log, const ResetRequest& request) {
  std::vector<std::string> ids;
  for (ReaderName after{std::string{request.topic}, std::string{request.group}};;) {
    after.client_id += '\0';
    const auto state = log.read();
    const auto row = state->known_readers.from(after);
    if (row == state->known_readers.end() || row->first.topic != after.topic ||
        row->first.group != after.group) {
      return ids;
    }
    ids.push_back(after.client_id = row->first.client_id);
  }
}

/// The queues that the request names.
Result<std::vector<Move>> find_queues(const State& state, const ResetRequest& request) {
  const Topic* topic = state.topics.find(request.topic);
  const Group* group = state.groups.find(request.group);
  if (topic == nullptr) return no_such_topic(request.topic);
  if (group == nullptr) return no_such_group(request.group);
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
  const GroupQueue any_reader = moves->front().reader;
  std::vector<LongPolls::Subject> moved{topic_reader(any_reader).queue};
  OffsetsByQueue targets;
  for (auto& [reader, redirect] : *moves) {
    const Result<QueueOffset> next = target(request, reader.queue);
    if (!next) return next.error();
    redirect = {
        .target = *next,
        .was_running = has_running_consumer(members_, request.group, traffic_.last_pull(reader)),
        .stale_end = messages_.stored_end(reader.queue)};
    moved.push_back(reader.queue);
    targets[queue_id_of(reader.queue)] = *next;
  }
  const bool may_broadcast =
      !members_.shares_offsets(request.group) &&
      (members_.any_role(request.group) || !known_broadcasters(log_, request).empty());

  // It is one append, so the reset happens in all of the queues or in none.
  OffsetsByQueue offsets;
  Status written = log_.write([&](Writer& writer) -> Status {
    if (!writer.state().has(any_reader)) return deleted_meanwhile();
    offsets = stage_moves(writer, *moves, request.may_skip, may_broadcast);
    return {};
  });
  if (written) written = move_lite_topics(any_reader, targets, request.may_skip);
  if (written) written = redirect_broadcasters(request, any_reader, offsets);
  if (!written) return written.error();
  members_.reset_broadcasters(request.group, request.topic, offsets);
  long_polls_.changed(moved);
  return offsets;
}

/// The lite topics in which the group has no offset follow the parent's offsets by themselves.
Status Resetter::move_lite_topics(GroupQueue reader, const OffsetsByQueue& targets, bool may_skip) {
  constexpr int lite_topics_per_step = 256;
  if (lite_reading(*log_.read(), reader.group, topic_of(reader.queue)) == LiteReading::none)
    return {};
  const GroupQueue end = topic_reader(reader);
  for (GroupQueue next{reader.group, first_lite_key(topic_of(reader.queue))}; next < end;) {
    Status written = log_.write_step([&](Writer& writer) {
      const State& state = writer.state();
      int rows_left = rows_per_step;
      for (int left = lite_topics_per_step;
           const auto& [lite, offset] : state.offsets.between(next, end)) {
        next = lite;
        if (left-- == 0) return Status{};
        const std::optional<QueueOffset> target = lite_reset_target(state, lite.queue, targets);
        if (target && (may_skip || *target <= first_leased(state, lite).value_or(offset))) {
          stage_lite_move(writer, lite, *target, rows_left);
        }
      }
      next = end;
      return Status{};
    });
    if (!written) return written;
  }
  log_.notice_lite_topics(end);
  return {};
}

/// Some kinds of client ignore being told, and some are not connected.
Status Resetter::redirect_broadcasters(const ResetRequest& request, GroupQueue reader,
                                       const OffsetsByQueue& offsets) {
  for (const std::string& client_id : known_broadcasters(log_, request)) {
    Status written = log_.write_step([&](Writer& writer) -> Status {
      if (!writer.state().has(reader)) return deleted_meanwhile();
      for (const auto& [id, next] : offsets) {
        const OffsetHolder holder{{reader.group, queue_key(topic_of(reader.queue), id)}, client_id};
        stage_redirect(writer, holder,
                       Redirect{.target = next, .allows_earlier = !request.may_skip});
      }
      return {};
    });
    if (!written) return written;
  }
  return {};
}

}  // namespace keel::broker
