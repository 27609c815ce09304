#include "broker/deferred/parked_messages.hpp"

#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

std::int64_t pending_bytes(const Message& message) {
  constexpr std::size_t overhead = 256;  // The record's fixed fields, its frame and its row.
  return static_cast<std::int64_t>(overhead + message.body.size() + message.properties.size());
}

}  // namespace

ParkedMessages::ParkedMessages(const MessageReader& messages, Host host)
    : messages_(messages), max_pending_bytes_(host.number("max_pending_size")) {}

Result<ParkedId> ParkedMessages::park(Writer& writer, const Message& message,
                                      AppendBuffer::Body body) const {
  if (writer.add_to(StateCounter::pending_bytes, pending_bytes(message)) > max_pending_bytes_) {
    release(writer, message);
    return fail(Cause::limit_reached,
                "delayed, half and retried messages would take more than {} bytes. Wait until some "
                "are delivered, or raise max_pending_size under [broker].",
                max_pending_bytes_);
  }
  return writer.add_parked(message, body);
}

void ParkedMessages::release(Writer& writer, const Message& parked) {
  writer.add_to(StateCounter::pending_bytes, -pending_bytes(parked));
}

Status deliver_copy(Writer& writer, Message message) {
  const Topic* topic = writer.state().topics.find(message.topic);
  if (topic == nullptr) return no_such_topic(message.topic);
  message.queue_id %= std::max(1, topic->config.read_queues);
  writer.add_message(queue_key(topic->id, message.queue_id), message, AppendBuffer::Body::copied);
  return {};
}

}  // namespace keel::broker
