#include "broker/retention/archiver.hpp"

#include <algorithm>

#include "broker/log/retention_changes.hpp"

namespace keel::broker {
namespace {

/// The topic's spans, once it has this period from `next.start` on.
ArchivedTopic with_span(const State& state, TopicId topic, ObjectKey next) {
  std::vector<ObjectKey> spans = state.archived_topics.get(topic).spans;
  std::erase_if(spans, [&](ObjectKey span) { return span.start >= next.start; });
  if (spans.empty() || spans.back().period != next.period) spans.push_back(next);
  while (spans.size() > 1 &&
         state.archived_objects.between(spans[0], {spans[0].period, spans[1].start}).empty()) {
    spans.erase(spans.begin());
  }
  return {std::move(spans)};
}

}  // namespace

Result<bool> Archiver::step() {
  const Position archived_to = context_.log.read()->archive.get(State::only_row).archived_to;
  const Position start = std::max(archived_to, context_.source.storage.bounds().start);
  const Position latest_end = std::min(gate_.wanted(), commits_.end());
  if (start >= latest_end) return false;

  const Result<Stretch> stretch = plan(start, latest_end);
  if (!stretch) return stretch.error();
  // A stretch with nothing to keep needs no archive, so the log shrinks even while that is down.
  if (std::ranges::any_of(stretch->topics, &TopicPlan::bytes)) {
    if (Result<bool> claimed = context_.claim.claim(); !claimed || !*claimed) return claimed;
  }
  if (start > archived_to && context_.log.read()->archived_topics.size() > 0) {
    context_.host.error(fmt::format(
        "the log from position {} to {} was deleted here before it was archived. Its messages are "
        "lost, and readers pass them.",
        archived_to, start));
  }
  for (const TopicPlan& topic : stretch->topics) {
    if (Status enrolled = enrol(*stretch, topic); !enrolled) return enrolled.error();
  }
  const auto objects = upload(*stretch);
  // The next step leaves out a topic that has been deleted meanwhile.
  if (!objects && objects.error().cause == Cause::no_such_topic) return false;
  const Status committed = objects ? commit(*stretch, *objects) : objects.error();
  if (!committed) return committed.error();
  return true;
}

std::vector<Archiver::TopicPlan> Archiver::list_topics(Position start) const {
  std::vector<TopicPlan> topics;
  context_.log.for_each_row(
      &State::topics, [&](const State& state, const std::string&, const Topic& topic) {
        std::optional<TimeMs> stored;
        if (const ArchivedTopic* archived = state.archived_topics.find(topic.id))
          stored = archived->spans.back().period;
        const std::optional<TimeMs> own = context_.rules.of(topic.config).time_ms;
        if (own || stored) {
          topics.push_back({topic.id, own.value_or(stored.value_or(0)), stored, topic.purged_at,
                            std::vector<QueuePlan>(topic.widest)});
        }
        return Visit::proceed;
      });
  std::ranges::sort(topics, {}, &TopicPlan::id);

  for (TopicPlan& topic : topics) {
    for (std::int32_t id = 0; QueuePlan & plan : topic.queues) {
      const QueueKey queue = queue_key(topic.id, id++);
      const QueueOffset recorded = context_.log.read()->queue_starts.get(queue).start;
      const QueueOffset first =
          std::max(recorded, context_.source.storage.queue_bounds(queue, start).end);
      plan = {queue, topic.stored_period ? recorded : first, {first, first}};
    }
  }
  return topics;
}

Status Archiver::extend(TopicPlan& topic, Position end) const {
  for (QueuePlan& plan : topic.queues) {
    const Result<QueueOffset> next = context_.source.storage.read_sizes(
        {.queue = plan.queue, .from = plan.range.end, .before = end},
        [&](RecordSize record) { topic.bytes += record.bytes; });
    if (!next) return next.error();
    plan.range.end = *next;
  }
  return {};
}

Result<Archiver::Stretch> Archiver::plan(Position start, Position latest_end) const {
  Stretch stretch{context_.log.epoch(), start, start, list_topics(start)};
  // It grows until its objects are nearly full, however small a share of the log they take.
  const std::uint64_t limit = gate_.object_bytes();
  for (std::uint64_t bytes = 0; stretch.end < latest_end && bytes < limit / 4 * 3;) {
    stretch.end =
        stretch.topics.empty() ? latest_end : std::min(latest_end, stretch.end + (limit - bytes));
    bytes = 0;
    for (TopicPlan& topic : stretch.topics) {
      if (Status extended = extend(topic, stretch.end); !extended) return extended.error();
      bytes += topic.bytes;
    }
  }
  std::erase_if(stretch.topics,
                [](const TopicPlan& topic) { return !topic.stored_period && topic.bytes == 0; });
  return stretch;
}

/// From here on, the topic's queues no longer start where the log does.
Status Archiver::enrol(const Stretch& stretch, const TopicPlan& topic) const {
  if (topic.stored_period == topic.period) return {};
  return context_.write_in(stretch.epoch, [&](Writer& writer) {
    const State& state = writer.state();
    const std::string* name = state.topics.index().find(topic.id);
    if (name == nullptr) return;
    for (const QueuePlan& plan : topic.queues) {
      const QueueStart row = state.queue_starts.get(plan.queue);
      if (plan.start > row.start)
        writer.put(state.queue_starts, plan.queue, {plan.start, row.purged_to});
    }
    writer.put(state.archived_topics, topic.id,
               with_span(state, topic.id, {topic.period, stretch.start}));
    writer.add_to(StateCounter::retention_changes, 1);
    if (state.topics.find(*name)->purged_at != topic.purged_at)
      writer.add_to(StateCounter::archive_removals, 1);
  });
}

Status Archiver::add_topic(ObjectWriter& writer, const TopicPlan& topic) const {
  const auto read_log = [&](const QueueRead& read, RecordVisitor visit) {
    return context_.source.storage.read_queue(read, visit);
  };
  for (const QueuePlan& plan : topic.queues) {
    if (plan.start >= plan.range.end) continue;
    if (Status added = writer.add_queue(plan.queue, plan.range, read_log); !added) return added;
  }
  return {};
}

Result<std::map<ObjectKey, ArchivedObject>> Archiver::upload(const Stretch& stretch) const {
  std::map<TimeMs, std::uint64_t> bytes_by_period;
  for (const TopicPlan& topic : stretch.topics) {
    if (topic.bytes > 0) bytes_by_period[topic.period] += topic.bytes;
  }

  std::map<ObjectKey, ArchivedObject> objects;
  for (const auto& [period, bytes] : bytes_by_period) {
    const ObjectKey key{period, stretch.start};
    ObjectWriter writer{context_.source.storage, context_.claim.new_name(key, stretch.end), bytes};
    for (const TopicPlan& topic : stretch.topics) {
      if (topic.period != period) continue;
      if (Status added = add_topic(writer, topic); !added) return added.error();
    }
    if (!writer.has_messages()) continue;
    Result<ArchivedObject> object = context_.upload(writer, stretch.end);
    if (!object) return object.error();
    objects.emplace(key, std::move(*object));
  }
  return objects;
}

Result<bool> Archiver::is_complete(const Stretch& stretch) const {
  for (TopicPlan& topic : list_topics(stretch.start)) {
    const auto planned = std::ranges::lower_bound(stretch.topics, topic.id, {}, &TopicPlan::id);
    if (planned != stretch.topics.end() && planned->id == topic.id) {
      if (topic.stored_period != planned->period) return false;
      continue;
    }
    if (Status extended = extend(topic, stretch.end); !extended) return extended.error();
    if (topic.bytes > 0) return false;
  }
  return true;
}

Status Archiver::commit(const Stretch& stretch,
                        const std::map<ObjectKey, ArchivedObject>& objects) const {
  // A folder that has been unmounted still takes files.
  if (Status checked = objects.empty() ? Status{} : context_.claim.check(); !checked)
    return checked;

  for (bool is_done = false; !is_done;) {
    const std::int64_t changes = context_.log.read()->counters.get(StateCounter::retention_changes);
    const Result<bool> complete = is_complete(stretch);
    if (!complete) return complete.error();
    if (!*complete) return {};  // The next step starts again, and these objects are swept.

    Status written = context_.write_in(stretch.epoch, [&](Writer& writer) {
      const State& state = writer.state();
      is_done = state.counters.get(StateCounter::retention_changes) == changes;
      if (!is_done) return;
      for (const auto& [key, object] : objects) writer.put(state.archived_objects, key, object);
      ArchiveProgress progress = state.archive.get(State::only_row);
      progress.archived_to = stretch.end;
      writer.put(state.archive, State::only_row, progress);
      writer.run_scheduler_by(0);
    });
    if (!written) return written;
  }
  return {};
}

}  // namespace keel::broker
