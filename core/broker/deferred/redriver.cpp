#include "broker/deferred/redriver.hpp"

#include <algorithm>
#include <array>
#include <keel/message_group.hpp>
#include <keel/names.hpp>
#include <keel/properties.hpp>
#include <set>

#include "broker/log/redriven.hpp"
#include "broker/log/subscriptions.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/broker_properties.hpp"
#include "common/lite_rules.hpp"
#include "common/text.hpp"

namespace keel::broker {
namespace {

constexpr std::size_t max_redriven_bytes_per_step = std::size_t{1} << 20;
/// Only a redrive that leaves a gap adds a range to those of its queue.
constexpr std::size_t max_redriven_ranges = 250'000;

/// Leaves out what the retries have added, since Java prefers that to the record's own count.
std::string without_retry_marks(std::string_view properties, bool keeps_origin) {
  constexpr std::array<std::string_view, 4> marks{"RECONSUME_TIME", "MAX_RECONSUME_TIMES", "POP_CK",
                                                  "1ST_POP_TIME"};
  std::string kept;
  while (const auto next = next_property(properties)) {
    const bool is_mark = std::ranges::count(marks, next->name) != 0 ||
                         (!keeps_origin && (next->name == property::retry_topic ||
                                            next->name == property::unverified));
    if (!is_mark) append_property(kept, next->name, next->value);
  }
  return kept;
}

}  // namespace

Redriver::Redriver(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
                   const Members& members, Host host)
    : log_(log),
      messages_(messages),
      catalog_(catalog),
      members_(members),
      redriven_(host.counter("dead_letters_redriven", "Dead letters that were delivered again.")) {}

Result<RedriveResult> Redriver::redrive(const RedriveRequest& request, TopicCheck may_send,
                                        Trust trust) {
  std::optional<GroupConfig> group = catalog_.find_group(request.group);
  const std::optional<GroupQueue> reader =
      log_.read()->find_reader(request.group, {dead_letter_topic(request.group), request.queue_id});
  if (!group || !reader) {
    return fail(Cause::not_found,
                "this broker has no group \"{:.200}\" with dead letters in queue {}. See `keel dlq "
                "list`.",
                request.group, request.queue_id);
  }
  const QueueBounds bounds = messages_.bounds(reader->queue);
  const QueueOffset end = std::min(request.end, bounds.end);
  const QueueOffset from =
      first_not_redriven(*log_.read(), *reader, std::clamp(request.from, bounds.start, bounds.end));
  if (from >= end) return RedriveResult{.next = request.end};

  std::vector<Copy> copies;
  std::size_t bytes = 0;
  const auto count = static_cast<std::size_t>(std::min<QueueOffset>(end - from, rows_per_step));
  const Result<QueueOffset> next = messages_.read(
      {.queue = reader->queue, .from = from, .max_scanned = count}, [&](const Message& message) {
        const std::string origin{find_property(message.properties, property::retry_topic)};
        bytes += copies.emplace_back(copy_of(message, origin, request)).message.size();
        return bytes < max_redriven_bytes_per_step ? Visit::proceed : Visit::stop;
      });
  if (!next) return next.error();

  if (request.to_topic) {
    for (Copy& copy : copies) {
      copy.allowed = may_send(copy.origin);
      if (copy.allowed && copy.is_unverified && trust == Trust::only_the_broker)
        copy.allowed = replace_by_original(copy, request);
    }
  } else {
    check_receivers(request.group, copies);
    group->retry_queues = std::max(group->retry_queues, 1);
    if (Status ready = catalog_.provide_retry_topic(request.group, *group); !ready) {
      return ready.error();
    }
  }

  RedriveResult result{.next = copies.empty() ? *next : copies.back().offset + 1};
  std::vector<QueueKey> popped;
  Position stored = 0;
  const Status written = log_.write_step([&](Writer& writer) {
    Status staged = stage(writer, *reader, copies, result);
    if (staged) staged = writer.flush();
    stored = writer.end();
    return staged;
  });
  if (!written) return written.error();

  // A pop waits for its own topic, and would not notice that the retry topic has grown.
  for (const Copy& copy : copies) {
    if (const auto queue = log_.read()->find_queue({copy.origin, 0})) popped.push_back(*queue);
  }
  if (!request.to_topic) log_.wake_when_committed(stored, std::move(popped));
  return result;
}

void Redriver::check_receivers(std::string_view group, std::vector<Copy>& copies) const {
  const GroupConfig config = catalog_.find_group(group).value_or(GroupConfig{});
  if (const std::string_view parent = lite_parent(config); !parent.empty()) {
    for (Copy& copy : copies) {
      if (copy.origin == parent && is_lite_topic_name(copy.message.lite_topic())) continue;
      copy.allowed = fail(
          Cause::forbidden,
          "group \"{}\" reads only the lite topics of \"{}\". Redrive the rest with --to-topic.",
          group, parent);
    }
    return;
  }
  if (!members_.subscribers(group, retry_topic(group)).empty()) return;
  const std::optional<ConsumerRole> role = members_.any_role(group);
  for (Copy& copy : copies) {
    if (role && role->style == ConsumerStyle::pull) {
      copy.allowed =
          fail(Cause::forbidden,
               "the members of group \"{0}\" do not read its retry topic. Subscribe them "
               "to %RETRY%{0}, or redrive with --to-topic.",
               group);
    } else if (copy.origin.empty()) {
      copy.allowed = Error{Cause::invalid_message,
                           "the dead letter does not say which topic it came from, and no member "
                           "reads the retry topic. Start a push consumer."};
    } else if (!catalog_.find_topic(copy.origin)) {
      // A pop takes only the retries of its own topic.
      copy.allowed = fail(Cause::no_such_topic,
                          "topic \"{:.200}\" does not exist, and no member reads the retry topic. "
                          "Create the topic, or start a push consumer.",
                          copy.origin);
    }
  }
}

Status Redriver::replace_by_original(Copy& copy, const RedriveRequest& request) const {
  const std::string id{find_property(copy.message.properties(), property::unique_key)};
  const TopicId topic = log_.read()->topics.get(copy.origin).id;
  if (topic == 0) return no_such_topic(copy.origin);
  Status searched = messages_.find_stored({.key_hash = key_hash(topic, id)}, [&](Message original) {
    if (original.topic != copy.origin ||
        find_property(original.properties, property::unique_key) != id)
      return Visit::proceed;
    original.offset = copy.offset;
    copy = copy_of(original, std::string{original.topic}, request);
    copy.is_unverified = false;
    return Visit::stop;
  });
  if (!searched || !copy.is_unverified) return searched;
  return fail(Cause::forbidden,
              "a client wrote this dead letter, and topic \"{}\" holds no message with its id. "
              "Redrive it without --to-topic.",
              copy.origin);
}

Redriver::Copy Redriver::copy_of(Message message, const std::string& origin,
                                 const RedriveRequest& request) {
  const bool is_unverified = !find_property(message.properties, property::unverified).empty();
  std::string message_group{find_property(message.properties, property::lite_topic)};
  if (message_group.empty())
    message_group = find_property(message.properties, property::message_group);
  const std::string topic = request.to_topic ? origin : retry_topic(request.group);
  const std::string properties = without_retry_marks(message.properties, !request.to_topic);
  // A longer name has no room in a record, and no topic has it.
  message.topic = topic.size() <= max_topic_bytes ? std::string_view{topic} : std::string_view{};
  message.properties = properties;
  message.reconsume_times = 0;
  return {message.offset, origin, message_group, EncodedMessage{message}, is_unverified};
}

Result<QueueKey> Redriver::choose_queue(const State& state, const Copy& copy) {
  if (!copy.allowed) return copy.allowed.error();
  const std::string_view name = copy.message.topic();
  const Topic* topic = state.topics.find(name);
  if (topic == nullptr) return no_such_topic(name);
  const std::int32_t queues = std::min(topic->config.write_queues, topic->config.read_queues);
  if (is_reserved_topic(name) || queues == 0 ||
      (topic->config.permissions & permission::write) == 0) {
    return fail(Cause::forbidden,
                "topic \"{}\" may not be written. Give it write permission and a write queue.",
                name);
  }
  const auto priority =
      parse_number<std::int32_t>(find_property(copy.message.properties(), property::priority));
  if (priority >= 0 && name == copy.origin)
    return queue_key(topic->id, std::min(priority.value_or(0), queues - 1));
  return queue_key(topic->id, copy.message_group.empty()
                                  ? static_cast<std::int32_t>(copy.offset % queues)
                                  : queue_of_message_group(copy.message_group, queues));
}

Status Redriver::stage(Writer& writer, GroupQueue reader, std::vector<Copy>& copies,
                       RedriveResult& result) {
  const State& state = writer.state();
  if (!state.has(reader)) return deleted_meanwhile();
  const QueueOffset start = messages_.bounds(reader.queue).start;
  std::vector<QueueOffset> offsets;
  std::set<QueueKey> retry_queues;
  for (Copy& copy : copies) {
    if (is_redriven(state, reader, copy.offset)) continue;
    const Result<QueueKey> queue = choose_queue(state, copy);
    if (!queue) {
      if (result.refused++ == 0) result.refusal = queue.error().message;
      continue;
    }
    if (copy.message.topic() != copy.origin) retry_queues.insert(*queue);
    writer.add_message(*queue, copy.message);
    writer.count(redriven_);
    offsets.push_back(copy.offset);
  }
  if (state.redriven.size() >= max_redriven_ranges && !offsets.empty() &&
      offsets.front() != first_not_redriven(state, reader, start)) {
    return fail(Cause::limit_reached,
                "the broker remembers {} separate redrives already. Redrive all of a group's dead "
                "letters, or delete its dead-letter topic.",
                max_redriven_ranges);
  }
  stage_redriven(writer, reader, offsets, start);

  for (const QueueKey queue : retry_queues) {
    stage_retry_offset(writer, {reader.group, queue}, messages_.bounds(queue).start);
  }
  result.redriven = std::ssize(offsets);
  return {};
}

std::vector<RedrivenRange> Redriver::redriven(std::string_view group, std::int32_t queue_id) const {
  std::vector<RedrivenRange> ranges;
  const std::optional<GroupQueue> reader =
      log_.read()->find_reader(group, {dead_letter_topic(group), queue_id});
  // It takes the lock for one range at a time, so a long list delays no writer.
  for (QueueOffset next = 0; reader;) {
    const auto state = log_.read();
    const QueueOffset end = first_not_redriven(*state, *reader, next);
    if (end > next) ranges.push_back({next, end});
    const auto later = state->redriven.between({*reader, end + 1}, {reader->next(), 0});
    if (later.empty()) break;
    next = later.begin()->first.offset;
  }
  return ranges;
}

}  // namespace keel::broker
