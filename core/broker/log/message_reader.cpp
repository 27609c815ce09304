#include "broker/log/message_reader.hpp"

#include <algorithm>

#include "broker/log/wall_times.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/purges.hpp"
#include "broker/state/queue_keys.hpp"

namespace keel::broker {
namespace {

/// Passes the record on as a message, with the offset and position that the storage gave it.
Visit visit_as_message(const Record& record, MessageVisitor visit, Status& decoded) {
  std::string_view payload = record.payload;
  std::optional<Message> message = next_record(payload);
  if (!message) {
    decoded = fail(Cause::damaged, "the record at position {} is damaged: it is not a message",
                   record.position);
    return Visit::stop;
  }
  message->offset = record.offset;
  if (is_lite_queue(record.queue)) message->queue_id = queue_id_of(record.queue);
  if (record.queue != parked_queue || message->position == 0) message->position = record.position;
  return visit(*message);
}

}  // namespace

Result<QueueOffset> MessageReader::read(QueueRead read, MessageVisitor visit) const {
  read.before = commits_.end();
  Status decoded;
  const auto visit_if_kept = [&](const Message& message) {
    const bool is_gone =
        message.topic.starts_with(retry_prefix) && is_purged(*log_.read(), message);
    return is_gone ? Visit::proceed : visit(message);
  };
  Result<QueueOffset> next = queues_.read_queue(
      read, [&](const Record& record) { return visit_as_message(record, visit_if_kept, decoded); });
  if (!decoded) return decoded.error();
  return next;
}

Status MessageReader::read_one(QueueKey queue, QueueOffset offset, MessageSink visit) const {
  Status decoded;
  bool is_found = false;
  const auto visit_one = [&](const Message& message) {
    is_found = true;
    visit(message);
    return Visit::stop;
  };
  const Result<QueueOffset> next = queues_.read_queue(
      {.queue = queue, .from = offset, .max_scanned = 1},
      [&](const Record& record) { return visit_as_message(record, visit_one, decoded); });
  if (!next) return next.error();
  if (decoded && !is_found) return fail(Cause::not_found, "no message has offset {}", offset);
  return decoded;
}

bool MessageReader::is_in_memory(QueueKey queue, QueueOffset offset) const {
  const Result<QueueOffset> next = queues_.read_queue(
      {.queue = queue, .from = offset, .max_scanned = 1, .only_from_memory = true},
      [](const Record&) { return Visit::stop; });
  return next && *next > offset;
}

Status MessageReader::read_at(Position position,
                              FunctionRef<void(QueueKey, const Message&)> visit) const {
  const Error absent = fail(Cause::not_found,
                            "no message is at position {}. It may have expired or been purged, or "
                            "the id may be another broker's.",
                            position);
  if (position >= commits_.end()) return absent;
  Status decoded;
  const Status found = storage_.read_at(position, [&](const Record& record) {
    if (topic_of(record.queue) == 0 && record.queue != parked_queue) {
      decoded = absent;
      return;
    }
    const auto visit_one = [&](const Message& message) {
      if (is_removed(record.queue, message)) {
        decoded = absent;
      } else {
        visit(record.queue, message);
      }
      return Visit::stop;
    };
    visit_as_message(record, visit_one, decoded);
  });
  if (!found) return found.error().cause == Cause::not_found ? absent : found;
  return decoded;
}

bool MessageReader::is_removed(QueueKey queue, const Message& message) const {
  const auto state = log_.read();
  return state->queue_starts.size() > 0 &&
         (message.offset < state->queue_starts.get(queue).start || is_purged(*state, message));
}

bool MessageReader::was_removed(Position position) const {
  bool is_gone = false;
  std::ignore = storage_.read_at(position, [&](const Record& record) {
    if (topic_of(record.queue) == 0) return;
    const auto judge = [&](const Message& message) {
      is_gone = is_removed(record.queue, message);
      return Visit::stop;
    };
    Status decoded;
    visit_as_message(record, judge, decoded);
  });
  return is_gone;
}

Status MessageReader::find_stored(KeySearch search, MessageVisitor visit) const {
  const TimeRange wall{search.earliest, search.latest};
  const TimeRange range = log_range_of(*log_.read(), wall);
  search = {search.key_hash, range.earliest, range.latest, search.before};
  Status decoded;
  const Status found = storage_.find_by_key(search, [&](const Record& record) {
    const auto visit_if_within = [&](const Message& message) {
      const bool is_within =
          message.store_time >= wall.earliest && message.store_time <= wall.latest;
      return is_within && !is_removed(record.queue, message) ? visit(message) : Visit::proceed;
    };
    return visit_as_message(record, visit_if_within, decoded);
  });
  return found ? decoded : found;
}

Result<QueueOffset> MessageReader::offset_at(QueueKey queue, TimeMs time) const {
  const QueueBounds held = bounds(queue);
  const std::vector<TimeMs> times = log_times_of(*log_.read(), time, log_.clock().now_ms());
  QueueOffset offset = held.end;
  // If the wall clock showed this time more than once, the first is taken, so that no message is
  // skipped. But a moment before the queue's oldest message does not count.
  for (const TimeMs log_time : times) {
    const Result<QueueOffset> found = storage_.find_by_time(queue, log_time);
    if (!found) return found.error();
    offset = std::clamp(*found, held.start, held.end);
    if (offset > held.start || times.size() == 1) break;
    const Result<QueueOffset> next = storage_.find_by_time(queue, log_time + 1);
    if (!next) return next.error();
    if (*next > held.start) break;
  }
  return offset;
}

}  // namespace keel::broker
