#include "broker/consume/offset_store.hpp"

#include "broker/consume/redirects.hpp"
#include "broker/consume/running_consumers.hpp"
#include "broker/log/passages.hpp"
#include "broker/log/subscriptions.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {

namespace {

struct Commit {
  GroupQueue reader;
  QueueOffset next = 0;
  /// Otherwise an operator is moving a group that has stopped.
  bool is_from_consumer = true;
  std::optional<Traffic::LastPull> pull = {};
};

/// Records what the commit passes although no consumer was given it.
void stage_unread_range(Writer& writer, const Commit& commit) {
  const State& state = writer.state();
  const std::optional<QueueOffset> pulled = commit.pull ? commit.pull->furthest : std::nullopt;
  const QueueOffset given =
      std::max(state.next_offset(commit.reader).value_or(0), pulled.value_or(0));
  const OffsetHistory* history = state.histories.find(commit.reader);
  if (history == nullptr || commit.next <= given) return;
  OffsetHistory changed = *history;
  // A consumer may have had the messages from an earlier leader, or before a restart.
  const bool is_unknown = commit.is_from_consumer && !pulled;
  changed.assign(given, commit.next,
                 {is_unknown ? Passage::Reason::unrecorded : Passage::Reason::skipped});
  writer.put(state.histories, commit.reader, changed);
}

Status stage_commit(Writer& writer, const Commit& commit) {
  const State& state = writer.state();
  if (!state.has(commit.reader)) return deleted_meanwhile();
  if (const std::optional<Redirect> redirect = find_redirect(state, {commit.reader})) {
    if (is_stale(*redirect, commit.next, commit.pull ? commit.pull->next : 0)) {
      if (commit.is_from_consumer) return {};
      if (redirect->was_running && !redirect->is_followed) {
        return fail(Cause::too_late,
                    "offset {} may be from before the group was reset, or the queue lost messages "
                    "or was made again. The group goes on at {}. To move it, reset it.",
                    commit.next, redirect->target);
      }
      stage_redirect(writer, {commit.reader}, {});
    } else if (redirect->is_followed && commit.next > redirect->stale_end) {
      stage_redirect(writer, {commit.reader}, {});
    }
  }

  stage_unread_range(writer, commit);
  stage_subscription(writer, commit.reader);
  writer.put(state.offsets, commit.reader, commit.next);
  return {};
}

}  // namespace

OffsetStore::OffsetStore(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
                         const StartRule& start_rule, KnownReaders& known_readers,
                         const Members& members, const Traffic& traffic)
    : log_(log),
      messages_(messages),
      catalog_(catalog),
      start_rule_(start_rule),
      known_readers_(known_readers),
      members_(members),
      traffic_(traffic) {}

std::optional<QueueKey> OffsetStore::find_queue(QueueName queue) const {
  return log_.read()->find_queue(queue);
}

QueueBounds OffsetStore::bounds(QueueName queue) const {
  const std::optional<QueueKey> key = find_queue(queue);
  return key ? messages_.bounds(*key) : QueueBounds{};
}

Result<QueueOffset> OffsetStore::offset_at(QueueName queue, TimeMs time) const {
  const std::optional<QueueKey> key = find_queue(queue);
  return key ? messages_.offset_at(*key, time) : 0;
}

Result<std::optional<TimeMs>> OffsetStore::oldest_time(QueueName queue) const {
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

std::optional<QueueOffset> OffsetStore::committed(std::string_view group, QueueName queue) const {
  {
    const auto state = log_.read();
    const std::optional<GroupQueue> reader = state->find_reader(group, queue);
    if (!reader) return std::nullopt;
    if (const QueueOffset* next = state->offsets.find(*reader)) return *next;
    // A client that is told of no offset may choose the end, so these must count as having one.
    const bool is_all_new =
        state->is_added(*reader) || read_earlier_topic(*state, {queue.topic, group});
    if (!is_all_new || queue.topic.starts_with(retry_prefix)) return std::nullopt;
  }
  return bounds(queue).start;
}

std::optional<QueueOffset> OffsetStore::starting_point(std::string_view group, QueueName queue) {
  if (const std::optional<QueueOffset> next = committed(group, queue)) return next;
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key) return 0;
  const Group known = log_.read()->groups.get(std::string{group});
  const GroupQueue reader{known.id, *key};
  // Tools ask too, so a question makes a subscription only where it must fix the start.
  if (known.config.start == GroupStart::last &&
      start_rule_.begin({queue.topic, group}, GroupStart::last, reader)) {
    if (const std::optional<QueueOffset> next = committed(group, queue)) return next;
  }
  return start_rule_.choose(known.config.start, reader);
}

Result<GroupQueue> OffsetStore::check_commit(std::string_view group, QueueName queue,
                                             QueueOffset next) {
  const std::optional<QueueKey> key = find_queue(queue);
  if (!key && !catalog_.find_topic(queue.topic)) return no_such_topic(queue.topic);
  if (!key || next < 0 || next > max_offset) {
    return fail(Cause::invalid_argument,
                "cannot commit offset {} of queue {} of topic \"{}\". Use a queue that the topic "
                "has, and an offset from 0 to 2^62.",
                next, queue.id, queue.topic);
  }
  const Result<Group> known = catalog_.use_group(group);
  if (!known) return known.error();

  return GroupQueue{known->id, *key};
}

Status OffsetStore::commit(std::string_view group, QueueName queue, QueueOffset next,
                           Committer committer, const IpEndpoint& connection) {
  const Result<GroupQueue> reader = check_commit(group, queue, next);
  if (!reader) return reader.error();
  // Clients repeat their offset in every pull. That should neither wait for writers nor grow the
  // log.
  if (const auto state = log_.read(); const QueueOffset* stored = state->offsets.find(*reader)) {
    if (*stored == next) return {};
  }
  const std::optional<Traffic::LastPull> pull = traffic_.last_pull(*reader);
  const bool is_from_consumer =
      committer == Committer::consumer || has_running_consumer(members_, group, pull);
  const Commit commit{*reader, next, is_from_consumer, pull};
  Status entered = known_readers_.enter({queue.topic, group}, *reader,
                                        commit.is_from_consumer ? &connection : nullptr);
  if (!entered) return entered;
  return log_.write([&](Writer& writer) { return stage_commit(writer, commit); });
}

Status OffsetStore::import(std::string_view group, QueueName queue, QueueOffset next) {
  const Result<GroupQueue> reader = check_commit(group, queue, next);
  if (!reader) return reader.error();
  const Status stored = log_.write([&](Writer& writer) {
    writer.put(writer.state().offsets, *reader, next);
    return Status{};
  });
  return stored ? record_subscription(log_, *reader) : stored;
}

}  // namespace keel::broker
