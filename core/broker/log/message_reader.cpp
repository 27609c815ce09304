#include "broker/log/message_reader.hpp"

#include <algorithm>

#include "broker/errors.hpp"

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
  message->position = record.position;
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

Result<QueueOffset> MessageReader::offset_at(QueueKey queue, TimeMs time) const {
  const Result<QueueOffset> found = storage_.find_by_time(queue, time);
  if (!found) return found.error();
  return std::min(*found, bounds(queue).end);
}

}  // namespace keel::broker
