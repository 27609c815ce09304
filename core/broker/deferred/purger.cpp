#include "broker/deferred/purger.hpp"

#include <keel/names.hpp>

#include "broker/log/retention_changes.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {

Result<PurgeCounts> Purger::purge(const std::string& name) {
  if (is_hidden_topic(name)) {
    return fail(Cause::invalid_argument,
                "topic \"{:.200}\" is the broker's own, and cannot be purged", name);
  }
  PurgeCounts counts;
  std::vector<LongPolls::Subject> emptied;
  const Status purged = log_.write([&](Writer& writer) -> Status {
    const State& state = writer.state();
    Topic topic = state.topics.get(name);
    if (topic.id == 0) return no_such_topic(name);
    for (std::int32_t id = 0; id < topic.widest; ++id) {
      const QueueKey queue = queue_key(topic.id, id);
      const QueueOffset end = storage_.queue_bounds(queue, end_of_log).end;
      counts.messages += end - queue_start(storage_, state, queue);
      writer.put(state.queue_starts, queue, {end, end});
      emptied.push_back(queue);
    }
    emptied.push_back(whole_topic(topic.id));

    counts.timers = state.timers.index().rows_of(topic.id);
    counts.transactions = state.half_messages.index().rows_of(topic.id);
    topic.first_parked_id = writer.next_parked_id();
    topic.purged_at = writer.end();
    writer.put(state.topics, name, topic);
    note_early_removal(writer, topic.id);
    // The timers of other topics may be retries of its messages.
    if (state.timers.size() + state.half_messages.size() > 0) {
      writer.put(state.orphaning_topics, topic.id, {});
      writer.run_scheduler_by(0);
    }
    Status flushed = writer.flush();
    if (flushed) orphans_.hurry();
    return flushed;
  });
  if (!purged) return purged.error();
  long_polls_.changed(emptied);
  return counts;
}

}  // namespace keel::broker
