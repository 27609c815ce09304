#include "broker/log/message_reader.hpp"

#include <algorithm>
#include <set>

#include "broker/log/archived_queues.hpp"
#include "broker/log/wall_times.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/purges.hpp"
#include "broker/state/queue_keys.hpp"

namespace keel::broker {
namespace {

/// Passes the record on as a message, with the offset and position that the storage gave it.
[[gnu::flatten]] Visit visit_as_message(const Record& record, MessageVisitor visit,
                                        Status& decoded) {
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

Result<Position> MessageReader::position_of(QueueKey queue, QueueOffset offset) const {
  std::optional<Position> position;
  const Result<QueueOffset> next =
      queues_.read_sizes({.queue = queue, .from = offset, .max_scanned = 1}, 0,
                         [&](RecordSize record) { position = record.position; });
  if (!next) return next.error();
  if (!position) return fail(Cause::not_found, "no message has offset {}", offset);
  return *position;
}

bool MessageReader::is_in_memory(QueueKey queue, QueueOffset offset) const {
  const Result<QueueOffset> next = queues_.read_queue(
      {.queue = queue, .from = offset, .max_scanned = 1, .only_from_memory = true},
      [](const Record&) { return Visit::stop; });
  return next && *next > offset;
}

bool MessageReader::is_at_hand(QueueKey queue, QueueOffset offset) const {
  if (!queues_.is_in_archive(queue, offset) || is_in_memory(queue, offset)) return true;
  archive_->fetch_briefly(
      [this, queue, offset] { std::ignore = read_one(queue, offset, [](const Message&) {}); });
  return is_in_memory(queue, offset);
}

Status MessageReader::read_at(Position position,
                              FunctionRef<void(QueueKey, const Message&)> visit) const {
  const Error absent = fail(Cause::not_found,
                            "no message is at position {}. It may have expired or been purged, or "
                            "the id may be another broker's.",
                            position);
  if (position >= commits_.end()) return absent;
  Status decoded;
  const auto visit_record = [&](const Record& record) {
    if (topic_of(record.queue) == 0 && record.queue != parked_queue) {
      decoded = absent;
      return;
    }
    const auto visit_one = [&](const Message& message) {
      if (is_removed(record, message)) {
        decoded = absent;
      } else {
        visit(record.queue, message);
      }
      return Visit::stop;
    };
    visit_as_message(record, visit_one, decoded);
  };
  Status found = storage_.read_at(position, visit_record);
  if (!found && found.error().cause == Cause::not_found && archive_ != nullptr &&
      position < storage_.bounds().start) {
    found = archive_->read_at(position, visit_record);
  }
  if (!found) return found.error().cause == Cause::not_found ? absent : found;
  return decoded;
}

bool MessageReader::is_removed(const Record& record, const Message& message) const {
  const QueueKey queue = record.queue;
  {
    const auto state = log_.read();
    if (state->queue_starts.size() == 0) return false;
    if (message.offset < state->queue_starts.get(queue).start || is_purged(*state, message))
      return true;
  }
  // A delayed or half message goes with the copy that was delivered.
  return queue == parked_queue &&
         has_removed_copy(topic_id_of(message.topic),
                          find_property(message.properties, property::unique_key), record.position);
}

TopicId MessageReader::topic_id_of(std::string_view name) const {
  const auto state = log_.read();
  const Topic* topic = state->topics.find(name);
  return topic == nullptr ? 0 : topic->id;
}

bool MessageReader::has_removed_copy(TopicId topic, std::string_view id, Position position) const {
  bool has_one = false;
  if (topic == 0 ||
      log_.read()->queue_starts.between(queue_key(topic, 0), whole_topic(topic)).empty())
    return has_one;
  std::ignore = storage_.find_by_key({.key_hash = key_hash(topic, id)}, [&](const Record& record) {
    if (record.position <= position) return Visit::stop;
    std::string_view payload = record.payload;
    const Message message = next_record(payload).value_or(Message{});
    if (find_property(message.properties, property::unique_key) != id) return Visit::proceed;
    has_one = record.offset < log_.read()->queue_starts.get(record.queue).start;
    return Visit::stop;
  });
  return has_one;
}

bool MessageReader::was_removed(Position position) const {
  bool is_gone = false;
  std::ignore = storage_.read_at(position, [&](const Record& record) {
    if (topic_of(record.queue) == 0) return;
    const auto judge = [&](const Message& message) {
      is_gone = is_removed(record, message);
      return Visit::stop;
    };
    Status decoded;
    visit_as_message(record, judge, decoded);
  });
  return is_gone;
}

Status MessageReader::find_stored(KeySearch search, MessageVisitor visit, Reach reach) const {
  const TimeRange wall{search.earliest, search.latest};
  const TimeRange range = log_range_of(*log_.read(), wall);
  search = {search.key_hash, range.earliest, range.latest, search.before};
  Status decoded;
  Visit wish = Visit::proceed;
  KeySearch older = search;
  const auto visit_record = [&](const Record& record) {
    const auto visit_if_within = [&](const Message& message) {
      const bool is_within =
          message.store_time >= wall.earliest && message.store_time <= wall.latest;
      return is_within && !is_removed(record, message) ? visit(message) : Visit::proceed;
    };
    older.before = record.position;
    return wish = visit_as_message(record, visit_if_within, decoded);
  };
  Status found = reach == Reach::archive ? Status{} : storage_.find_by_key(search, visit_record);
  if (found && wish == Visit::proceed && reach != Reach::log && archive_ != nullptr) {
    // The log may still hold what has been archived.
    search = older;
    found = archive_->find_by_key(search, visit_record);
  }
  return found ? decoded : found;
}

Result<std::vector<TopicId>> MessageReader::topics_with_key(std::string_view key) const {
  std::set<TopicId> topics;
  const auto hashes = storage_.key_hashes_ending_in(crc32(key));
  if (hashes) {
    for (const std::uint64_t hash : *hashes) topics.insert(static_cast<TopicId>(hash >> 32));
    topics.erase(0);
    log_.for_each_row(&State::archived_topics, [&](const State&, TopicId id, const auto& /*row*/) {
      topics.insert(id);
      return Visit::proceed;
    });
  } else if (hashes.error().cause == Cause::unsupported) {
    log_.for_each_row(&State::topics, [&](const State&, const std::string&, const Topic& topic) {
      topics.insert(topic.id);
      return Visit::proceed;
    });
  } else {
    return hashes.error();
  }
  return std::vector<TopicId>{topics.begin(), topics.end()};
}

Result<QueueOffset> MessageReader::offset_at(QueueKey queue, TimeMs time) const {
  const QueueBounds held = bounds(queue);
  const std::vector<TimeMs> times = log_times_of(*log_.read(), time, log_.clock().now_ms());
  QueueOffset offset = held.end;
  // If the wall clock showed this time more than once, the first is taken, so that no message is
  // skipped. But a moment before the queue's oldest message does not count.
  for (const TimeMs log_time : times) {
    const Result<QueueOffset> found = queues_.find_by_time(queue, log_time);
    if (!found) return found.error();
    offset = std::clamp(*found, held.start, held.end);
    if (offset > held.start || times.size() == 1) break;
    const Result<QueueOffset> next = queues_.find_by_time(queue, log_time + 1);
    if (!next) return next.error();
    if (*next > held.start) break;
  }
  return offset;
}

}  // namespace keel::broker
