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

/// A discard copies nothing, so one request takes several steps.
constexpr int max_discard_steps = 32;

/// Fails if the offsets, which are sorted, would add a range although there are too many already.
Status check_range_count(const State& state, GroupQueue reader,
                         std::span<const QueueOffset> offsets, QueueOffset start) {
  if (state.redriven.size() < max_redriven_ranges || offsets.empty() ||
      offsets.front() == first_not_redriven(state, reader, start)) {
    return {};
  }
  return fail(Cause::limit_reached,
              "the broker remembers {} separate redrives and discards already. Redrive or discard "
              "all of a group's dead letters, or delete its dead-letter topic.",
              max_redriven_ranges);
}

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
      redriven_(host.counter("dead_letters_redriven", "Dead letters that were delivered again.")),
      discarded_(host.counter("dead_letters_discarded", "Dead letters that were discarded.")) {}

Result<Redriver::Step> Redriver::next_step(const RedriveRequest& request, QueueOffset from) const {
  const std::optional<GroupQueue> reader =
      log_.read()->find_reader(request.group, {dead_letter_topic(request.group), request.queue_id});
  if (!reader) {
    return fail(Cause::not_found,
                "this broker has no group \"{:.200}\" with dead letters in queue {}. See `keel dlq "
                "list`.",
                request.group, request.queue_id);
  }
  if (request.chosen.size() > max_chosen_dead_letters ||
      std::ranges::adjacent_find(request.chosen, std::greater_equal{}, &ChosenDeadLetter::offset) !=
          request.chosen.end()) {
    return fail(Cause::invalid_argument, "choose at most {} dead letters, in the order of offsets.",
                max_chosen_dead_letters);
  }
  const QueueBounds bounds = messages_.bounds(reader->queue);
  const QueueOffset end = std::min(request.end, bounds.end);
  from = std::clamp(from, bounds.start, bounds.end);

  Step step{.reader = *reader, .next = request.end};
  for (const auto [offset, position] : request.chosen) {
    if (offset < from || offset >= end || is_redriven(*log_.read(), *reader, offset)) continue;
    const Result<Position> stored = messages_.position_of(reader->queue, offset);
    if (!stored && stored.error().cause != Cause::not_found) return stored.error();
    if (stored && *stored == position) step.offsets.push_back(offset);
  }
  if (!request.chosen.empty()) return step;

  const auto state = log_.read();
  for (from = first_not_redriven(*state, *reader, from);
       from < end && step.offsets.size() < rows_per_step;
       from = first_not_redriven(*state, *reader, from + 1)) {
    step.offsets.push_back(from);
  }
  if (from < end) step.next = from;
  return step;
}

Result<std::vector<Redriver::Copy>> Redriver::read_copies(const RedriveRequest& request,
                                                          Step& step) const {
  std::vector<Copy> copies;
  std::size_t bytes = 0;
  for (const QueueOffset offset : step.offsets) {
    if (bytes >= max_redriven_bytes_per_step) {
      step.next = offset;
      break;
    }
    const Status read = messages_.read_one(step.reader.queue, offset, [&](const Message& message) {
      const std::string origin{find_property(message.properties, property::retry_topic)};
      bytes += copies.emplace_back(copy_of(message, origin, request)).message.size();
    });
    // Retention or a repair may have taken it.
    if (!read && read.error().cause != Cause::not_found) return read.error();
  }
  return copies;
}

Result<RedriveResult> Redriver::redrive(const RedriveRequest& request, TopicCheck may_send,
                                        Trust trust) {
  Result<Step> step = next_step(request, request.from);
  if (!step) return step.error();
  Result<std::vector<Copy>> read = read_copies(request, *step);
  if (!read) return read.error();
  std::vector<Copy>& copies = *read;
  if (copies.empty()) return RedriveResult{.next = step->next};

  if (request.to_topic) {
    for (Copy& copy : copies) {
      copy.allowed = may_send(copy.origin);
      if (copy.allowed && copy.is_unverified && trust == Trust::only_the_broker)
        copy.allowed = replace_by_original(copy, request);
    }
  } else {
    check_receivers(request.group, copies);
    std::optional<GroupConfig> group = catalog_.find_group(request.group);
    if (!group) return deleted_meanwhile();
    group->retry_queues = std::max(group->retry_queues, 1);
    if (Status ready = catalog_.provide_retry_topic(request.group, *group); !ready) {
      return ready.error();
    }
  }

  RedriveResult result{.next = step->next};
  std::vector<QueueKey> popped;
  Position stored = 0;
  const Status written = log_.write_step([&](Writer& writer) {
    Status staged = stage(writer, step->reader, copies, result);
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

Result<DiscardResult> Redriver::discard(const RedriveRequest& request) {
  DiscardResult result{.next = request.from};
  for (int left = max_discard_steps; left > 0 && result.next < request.end; --left) {
    Result<Step> step = next_step(request, result.next);
    if (!step) return step.error();
    const Result<std::int64_t> discarded = write_discarded(*step);
    if (!discarded) return discarded.error();
    result = {step->next, result.discarded + *discarded};
  }
  return result;
}

Result<std::int64_t> Redriver::write_discarded(Step& step) {
  if (step.offsets.empty()) return 0;
  const Status written = log_.write_step([&](Writer& writer) -> Status {
    const State& state = writer.state();
    if (!state.has(step.reader)) return deleted_meanwhile();
    std::erase_if(step.offsets,
                  [&](QueueOffset offset) { return is_redriven(state, step.reader, offset); });
    const QueueOffset start = messages_.bounds(step.reader.queue).start;
    if (Status room = check_range_count(state, step.reader, step.offsets, start); !room)
      return room;
    if (state.discarded.size() >= max_redriven_ranges) {
      return fail(Cause::limit_reached,
                  "the broker remembers {} separate discards already. Delete the dead-letter topic "
                  "of a group that has many.",
                  max_redriven_ranges);
    }
    stage_discarded(writer, step.reader, step.offsets, start);
    return {};
  });
  if (!written) return written.error();
  discarded_.add(step.offsets.size());
  return std::ssize(step.offsets);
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
  if (Status room = check_range_count(state, reader, offsets, start); !room) return room;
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
