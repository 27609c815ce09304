#include "broker/control/import_writer.hpp"

#include "broker/log/leases.hpp"
#include "broker/log/subscriptions.hpp"
#include "broker/log/unfinished.hpp"
#include "broker/retention/retention.hpp"
#include "broker/state/due_times.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/lite_index.hpp"

namespace keel::broker {

Status ImportWriter::start_queue(QueueName queue, QueueOffset start) {
  return log_.write([&](Writer& writer) -> Status {
    const std::optional<QueueKey> key = writer.state().find_queue(queue);
    if (!key) return no_such_topic(queue.topic);
    storage_.set_queue_start(*key, start);
    writer.put(writer.state().queue_ends, *key, start);
    return {};
  });
}

Status ImportWriter::start_lite_topic(std::string_view parent, std::string_view name,
                                      QueueOffset start) {
  return log_.write([&](Writer& writer) -> Status {
    const Topic* topic = writer.state().topics.find(parent);
    if (topic == nullptr) return no_such_topic(parent);
    if (find_lite_queue(writer.state(), topic->id, name)) return {};
    writer.put(writer.state().lite_places, {LiteIndexer::create(writer, topic->id, name), start},
               {});
    return {};
  });
}

Status ImportWriter::set_lite_offset(std::string_view group, std::string_view parent,
                                     std::string_view name, QueueOffset next) {
  return log_.write([&](Writer& writer) -> Status {
    const State& state = writer.state();
    const std::optional<GroupQueue> reader = state.find_reader(group, {parent, 0});
    if (!reader) return Error{Cause::not_found, "its group or its parent topic was deleted"};
    const std::optional<QueueKey> queue = find_lite_queue(state, topic_of(reader->queue), name);
    if (!queue) return Error{Cause::not_found, "its lite topic has no messages left"};
    stage_subscription(writer, *reader);
    writer.put(state.offsets, {reader->group, *queue}, next);
    return {};
  });
}

Status ImportWriter::check_retention() const {
  // The groups need some time to catch up once the broker has started.
  constexpr TimeMs day_ms = 86'400'000;
  const std::optional<RetentionLeeway> leeway = storage_.retention_leeway(longest_hold_ms);
  if (!leeway) return {};
  const TimeMs now = log_.clock().now_ms();
  TimeMs oldest = now;
  GroupQueue owner;
  for (ReaderWalk walk; !walk.is_finished();) {
    for (const GroupQueue reader : walk.step(log_)) {
      const QueueOffset start = messages_.bounds(reader.queue).start;
      const std::optional<QueueOffset> first = first_unfinished(*log_.read(), reader, start);
      if (!first) continue;
      std::ignore = messages_.read_one(reader.queue, *first, [&](const Message& message) {
        if (message.store_time < oldest)
          std::tie(oldest, owner) = std::pair{message.store_time, reader};
      });
    }
  }
  if (now - oldest < leeway->retention_ms + longest_hold_ms - day_ms) return {};
  const auto state = log_.read();
  return fail(
      Cause::invalid_argument,
      "group \"{}\" has not read a message of topic \"{}\" that is {} days old, and the default "
      "retention would delete it. Set retention under [storage.commitlog]: to \"{}d\" or more to "
      "keep it, or to less to let it go. Then delete the new store, and import again.",
      *state->groups.index().find(owner.group), *state->topics.index().find(topic_of(owner.queue)),
      (now - oldest) / day_ms, ((now - oldest) / day_ms) + 4);
}

Status ImportWriter::add_messages(std::span<const Message> messages) {
  std::vector<EncodedMessage> encoded(messages.begin(), messages.end());
  return log_.write([&](Writer& writer) -> Status {
    for (EncodedMessage& message : encoded) {
      const auto key = writer.state().find_queue({message.topic(), message.queue_id()});
      if (!key) return no_such_topic(message.topic());
      writer.add_message(*key, message);
    }
    if (Status flushed = writer.flush(); !flushed) return flushed;
    for (std::size_t i = 0; i < messages.size(); ++i) {
      if (writer.placements()[i].offset == messages[i].offset) continue;
      return fail(Cause::damaged, "queue {} of topic \"{}\" jumps from offset {} to {}",
                  messages[i].queue_id, messages[i].topic, writer.placements()[i].offset - 1,
                  messages[i].offset);
    }
    return {};
  });
}

Status ImportWriter::add_timer(const Message& message, TimeMs due) {
  EncodedMessage encoded = ParkedMessages::encode(message);
  return log_.write([&](Writer& writer) {
    const Result<DueKey> timer = timers_.start(writer, encoded, due_at_instant(due));
    return timer ? Status{} : timer.error();
  });
}

Status ImportWriter::add_half(Message message) {
  message.system_flags &= ~system_flag::transaction_mask;
  message.system_flags |= system_flag::transaction_prepared;
  EncodedMessage encoded = ParkedMessages::encode(message);
  return log_.write([&](Writer& writer) { return transactions_.prepare(writer, encoded, {}); });
}

Status ImportWriter::add_lease(std::string_view group, std::string_view topic, std::string_view id,
                               std::int32_t deliveries, TimeMs visible_at) {
  std::optional<std::pair<std::int32_t, QueueOffset>> place;
  const TopicId topic_id = log_.read()->topics.get(std::string{topic}).id;
  Status found =
      storage_.find_by_key({.key_hash = key_hash(topic_id, id)}, [&](const Record& record) {
        if (topic_id == 0 || topic_of(record.queue) != topic_id) return Visit::proceed;
        place = {queue_id_of(record.queue), record.offset};
        return Visit::stop;
      });
  if (!found) return found;
  if (!place) return Error{Cause::not_found, "it has expired"};
  return add_lease(group, {topic, place->first}, place->second, deliveries, visible_at);
}

Status ImportWriter::add_lease(std::string_view group, QueueName queue, QueueOffset offset,
                               std::int32_t deliveries, TimeMs visible_at) {
  if (Status held = read(queue, offset, [](const Message&) {}); !held) return held;
  return log_.write([&](Writer& writer) -> Status {
    const State& state = writer.state();
    const Group* known = state.groups.find(group);
    if (known == nullptr) return Error{Cause::not_found, "its group was deleted"};
    const LeasedMessage leased{{known->id, state.find_queue(queue).value()}, offset};
    LeaseEdits edits;
    edits.set(leased, {.visible_at = visible_at, .deliveries = deliveries});
    edits.stage(writer);
    return {};
  });
}

Status ImportWriter::read(QueueName queue, QueueOffset offset, MessageSink visit) const {
  const std::optional<QueueKey> key = log_.read()->find_queue(queue);
  if (!key) return Error{Cause::not_found, "its topic was deleted"};
  return messages_.read_one(*key, offset, visit);
}

}  // namespace keel::broker
