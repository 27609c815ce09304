#include "broker/deferred/retries.hpp"

#include "broker/state/attempts.hpp"
#include "broker/state/edited_properties.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/broker_properties.hpp"

namespace keel::broker {
namespace {

constexpr std::int64_t first_retry_level = 3;

/// A redrive publishes to that topic, so a producer must not be the one to name it.
EditedProperties with_original_topic(const Message& message) {
  const bool is_copy = group_of_topic(message.topic).has_value();
  EditedProperties properties{message.properties, is_copy ? "" : property::retry_topic};
  properties.add(property::retry_topic, message.topic);
  return properties;
}

}  // namespace

Retries::Retries(BrokerLog& log, Commits& commits, const MessageReader& messages,
                 CatalogManager& catalog, Timers& timers, Host host)
    : log_(log),
      commits_(commits),
      messages_(messages),
      catalog_(catalog),
      timers_(timers),
      levels_(host),
      dead_letters_(host.counter("dead_letters", "Messages whose retries were used up.")) {}

void Retries::retry(const RetryRequest& request, std::function<void(Status)> done) {
  const Result<Commits::Point> stored = store(request);
  if (!stored) return done(stored.error());
  commits_.when_confirmed(*stored, std::move(done));
}

Result<Commits::Point> Retries::store(const RetryRequest& request) {
  if (const Status admission = commits_.admission(); !admission) return admission.error();
  const Result<Group> group = catalog_.use_group(request.group);
  if (!group) return group.error();
  if (Status ready = catalog_.provide_retry_topic(request.group, group->config); !ready) {
    return ready.error();
  }
  Commits::Point point;
  Status stored;
  const Status read =
      messages_.read_at(request.position, [&](QueueKey queue, const Message& found) {
        if (queue == parked_queue) {
          stored =
              fail(Cause::invalid_argument,
                   "the message at position {} has not been delivered, so it cannot be retried",
                   request.position);
          return;
        }
        if (!request.topic.empty() && found.topic != request.topic) {
          stored = fail(Cause::forbidden, "the message at position {} is not of topic \"{:.200}\"",
                        request.position, request.topic);
          return;
        }
        stored = log_.write([&](Writer& writer) {
          Status staged = stage(writer, request, group->config, found);
          if (staged) staged = writer.flush();
          point = {writer.epoch(), writer.end()};
          return staged;
        });
      });
  if (!read || !stored) return read ? stored.error() : read.error();
  return point;
}

Status Retries::stage(Writer& writer, const RetryRequest& request, const GroupConfig& group,
                      Message message) {
  const std::int32_t retries = message.reconsume_times;
  EditedProperties properties = with_original_topic(message);
  properties.add("ORIGIN_MESSAGE_ID", request.origin_id);
  message.properties = properties.text();
  message.reconsume_times = add_attempts(retries, 1);
  if (request.delay_level < 0 || group.retry_queues == 0 ||
      retries >= request.max_retries.value_or(group.max_retries)) {
    return dead_letter(writer, request.group, message);
  }

  const std::string topic = retry_topic(request.group);
  message.topic = topic;
  message.queue_id = static_cast<std::int32_t>(message.offset % group.retry_queues);
  const std::int64_t level =
      request.delay_level > 0 ? request.delay_level : first_retry_level + retries;
  const Result<DueKey> timer = timers_.start(writer, message, AppendBuffer::Body::copied,
                                             writer.now() + levels_.delay_ms(level));
  return timer ? Status{} : timer.error();
}

Status Retries::dead_letter(Writer& writer, std::string_view group, Message message) {
  const std::string topic = dead_letter_topic(group);
  if (const Result<Topic> provided = catalog_.provide_topic(writer, topic, 1); !provided) {
    return provided.error();
  }
  const EditedProperties properties = with_original_topic(message);
  message.properties = properties.text();
  message.topic = topic;
  Status delivered = deliver_copy(writer, message);
  if (delivered) writer.count(dead_letters_);
  return delivered;
}

}  // namespace keel::broker
