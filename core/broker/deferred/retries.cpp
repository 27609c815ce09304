#include "broker/deferred/retries.hpp"

#include "broker/log/subscriptions.hpp"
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

/// Zero if that topic is gone.
TopicId original_topic(const State& state, const EncodedMessage& copy) {
  const Topic* topic = state.topics.find(find_property(copy.properties(), property::retry_topic));
  return topic == nullptr ? 0 : topic->id;
}

}  // namespace

Retries::Retries(BrokerLog& log, Commits& commits, const MessageReader& messages,
                 CatalogManager& catalog, Timers& timers, Traffic& traffic, Host host)
    : log_(log),
      commits_(commits),
      messages_(messages),
      catalog_(catalog),
      timers_(timers),
      traffic_(traffic),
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
  Result<Copy> copy = read_copy(request, group->config);
  // A client whose request fails sends the retry itself, which would bring a purged message back.
  if (!copy && !was_removed(request.position)) return copy.error();

  Commits::Point point;
  const Status stored = log_.write([&](Writer& writer) {
    Status staged;
    point = {writer.epoch(), writer.end()};
    if (!copy) return staged;
    if (copy->delay_ms) {
      const auto timer = timers_.start(writer, copy->message, writer.now() + *copy->delay_ms);
      if (!timer) staged = timer.error();
      stage_retry_subscription(writer, copy->message.topic());
    } else {
      staged = stage_dead_letter(writer, copy->message);
    }
    if (staged) staged = writer.flush();
    point = {writer.epoch(), writer.end()};
    return staged;
  });
  if (!stored) return stored.error();
  if (copy) count(group->id, *copy);
  return point;
}

void Retries::count(GroupId group, const Copy& copy) {
  const TopicId topic = original_topic(*log_.read(), copy.message);
  traffic_.add_sent_back(group, topic, {1, copy.body_bytes});
  if (!copy.delay_ms) return;
  const TopicId retry_topic = log_.read()->topics.get(std::string{copy.message.topic()}).id;
  traffic_.events.add({Event::timer_started, retry_topic},
                      static_cast<double>(*copy.delay_ms) / 1'000);
}

Result<Retries::Copy> Retries::read_copy(const RetryRequest& request,
                                         const GroupConfig& group) const {
  Result<Copy> copy = Copy{};
  const Status read =
      messages_.read_at(request.position, [&](QueueKey queue, const Message& found) {
        if (queue == parked_queue) {
          copy = fail(Cause::invalid_argument,
                      "the message at position {} has not been delivered, so it cannot be retried",
                      request.position);
        } else if (!request.topic.empty() && found.topic != request.topic) {
          copy = fail(Cause::forbidden, "the message at position {} is not of topic \"{:.200}\"",
                      request.position, request.topic);
        } else {
          copy = make_copy(request, group, found);
          copy->body_bytes = found.body.size();
        }
      });
  if (!read) return read.error();
  return copy;
}

Retries::Copy Retries::make_copy(const RetryRequest& request, const GroupConfig& group,
                                 Message message) const {
  const std::int32_t retries = message.reconsume_times;
  EditedProperties properties = with_original_topic(message);
  properties.add("ORIGIN_MESSAGE_ID", request.origin_id);
  message.properties = properties.text();
  message.reconsume_times = add_attempts(retries, 1);
  if (request.delay_level < 0 || group.retry_queues == 0 ||
      retries >= request.max_retries.value_or(group.max_retries)) {
    return {encode_dead_letter(request.group, message)};
  }

  const std::string topic = retry_topic(request.group);
  message.topic = topic;
  message.queue_id = static_cast<std::int32_t>(message.offset % group.retry_queues);
  const std::int64_t level =
      request.delay_level > 0 ? request.delay_level : first_retry_level + retries;
  return {ParkedMessages::encode(message), levels_.delay_ms(level)};
}

EncodedMessage Retries::encode_dead_letter(std::string_view group, Message message) {
  const std::string topic = dead_letter_topic(group);
  const EditedProperties properties = with_original_topic(message);
  message.properties = properties.text();
  message.topic = topic;
  return EncodedMessage{message};
}

Status Retries::stage_dead_letter(Writer& writer, EncodedMessage& dead_letter) {
  Status staged = catalog_.provide_topic(writer, dead_letter.topic());
  if (staged) staged = deliver_copy(writer, dead_letter);
  if (!staged) return staged;
  const std::string group{dead_letter.topic().substr(dead_letter_prefix.size())};
  const TrafficEvents::Key key{Event::dead_lettered, original_topic(writer.state(), dead_letter),
                               writer.state().groups.get(group).id};
  writer.after_flush([this, key] {
    dead_letters_.add();
    traffic_.events.add(key);
  });
  return {};
}

}  // namespace keel::broker
