#include "broker/produce/send_preparer.hpp"

#include "broker/deferred/retries.hpp"
#include "broker/groups/queue_locks.hpp"
#include "broker/state/edited_properties.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/broker_properties.hpp"

namespace keel::broker {

SendPreparer::SendPreparer(const BrokerLog& log, std::string_view cluster, Host host)
    : log_(log),
      levels_(host),
      max_body_bytes_(static_cast<std::size_t>(host.number("max_message_size"))),
      stamper_(cluster) {}

Status SendPreparer::prepare(std::span<const Outgoing> batch, TimeMs now,
                             std::span<PreparedMessage> out) {
  if (Status fits = check_sizes(batch); !fits) return fits;
  const std::string_view topic = batch.front().message.topic;
  // A record has no room for such a name.
  if (topic.size() > max_topic_bytes) return check_topic_name(topic);

  for (std::size_t i = 0; i < batch.size(); ++i) {
    if (Status prepared = prepare_one(batch[i], topic, now, out[i]); !prepared) return prepared;
    if (batch.size() > 1 && (out[i].mode.due || out[i].mode.type == MessageType::transaction ||
                             topic.starts_with(retry_prefix))) {
      return Error{Cause::invalid_message,
                   "a batch cannot hold delayed, half or retried messages. Send them one by one."};
    }
  }
  return {};
}

Status SendPreparer::prepare_one(const Outgoing& outgoing, std::string_view topic, TimeMs now,
                                 PreparedMessage& out) {
  thread_local std::string stamped;
  SystemProperties properties = SystemProperties::of(outgoing.message.properties);
  stamper_.stamp(outgoing.message.properties, properties, stamped);
  Message message = outgoing.message;
  message.topic = topic;
  message.properties = stamped;
  std::optional<EditedProperties> marked;
  if (group_of_topic(topic))
    message.properties = marked.emplace(stamped).add(property::unverified, "true").text();
  message.position = 0;
  message.system_flags &= ~system_flag::transaction_mask;
  out.message_group = properties.message_group;
  out.lite_topic = properties.keys.lite_topic;

  // A consumer sends to its own retry topic when sending back has failed, and an orderly one when
  // it gives a message up. Only the delay level is then about this send.
  const bool is_retry = topic.starts_with(retry_prefix);
  out.is_dead_letter = is_retry && has_no_retries_left(outgoing, now);
  if (out.is_dead_letter) {
    message.queue_id = 0;
    out.encoded = Retries::encode_dead_letter(topic.substr(retry_prefix.size()), message);
    out.mode = {};
    return {};
  }
  const Result<DeliveryMode> mode =
      is_retry
          ? read_delivery_mode({.delay_level = properties.delay_level}, levels_, now, log_.clock())
          : read_delivery_mode(properties, levels_, now, log_.clock());
  if (!mode) return mode.error();

  out.mode = *mode;
  if (mode->type == MessageType::transaction)
    message.system_flags |= system_flag::transaction_prepared;
  if (mode->due) out.unique_key = properties.keys.unique_key;
  // As in RocketMQ, a priority that has no effect is not delivered.
  std::optional<EditedProperties> edited;
  if (!properties.priority.empty() && mode->type != MessageType::priority && !is_retry) {
    message.properties = edited.emplace(message.properties, property::priority).text();
  }
  out.encoded.assign(message, properties.keys);
  return {};
}

bool SendPreparer::has_no_retries_left(const Outgoing& outgoing, TimeMs now) const {
  const Message& message = outgoing.message;
  const auto state = log_.read();
  const Group* group = state->groups.find(message.topic.substr(retry_prefix.size()));
  if (group == nullptr) return false;
  const std::int32_t limit = outgoing.max_retries.value_or(group->config.max_retries);
  if (message.reconsume_times > limit) return true;

  // An orderly consumer sends here only what it has given up, and its own lock shows that it is
  // one. A sender that has not named itself is taken for one only if it has reached the limit.
  const std::string_view sender =
      outgoing.caller == nullptr ? std::string_view{} : outgoing.caller->client_id;
  if (sender.empty() && message.reconsume_times < limit) return false;
  const auto locks = state->locks.between({group->id, 0}, {group->id + 1, 0});
  return std::any_of(locks.begin(), locks.end(), [&](const auto& row) {
    return (sender.empty() || row.second.client_id == sender) &&
           QueueLocks::is_held(*state, row.second, now);
  });
}

Status SendPreparer::check_sizes(std::span<const Outgoing> batch) const {
  if (batch.size() > max_batch_messages) {
    return fail(Cause::invalid_message, "the batch has more than {} messages. Split it.",
                max_batch_messages);
  }
  const std::size_t max_properties = batch.front().message.topic.starts_with(retry_prefix)
                                         ? max_resent_properties_bytes
                                         : max_sent_properties_bytes;
  std::size_t bytes = 0;
  for (const Outgoing& outgoing : batch) {
    const std::size_t properties = outgoing.message.properties.size();
    bytes += outgoing.message.body.size() + (batch.size() > 1 ? properties : 0);
    if (properties > max_properties) {
      return fail(Cause::invalid_message,
                  "the message has {} bytes of properties. Keep to {}, and move the rest into the "
                  "body.",
                  properties, max_properties);
    }
  }
  if (bytes > max_body_bytes_) {
    return fail(Cause::invalid_message,
                "the {} has {} bytes, and the limit is {}. Send less, or raise max_message_size "
                "under [broker].",
                batch.size() == 1 ? "message" : "batch", bytes, max_body_bytes_);
  }
  return {};
}

}  // namespace keel::broker
