#include "broker/retention/archive_compactor.hpp"

#include <algorithm>

namespace keel::broker {
namespace {

constexpr TimeMs compaction_interval_ms = 600'000;
constexpr TimeMs full_compaction_interval_ms = 24 * 3'600'000;

/// Rewriting it would be wasted, since all of it goes soon.
bool is_about_to_expire(const ObjectRow& row, TimeMs now) {
  const TimeMs age = now - row.object.latest;
  return age + (full_compaction_interval_ms / 2) > row.key.period &&
         age - compaction_interval_ms < row.key.period;
}

}  // namespace

void ArchiveCompactor::start_pass_if_due(TimeMs now) {
  const bool is_new_leader = std::exchange(epoch_, context_.log.epoch()) != context_.log.epoch();
  if (!is_new_leader && (next_ || now - last_pass_ < compaction_interval_ms)) return;
  const std::int64_t removals = context_.log.read()->counters.get(StateCounter::archive_removals);
  covers_all_ = std::exchange(seen_removals_, removals) != removals || is_new_leader ||
                now - last_full_pass_ >= full_compaction_interval_ms;
  last_pass_ = now;
  if (covers_all_) last_full_pass_ = now;
  next_.emplace();
}

Result<bool> ArchiveCompactor::step(TimeMs now) {
  start_pass_if_due(now);
  if (!next_) return false;
  ObjectRow row;
  {
    const auto state = context_.log.read();
    const auto found = state->archived_objects.from(*next_);
    if (found == state->archived_objects.end()) {
      next_.reset();
      return false;
    }
    row = {found->first, found->second};
  }
  const Result<Verdict> verdict = settle(row, now);
  if (!verdict) return verdict.error();
  const bool goes_on = covers_all_ || *verdict == Verdict::drop;
  next_ = {row.key.period, goes_on ? row.key.start + 1 : end_of_log};
  return true;
}

Result<ArchiveCompactor::Verdict> ArchiveCompactor::settle(const ObjectRow& row, TimeMs now) {
  ObjectReader reader{context_.source, row.object, Fetching::allowed};
  const Result<std::vector<QueuePart>> parts = reader.directory();
  if (!parts && parts.error().cause != Cause::damaged) return parts.error();
  Verdict verdict = Verdict::keep;
  if (parts) {
    verdict = judge(row, *parts, now);
  } else if (!may_be_needed(row, now)) {
    verdict = Verdict::drop;
  }

  Status done;
  if (verdict == Verdict::rewrite) done = rewrite(row, reader, *parts);
  if (verdict == Verdict::drop) {
    done = context_.write_in(
        epoch_, [&](Writer& writer) { writer.erase(writer.state().archived_objects, row.key); });
  }
  // A damaged object has been reported, and must not hold up the others.
  if (!done && done.error().cause != Cause::damaged) return done.error();
  return verdict;
}

QueueStart ArchiveCompactor::start_of(QueueKey queue) const {
  const auto state = context_.log.read();
  return is_archived(*state, topic_of(queue)) ? state->queue_starts.get(queue)
                                              : QueueStart{max_offset, max_offset};
}

ArchiveCompactor::Verdict ArchiveCompactor::judge(const ObjectRow& row,
                                                  std::span<const QueuePart> parts,
                                                  TimeMs now) const {
  bool has_kept = false;
  bool has_purged = false;
  bool has_expired = false;
  for (const QueuePart& part : parts) {
    if (part.count == 0) continue;
    const QueueStart start = start_of(part.queue);
    has_kept |= start.start < part.end();
    has_purged |= start.purged_to > part.first;
    has_expired |= start.start > part.first;
  }
  if (!has_kept) return Verdict::drop;
  return has_purged || (has_expired && covers_all_ && !is_about_to_expire(row, now))
             ? Verdict::rewrite
             : Verdict::keep;
}

bool ArchiveCompactor::may_be_needed(const ObjectRow& row, TimeMs now) const {
  // By then the queues' starts have long since passed what has expired.
  const TimeMs age = now - row.object.latest - compaction_interval_ms;
  bool is_needed = false;
  context_.log.for_each_row(
      &State::archived_topics, [&](const State& state, TopicId id, const ArchivedTopic&) {
        const std::optional<ObjectRow> own = first_object_from(state, id, row.key.start);
        const std::string* name = state.topics.index().find(id);
        if (!own || own->key != row.key || name == nullptr) return Visit::proceed;
        const Topic& topic = *state.topics.find(*name);
        is_needed = topic.purged_at < row.object.end &&
                    age < context_.rules.of(topic.config).time_ms.value_or(kept_forever);
        return is_needed ? Visit::stop : Visit::proceed;
      });
  return is_needed;
}

Status ArchiveCompactor::rewrite(const ObjectRow& row, ObjectReader& reader,
                                 std::span<const QueuePart> parts) {
  if (Status loaded = reader.load_whole(); !loaded) return loaded;
  ObjectWriter writer{context_.source.storage, context_.claim.new_name(row.key, row.object.end),
                      row.object.bytes};
  for (const QueuePart& part : parts) {
    const QueueOffset start = start_of(part.queue).start;
    if (start >= part.end()) continue;
    Status added = writer.add_queue(
        part.queue, {std::max(start, part.first), part.end()},
        [&](const QueueRead& read, RecordVisitor visit) { return reader.read(part, read, visit); });
    if (!added) return added;
  }
  if (!writer.has_messages()) return {};  // A later pass drops it.

  const Result<ArchivedObject> object = context_.upload(writer, row.object.end);
  Status safe = object ? context_.claim.check() : object.error();
  if (!safe) return safe;
  return context_.write_in(
      epoch_, [&](Writer& rows) { rows.put(rows.state().archived_objects, row.key, *object); });
}

}  // namespace keel::broker
