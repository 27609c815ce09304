#include "broker/consume/offset_store.hpp"

#include "broker/state/errors.hpp"

namespace keel::broker {

OffsetStore::OffsetStore(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
                         const StartRule& start_rule)
    : log_(log), messages_(messages), catalog_(catalog), start_rule_(start_rule) {}

std::optional<QueueKey> OffsetStore::find_queue(QueueName queue) const {
  return log_.read()->find_queue(queue);
}

QueueBounds OffsetStore::bounds(QueueName queue) const {
  const std::optional<QueueKey> key = find_queue(queue);
  return key ? messages_.bounds(*key) : QueueBounds{};
}

Result<QueueOffset> OffsetStore::offset_at(QueueName queue, TimeMs time) const {
  const std::optional<QueueKey> key = find_queue(queue);
  return key ? messages_.offset_at(*key, time) : 0;
}

Result<std::optional<TimeMs>> OffsetStore::oldest_time(QueueName queue) const {
  std::optional<TimeMs> time;
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key) return time;
  const auto read = messages_.read({.queue = *key, .from = messages_.bounds(*key).start},
                                   [&](const Message& message) {
                                     time = message.store_time;
                                     return Visit::stop;
                                   });
  if (!read) return read.error();
  return time;
}

std::optional<QueueOffset> OffsetStore::committed(std::string_view group, QueueName queue) const {
  const auto state = log_.read();
  const Group* known = state->groups.find(group);
  const Topic* topic = state->topics.find(queue.topic);
  if (known == nullptr || topic == nullptr) return std::nullopt;
  const QueueOffset* next =
      state->offsets.find(GroupQueue{known->id, queue_key(topic->id, queue.id)});
  return next == nullptr ? std::nullopt : std::optional{*next};
}

std::optional<QueueOffset> OffsetStore::starting_point(std::string_view group, QueueName queue) {
  if (const std::optional<QueueOffset> next = committed(group, queue)) return next;
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key) return 0;

  const Group reader = log_.read()->groups.get(std::string{group});
  if (reader.config.start == GroupStart::last) {
    if (!start_rule_.pin_if_last(reader, queue.topic)) return messages_.bounds(*key).end;
    if (const std::optional<QueueOffset> next = committed(group, queue)) return next;
  }
  return start_rule_.choose(reader.config.start, *key);
}

Status OffsetStore::commit(std::string_view group, QueueName queue, QueueOffset next) {
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key && !catalog_.find_topic(queue.topic)) return no_such_topic(queue.topic);
  if (!key || next < 0) {
    return fail(Cause::invalid_argument,
                "cannot commit offset {} of queue {} of topic \"{}\". Use a queue that the topic "
                "has, and an offset of 0 or more.",
                next, queue.id, queue.topic);
  }
  const Result<Group> known = catalog_.use_group(group);
  if (!known) return known.error();

  const GroupQueue row{known->id, *key};
  // Clients repeat their offset in every pull. That should neither wait for writers nor grow the
  // log.
  if (const auto state = log_.read(); const QueueOffset* stored = state->offsets.find(row)) {
    if (*stored == next) return {};
  }
  return log_.write([&](Writer& writer) {
    if (!writer.state().has(row)) return Status{deleted_meanwhile()};
    const bool was_reset = writer.state().resets.find(row) != nullptr;
    if (!was_reset) writer.put(writer.state().offsets, row, next);
    return Status{};
  });
}

}  // namespace keel::broker
