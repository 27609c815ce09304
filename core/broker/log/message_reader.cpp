#include "broker/log/message_reader.hpp"

#include <algorithm>

#include "broker/state/errors.hpp"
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
  if (record.queue != parked_queue || message->position == 0) message->position = record.position;
  return visit(*message);
}

}  // namespace

Result<QueueOffset> MessageReader::read(QueueRead read, MessageVisitor visit) const {
  read.before = commits_.end();
  Status decoded;
  Result<QueueOffset> next = storage_.read_queue(
      read, [&](const Record& record) { return visit_as_message(record, visit, decoded); });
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
  const Result<QueueOffset> next = storage_.read_queue(
      {.queue = queue, .from = offset, .max_scanned = 1},
      [&](const Record& record) { return visit_as_message(record, visit_one, decoded); });
  if (!next) return next.error();
  if (decoded && !is_found) return fail(Cause::not_found, "no message has offset {}", offset);
  return decoded;
}

bool MessageReader::is_in_memory(QueueKey queue, QueueOffset offset) const {
  const Result<QueueOffset> next = storage_.read_queue(
      {.queue = queue, .from = offset, .max_scanned = 1, .only_from_memory = true},
      [](const Record&) { return Visit::stop; });
  return next && *next > offset;
}

Status MessageReader::read_at(Position position,
                              FunctionRef<void(QueueKey, const Message&)> visit) const {
  const Error absent = fail(Cause::not_found,
                            "no message is at position {}. It may have expired, or the id may be "
                            "another broker's.",
                            position);
  if (position >= commits_.end()) return absent;
  Status decoded;
  const Status found = storage_.read_at(position, [&](const Record& record) {
    if (topic_of(record.queue) == 0 && record.queue != parked_queue) {
      decoded = absent;
      return;
    }
    const auto visit_one = [&](const Message& message) {
      visit(record.queue, message);
      return Visit::stop;
    };
    visit_as_message(record, visit_one, decoded);
  });
  if (!found) return found.error().cause == Cause::not_found ? absent : found;
  return decoded;
}

Status MessageReader::find(KeySearch search, MessageVisitor visit) const {
  search.before = commits_.end();
  Status decoded;
  const Status found = storage_.find_by_key(
      search, [&](const Record& record) { return visit_as_message(record, visit, decoded); });
  return found ? decoded : found;
}

Result<QueueOffset> MessageReader::offset_at(QueueKey queue, TimeMs time) const {
  const Result<QueueOffset> found = storage_.find_by_time(queue, time);
  if (!found) return found.error();
  return std::min(*found, bounds(queue).end);
}

}  // namespace keel::broker
