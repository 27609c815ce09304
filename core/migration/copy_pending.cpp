// Delayed, half, retried and unacknowledged messages.

#include "broker/control/import_writer.hpp"
#include "broker/state/attempts.hpp"
#include "common/broker_properties.hpp"
#include "common/text.hpp"
#include "migration/job.hpp"

namespace keel::migration {
namespace {

/// The message as it is to be delivered. `properties` holds its properties.
Message unparked(Message message, std::string& properties) {
  properties.clear();
  for (std::string_view rest = message.properties; const auto next = next_property(rest);) {
    const auto& [name, value] = *next;
    if (name == property::real_topic) message.topic = value;
    if (name == property::real_queue)
      message.queue_id = std::max(parse_number<std::int32_t>(value).value_or(0), 0);
    const bool was_for_parking = name.starts_with("REAL_") || name == property::transaction_checks;
    if (!was_for_parking) append_property(properties, name, value);
  }
  message.properties = properties;
  return message;
}

/// RocketMQ copies a popped message to "%RETRY%group_topic" for its next delivery, where Keel
/// leases the original again. Empty if this is no such topic.
std::string_view retried_topic(std::string_view name, std::string_view group) {
  const std::string own = retry_topic(group);
  const bool is_one = name.starts_with(own + "_") || name.starts_with(own + "+");
  return is_one ? name.substr(own.size() + 1) : std::string_view{};
}

Status lease(Job& job, std::string_view group, QueueName queue, QueueOffset offset,
             TimeMs visible_at, bool was_popped) {
  const std::string_view original = retried_topic(queue.topic, group);
  if (original.empty()) return job.import_writer.add_lease(group, queue, offset, 1, visible_at);
  std::string id;
  std::int32_t deliveries = was_popped ? 1 : 0;
  Status read = job.import_writer.read(queue, offset, [&](const Message& retried) {
    id = find_property(retried.properties, property::unique_key);
    deliveries = broker::add_attempts(retried.reconsume_times, deliveries);
  });
  return read
             ? job.import_writer.add_lease(group, original, id, std::max(deliveries, 1), visible_at)
             : read;
}

}  // namespace

void copy_parked(Job& job, const Pending& pending) {
  const Error deleted{Cause::no_such_topic, "their topic was deleted"};
  std::string properties;
  for (const auto& [key, timer] : pending.timers) {
    const Message message = unparked(timer.parked, properties);
    job.count(job.topics.contains(message.topic) ? job.import_writer.add_timer(message, timer.due)
                                                 : deleted,
              "delayed messages and retries");
  }
  for (const auto& [key, half] : pending.halves) {
    const Message message = unparked(half, properties);
    job.count(job.topics.contains(message.topic) ? job.import_writer.add_half(message) : deleted,
              "half messages");
  }
}

void copy_unacknowledged(Job& job, const Pending& pending) {
  const std::string what = "unacknowledged POP messages";
  for (const auto& [delivery, visible_at] : pending.unacknowledged) {
    const auto& [group, topic, queue_id, offset, popped] = delivery;
    job.count(lease(job, group, {topic, queue_id}, offset, visible_at, /*was_popped=*/true), what);
  }
  for (const auto& [key, queues] : job.offsets) {
    std::string_view group = key;
    const std::string_view topic = take_until(group, '@');
    if (retried_topic(topic, group).empty()) continue;
    for (const auto& [id, next] : queues) {
      for (QueueOffset offset = bounded(next); offset < job.source.queue_end({topic, id});
           ++offset) {
        job.count(lease(job, group, {topic, id}, offset, 0, /*was_popped=*/false), what);
      }
    }
  }
}

}  // namespace keel::migration
