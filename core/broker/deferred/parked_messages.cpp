#include "broker/deferred/parked_messages.hpp"

#include <algorithm>

#include "broker/state/errors.hpp"

namespace keel::broker {

ParkedMessages::ParkedMessages(const BrokerLog& log, const MessageReader& messages, Host host)
    : log_(log), messages_(messages), max_pending_bytes_(host.number("max_pending_size")) {}

Result<ParkedMessages::Parked> ParkedMessages::park(Writer& writer, EncodedMessage& message) const {
  if (Status room = writer.check_memory("hold a delayed, half or retried message"); !room) {
    return room.error();
  }
  const std::int64_t quota = quota_of(message.content_bytes());
  if (writer.add_to(StateCounter::pending_bytes, quota) > max_pending_bytes_) {
    writer.add_to(StateCounter::pending_bytes, -quota);
    return fail(Cause::limit_reached,
                "delayed, half and retried messages would take more than {} bytes. Wait until some "
                "are delivered, or raise max_pending_size under [broker].",
                max_pending_bytes_);
  }
  const Topic* topic = writer.state().topics.find(message.topic());
  return Parked{writer.add_parked(message),
                {topic != nullptr ? topic->id : 0, static_cast<std::uint32_t>(quota)}};
}

Status deliver_copy(Writer& writer, EncodedMessage& message) {
  const Topic* topic = writer.state().topics.find(message.topic());
  if (topic == nullptr) return no_such_topic(message.topic());
  const std::int32_t id = message.queue_id() % topic->queues_to_choose();
  writer.add_message(queue_key(topic->id, id), message);
  return {};
}

}  // namespace keel::broker
