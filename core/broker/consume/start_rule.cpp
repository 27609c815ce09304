#include "broker/consume/start_rule.hpp"

#include <unistd.h>

#include "broker/log/passages.hpp"
#include "broker/log/subscriptions.hpp"
#include "broker/state/lite_index.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

std::uint64_t physical_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

}  // namespace

StartRule::StartRule(BrokerLog& log, const MessageReader& messages, KnownReaders& known_readers)
    : log_(log),
      messages_(messages),
      known_readers_(known_readers),
      young_bytes_(physical_memory_bytes() / 100 * 40) {}

Status StartRule::begin(const ReaderNameView& name, GroupStart start, GroupQueue reader,
                        bool is_lite) const {
  Status recorded = known_readers_.enter(name, reader, nullptr);
  if (recorded) recorded = record_subscription(log_, reader);
  if (!recorded || (start != GroupStart::last && !is_lite)) return recorded;

  const GroupQueue first{reader.group, queue_key(topic_of(reader.queue), 0)};
  const auto needs_offsets = [&](const State& state) {
    return state.offsets.between(first, topic_reader(reader)).empty() && !state.is_added(first) &&
           state.has(first);
  };
  if (!needs_offsets(*log_.read())) return {};
  return log_.write([&](Writer& writer) {
    const State& state = writer.state();
    if (!needs_offsets(state)) return Status{};
    const Topic& topic = *state.topics.find(name.topic);
    for (std::int32_t id = 0; id < topic.widest; ++id) {
      const GroupQueue queue{reader.group, queue_key(topic.id, id)};
      if (state.is_added(queue)) continue;
      const QueueBounds bounds = messages_.bounds(queue.queue);
      const QueueOffset next = start == GroupStart::last ? bounds.end : bounds.start;
      writer.put(state.offsets, queue, next);
      if (next > 0) stage_reading(writer, queue, {next, next}, {Passage::Reason::read});
    }
    return Status{};
  });
}

std::optional<QueueOffset> StartRule::choose(GroupStart start, GroupQueue reader) const {
  const QueueBounds bounds = messages_.bounds(reader.queue);
  if (is_lite_queue(reader.queue))
    return std::max(lite_position(*log_.read(), reader), bounds.start);
  if (start == GroupStart::first || log_.read()->is_added(reader)) return bounds.start;
  if (start == GroupStart::last) return bounds.end;
  // RocketMQ starts at the first message if that is recent enough to be in memory, whatever the
  // client asked for. So a consumer misses nothing on a new topic.
  if (messages_.starts_within(reader.queue, young_bytes_)) return 0;
  // A consumer that stopped before its first commit goes on from where it had begun.
  return log_.read()->next_offset(reader);
}

}  // namespace keel::broker
