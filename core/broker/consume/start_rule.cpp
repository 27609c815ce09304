#include "broker/consume/start_rule.hpp"

#include <unistd.h>

#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

std::uint64_t physical_memory_bytes() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

}  // namespace

StartRule::StartRule(BrokerLog& log, const MessageReader& messages)
    : log_(log), messages_(messages), young_bytes_(physical_memory_bytes() / 100 * 40) {}

Status StartRule::pin_if_last(const Group& group, std::string_view topic) const {
  if (group.config.start != GroupStart::last || topic.starts_with(retry_prefix)) return {};
  const auto needs_offsets = [&](const State& state) {
    const Topic* found = state.topics.find(topic);
    if (found == nullptr) return false;
    const GroupQueue first{group.id, queue_key(found->id, 0)};
    return state.has(first) &&
           state.offsets.between(first, {group.id, whole_topic(found->id)}).empty();
  };
  if (!needs_offsets(*log_.read())) return {};

  return log_.write([&](Writer& writer) {
    const State& state = writer.state();
    if (!needs_offsets(state)) return Status{};
    const Topic& found = *state.topics.find(topic);
    for (std::int32_t id = 0; id < found.widest; ++id) {
      const QueueKey queue = queue_key(found.id, id);
      writer.put(state.offsets, {group.id, queue}, messages_.bounds(queue).end);
    }
    return Status{};
  });
}

std::optional<QueueOffset> StartRule::choose(GroupStart start, QueueKey queue) const {
  if (start != GroupStart::as_rocketmq) return messages_.bounds(queue).start;

  // RocketMQ starts at the first message if that is recent enough to be in memory, whatever the
  // client asked for. So a consumer misses nothing on a new topic.
  return messages_.starts_within(queue, young_bytes_) ? std::optional<QueueOffset>{0}
                                                      : std::nullopt;
}

}  // namespace keel::broker
