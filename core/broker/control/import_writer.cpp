#include "broker/control/import_writer.hpp"

#include "broker/log/leases.hpp"
#include "broker/state/due_times.hpp"
#include "broker/state/errors.hpp"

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
