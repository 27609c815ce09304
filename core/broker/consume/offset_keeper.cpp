#include "broker/consume/offset_keeper.hpp"

#include "broker/errors.hpp"

namespace keel::broker {

OffsetKeeper::OffsetKeeper(Ledger& ledger, const MessageReader& messages, Directory& directory,
                           const StartRule& start_rule)
    : ledger_(ledger), messages_(messages), directory_(directory), start_rule_(start_rule) {}

std::optional<QueueKey> OffsetKeeper::find_queue(QueueName queue) const {
  return ledger_.read()->find_queue(queue);
}

QueueBounds OffsetKeeper::bounds(QueueName queue) const {
  const std::optional<QueueKey> key = find_queue(queue);
  return key ? messages_.bounds(*key) : QueueBounds{};
}

Result<QueueOffset> OffsetKeeper::offset_at(QueueName queue, TimeMs time) const {
  const std::optional<QueueKey> key = find_queue(queue);
  return key ? messages_.offset_at(*key, time) : 0;
}

Result<std::optional<TimeMs>> OffsetKeeper::oldest_time(QueueName queue) const {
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

std::optional<QueueOffset> OffsetKeeper::committed(std::string_view group, QueueName queue) const {
  const auto state = ledger_.read();
  const Group* known = state->groups.find(group);
  const Topic* topic = state->topics.find(queue.topic);
  if (known == nullptr || topic == nullptr) return std::nullopt;
  const QueueOffset* next =
      state->offsets.find(GroupQueue{known->id, queue_key(topic->id, queue.id)});
  return next == nullptr ? std::nullopt : std::optional{*next};
}

std::optional<QueueOffset> OffsetKeeper::starting_point(std::string_view group, QueueName queue) {
  if (const std::optional<QueueOffset> next = committed(group, queue)) return next;
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key) return 0;

  const Group reader = ledger_.read()->groups.get(std::string{group});
  if (reader.config.start == GroupStart::last) {
    const Status pinned = ledger_.write(
        [&](Writer& writer) { return start_rule_.pin_if_last(writer, reader, queue.topic); });
    if (!pinned) return messages_.bounds(*key).end;
    if (const std::optional<QueueOffset> next = committed(group, queue)) return next;
  }
  return start_rule_.choose(reader.config.start, *key);
}

Status OffsetKeeper::commit(std::string_view group, QueueName queue, QueueOffset next) {
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key && !directory_.find_topic(queue.topic)) return no_such_topic(queue.topic);
  if (!key || next < 0) {
    return fail(Cause::invalid_argument,
                "cannot commit offset {} of queue {} of topic \"{}\". Use a queue that the topic "
                "has, and an offset of 0 or more.",
                next, queue.id, queue.topic);
  }
  const Result<Group> known = directory_.use_group(group);
  if (!known) return known.error();

  const GroupQueue row{known->id, *key};
  // Clients repeat their offset in every pull. That should neither wait for writers nor grow the
  // log.
  if (const auto state = ledger_.read(); const QueueOffset* stored = state->offsets.find(row)) {
    if (*stored == next) return {};
  }
  return ledger_.write([&](Writer& writer) {
    const bool was_reset = writer.state().resets.find(row) != nullptr;
    if (!was_reset) writer.put(writer.state().offsets, row, next);
    return Status{};
  });
}

}  // namespace keel::broker
