#include "broker/log/repair.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <keel/message.hpp>
#include <map>
#include <unordered_set>

#include "broker/log/half_messages.hpp"
#include "broker/log/leases.hpp"

namespace keel::broker {
namespace {

/// More topics or groups than the lost changes are likely to have made.
constexpr std::int64_t skipped_ids = 4'096;
/// A topic that has lost its row is noticed if one of its first queues has a message.
constexpr std::int32_t probed_queues = 16;

class StateRepair {
 public:
  StateRepair(Writer& writer, const Storage& storage, Host host)
      : writer_(writer), state_(writer.state()), storage_(storage), host_(host) {}

  void restore_topics() {
    const std::int64_t last_id = writer_.add_to(StateCounter::last_topic_id, skipped_ids);
    writer_.add_to(StateCounter::last_group_id, skipped_ids);

    std::unordered_set<TopicId> known;
    for (const auto& [name, topic] : state_.topics) known.insert(topic.id);
    for (TopicId id = 1; id <= last_id; ++id) {
      if (!known.contains(id) && queues_in_use(id, probed_queues) > 0) restore_topic(id);
    }
  }

  void repair_readers() {
    // A start past the queue's end would hide its next messages.
    for (const auto& [queue, row] : state_.queue_starts) {
      if (const QueueOffset end = end_of(queue); row.start > end)
        writer_.put(state_.queue_starts, queue, {end, std::min(row.purged_to, end)});
    }
    for (const auto& [reader, offset] : state_.offsets) {
      if (offset > end_of(reader.queue)) writer_.put(state_.offsets, reader, end_of(reader.queue));
    }
    for (auto row = state_.leases.begin(); row != state_.leases.end();) {
      const auto& [first, run] = *row++;
      // A run can reach past its queue's end, or into the next if the change that cut it was lost.
      QueueOffset end = std::min(first.offset + run.count, end_of(first.reader.queue));
      if (row != state_.leases.end() && row->first.reader == first.reader) {
        end = std::min(end, row->first.offset);
      }
      const LeaseEnd listed{first.reader, run.lease.visible_at, first.offset};
      if (end <= first.offset) {
        erase_run(writer_, first, run);
      } else if (end - first.offset < run.count || state_.lease_ends.find(listed) == nullptr) {
        put_run(writer_, first, {run.lease, static_cast<std::int32_t>(end - first.offset)});
      }
    }
    for (const auto& [end, listed] : state_.lease_ends) {
      const LeaseRun* run = state_.leases.find(LeasedMessage{end.reader, end.offset});
      if (run == nullptr || run->lease.visible_at != end.visible_at) {
        writer_.erase(state_.lease_ends, end);
      }
    }
  }

  /// A row past the end of the parked queue would take the next message there for its own.
  void repair_parked() {
    const QueueOffset end = end_of(parked_queue);
    for (const auto& [key, timer] : state_.timers) {
      if (timer.place >= end) writer_.erase(state_.timers, key);
    }
    for (const auto& [parked_id, half] : state_.half_messages) {
      const DueKey check{half.next_check, parked_id};
      if (half.place >= end) {
        forget_half(writer_, parked_id, half);
      } else if (state_.transaction_checks.find(check) == nullptr) {
        writer_.put(state_.transaction_checks, check, {});
      }
    }
    for (const auto& [check, listed] : state_.transaction_checks) {
      const HalfMessage* half = state_.half_messages.find(check.parked_id);
      if (half == nullptr || half->next_check != check.due) {
        writer_.erase(state_.transaction_checks, check);
      }
    }
  }

 private:
  QueueOffset end_of(QueueKey queue) const { return storage_.queue_bounds(queue, end_of_log).end; }

  /// Up to the last of the first `limit` queues that has a message.
  std::int32_t queues_in_use(TopicId topic, std::int32_t limit) const {
    for (; limit > 0; --limit) {
      const QueueBounds bounds = storage_.queue_bounds(queue_key(topic, limit - 1), end_of_log);
      if (bounds.start < bounds.end) break;
    }
    return limit;
  }

  /// Its messages still know its name.
  void restore_topic(TopicId id) {
    const std::int32_t queues = queues_in_use(id, max_queues_per_topic);
    const QueueKey last = queue_key(id, queues - 1);
    std::string name;
    std::ignore =
        storage_.read_queue({.queue = last, .from = storage_.queue_bounds(last, end_of_log).start},
                            [&](const Record& record) {
                              std::string_view payload = record.payload;
                              if (const auto message = next_record(payload)) name = message->topic;
                              return Visit::stop;
                            });
    if (name.empty() || state_.topics.find(name) != nullptr) return;

    writer_.put(state_.topics, name, {.id = id, .widest = queues, .config = {queues, queues}});
    host_.warn(fmt::format(
        "the settings of topic \"{}\" were damaged. It is back with {} queues and its messages; "
        "check it with `keel topic describe`.",
        name, queues));
  }

  Writer& writer_;
  const State& state_;
  const Storage& storage_;
  Host host_;
};

}  // namespace

void repair_state(Writer& writer, const Storage& storage, Host host) {
  StateRepair repair{writer, storage, host};
  repair.restore_topics();
  repair.repair_readers();
  repair.repair_parked();
}

Status find_stranded(const Storage& storage, const State& state,
                     FunctionRef<void(const Record&)> visit) {
  const auto read_all = [&](QueueKey queue, RecordVisitor visitor) {
    const auto read =
        storage.read_queue({queue, storage.queue_bounds(queue, end_of_log).start}, visitor);
    return read ? Status{} : read.error();
  };
  // A message is parked in one append with its change, which comes last. These are the stretches
  // that lack a change: the start of each, by its end.
  std::map<Position, Position> gaps;
  Record last{.offset = -1};
  Status read = read_all(changes_queue, [&](const Record& change) {
    if (last.offset >= 0 && change.offset != last.offset + 1) gaps[change.position] = last.position;
    last = change;
    return Visit::proceed;
  });
  if (!read) return read;
  gaps[end_of_log] = last.position;

  std::unordered_set<QueueOffset> waiting;
  for (const auto& [key, timer] : state.timers) waiting.insert(timer.place);
  for (const auto& [parked_id, half] : state.half_messages) waiting.insert(half.place);
  return read_all(parked_queue, [&](const Record& parked) {
    if (gaps.upper_bound(parked.position)->second <= parked.position &&
        !waiting.contains(parked.offset))
      visit(parked);
    return Visit::proceed;
  });
}

}  // namespace keel::broker
