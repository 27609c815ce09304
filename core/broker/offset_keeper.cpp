#include "broker/offset_keeper.hpp"

#include <unistd.h>

#include "broker/errors.hpp"

namespace keel::broker {
namespace {

std::uint64_t physical_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

}  // namespace

OffsetKeeper::OffsetKeeper(Ledger& ledger, const MessageReader& messages, Directory& directory)
    : ledger_(ledger),
      messages_(messages),
      directory_(directory),
      young_bytes_(physical_memory_bytes() / 100 * 40) {}

std::optional<QueueKey> OffsetKeeper::find_queue(QueueName queue) const {
  const auto state = ledger_.read();
  const Topic* topic = state->topics.find(queue.topic);
  if (topic == nullptr || queue.id < 0 || queue.id >= topic->widest) return std::nullopt;
  return queue_key(topic->id, queue.id);
}

QueueBounds OffsetKeeper::bounds(QueueName queue) const {
  const std::optional<QueueKey> key = find_queue(queue);
  return key ? messages_.bounds(*key) : QueueBounds{};
}

Result<QueueOffset> OffsetKeeper::offset_at(QueueName queue, TimeMs time) const {
  const std::optional<QueueKey> key = find_queue(queue);
  return key ? messages_.offset_at(*key, time) : 0;
}

Result<std::optional<TimeMs>> OffsetKeeper::oldest_time(QueueName queue) const {
  std::optional<TimeMs> time;
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key) return time;
  const auto read = messages_.read({.queue = *key, .from = messages_.bounds(*key).start},
                                   [&](const Message& message) {
                                     time = message.store_time;
                                     return Visit::stop;
                                   });
  if (!read) return read.error();
  return time;
}

std::optional<QueueOffset> OffsetKeeper::committed(std::string_view group, QueueName queue) const {
  const auto state = ledger_.read();
  const Group* known = state->groups.find(group);
  const Topic* topic = state->topics.find(queue.topic);
  if (known == nullptr || topic == nullptr) return std::nullopt;
  const QueueOffset* next =
      state->offsets.find(GroupQueue{known->id, queue_key(topic->id, queue.id)});
  return next == nullptr ? std::nullopt : std::optional{*next};
}

/// RocketMQ's rule: a new group reads a queue from its first message if that is recent enough to be
/// in memory, whatever start the client asked for. So a consumer misses nothing on a new topic.
bool OffsetKeeper::is_young(QueueKey queue) const {
  bool young = true;
  const auto read = messages_.read({.queue = queue, .from = 0}, [&](const Message& first) {
    young = messages_.bytes_since(first.position) <= young_bytes_;
    return Visit::stop;
  });
  return read.ok() && young;
}

std::optional<QueueOffset> OffsetKeeper::starting_point(std::string_view group, QueueName queue) {
  if (const std::optional<QueueOffset> next = committed(group, queue)) return next;
  const std::optional<QueueKey> key = find_queue(queue);
  return !key || is_young(*key) ? std::optional<QueueOffset>{0} : std::nullopt;
}

Status OffsetKeeper::commit(std::string_view group, QueueName queue, QueueOffset next) {
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key && !directory_.find_topic(queue.topic)) return no_such_topic(queue.topic);
  if (!key || next < 0) {
    return fail(Cause::invalid_argument,
                "cannot commit offset {} of queue {} of topic \"{}\". Use a queue that the topic "
                "has, and an offset of 0 or more.",
                next, queue.id, queue.topic);
  }
  const Result<Group> known = directory_.use_group(group);
  if (!known) return known.error();

  const GroupQueue row{known->id, *key};
  // Clients repeat their offset in every pull. That should neither wait for writers nor grow the
  // log.
  if (const auto state = ledger_.read(); const QueueOffset* stored = state->offsets.find(row)) {
    if (*stored == next) return {};
  }
  return ledger_.write([&](Writer& writer) {
    writer.put(writer.state().offsets, row, next);
    return Status{};
  });
}

}  // namespace keel::broker
