#include "broker/consume/finder.hpp"

#include <algorithm>

#include "broker/consume/read_budget.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/message_keys.hpp"

namespace keel::broker {
namespace {

constexpr std::int32_t max_found_messages = 1'024;
constexpr std::size_t max_found_bytes = std::size_t{15} << 20;

bool has_key(const Message& message, const KeyQuery& query) {
  const MessageKeys keys = MessageKeys::of(message);
  return query.unique_key_only ? keys.unique_key == query.key : keys.has(query.key);
}

}  // namespace

Result<QueueStretch> Finder::read(QueueName queue, QueueOffset from, std::int32_t count) const {
  const std::optional<QueueKey> key = log_.read()->find_queue(queue);
  if (!key)
    return fail(Cause::no_such_topic, "there is no queue {} of topic \"{:.200}\" here.", queue.id,
                queue.topic);
  ReadBudget budget{.messages = std::clamp(count, 1, max_found_messages), .bytes = max_found_bytes};
  QueueStretch stretch;
  std::optional<QueueOffset> left_out;
  const auto take = [&](const Message& message) {
    budget.take(message) ? void(stretch.messages.emplace_back(message))
                         : void(left_out = message.offset);
    return left_out || budget.is_spent() ? Visit::stop : Visit::proceed;
  };
  // A read ends where an archived object does.
  for (stretch.next = std::max(from, messages_.bounds(*key).start);
       !left_out && !budget.is_spent();) {
    const Result<QueueOffset> next = messages_.read({.queue = *key, .from = stretch.next}, take);
    if (!next && stretch.messages.empty()) return next.error();
    if (!next || std::exchange(stretch.next, *next) == *next) break;
  }
  stretch.next = left_out.value_or(stretch.next);
  return stretch;
}

Status Finder::by_key(const KeyQuery& query, MessageSink sink) const {
  // An unknown topic has id 0, under which only parked messages are indexed.
  const TopicId topic = log_.read()->topics.get(std::string{query.topic}).id;
  ReadBudget budget{.messages = std::clamp(query.max_messages, 1, max_found_messages),
                    .bytes = max_found_bytes};
  // The index has the words of a key with spaces one by one.
  const std::string_view word =
      query.unique_key_only ? query.key : query.key.substr(0, query.key.find(' '));
  KeySearch search{key_hash(topic, word), query.earliest, query.latest};
  Position oldest = end_of_log;
  bool is_an_id = false;
  const auto take = [&](const Message& message) {
    oldest = message.position;
    if (topic == 0 || !has_key(message, query)) return Visit::proceed;
    is_an_id |= MessageKeys::of(message).unique_key == query.key;
    if (budget.take(message)) sink(message);
    return budget.is_spent() ? Visit::stop : Visit::proceed;
  };
  Status searched = messages_.find(search, take, Reach::log);
  // An id names one message, so finding a recent one does not depend on the archive.
  if (searched && !is_an_id && !budget.is_spent()) {
    search.before = oldest;
    searched = messages_.find(
        search,
        [&](const Message& m) {
          return take(m) == Visit::stop || is_an_id ? Visit::stop : Visit::proceed;
        },
        Reach::archive);
  }
  if (!searched || !budget.reply_is_empty) return searched;
  return fail(Cause::not_found,
              "topic \"{:.200}\" has no message with key \"{:.200}\" in that time", query.topic,
              query.key);
}

Status Finder::by_position(Position position, MessageSink sink) const {
  return messages_.read_at(position, [&](QueueKey, const Message& message) { sink(message); });
}

}  // namespace keel::broker
