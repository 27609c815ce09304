#include "node/closed_store.hpp"

#include <fmt/format.h>

#include <keel/properties.hpp>
#include <map>

#include "broker/log/recovery.hpp"
#include "broker/log/repair.hpp"
#include "node/storages.hpp"

namespace keel::node {
namespace {

using TopicNames = std::map<broker::TopicId, std::string>;

std::string describe_loss(const LostRecords& lost, const TopicNames& names) {
  const QueueOffset count = lost.end - lost.first;
  if (lost.queue == broker::changes_queue) {
    return fmt::format("{} of the changes to topics, groups, offsets and timers", count);
  }
  if (lost.queue == broker::snapshots_queue) return fmt::format("{} of the snapshots", count);
  if (lost.queue == broker::parked_queue) {
    return fmt::format("{} of the delayed, half and retried messages", count);
  }
  const auto name = names.find(broker::topic_of(lost.queue));
  return fmt::format("offsets {} to {} of queue {} of {}", lost.first, lost.end - 1,
                     broker::queue_id_of(lost.queue),
                     name == names.end() ? "an unknown topic" : "topic " + name->second);
}

}  // namespace

Result<Checkup> ClosedStore::check(CheckMode mode) {
  const auto chain = storage_chain(plan_);
  if (!chain) return chain.error();
  if (chain->empty()) {
    return Error{Cause::invalid_argument,
                 "this configuration has no storage. Name the broker's with -c."};
  }
  const PlannedPlugin& keeper = *chain->front();
  const auto& factory = keeper.plugin->table<Factory<Storage>>();
  if (factory.check == nullptr) {
    return Error{Cause::unsupported, keeper.label() + " has no store that can be checked."};
  }
  return factory.check(hosts_.add(keeper), mode);
}

Status ClosedStore::salvage_state(std::span<const LostRecords> losses,
                                  FunctionRef<void(const std::string&)> tell) {
  const auto opened = open_storage(plan_, hosts_);
  if (!opened) return opened.error();
  Storage& storage = **opened;
  if (const auto last = broker::last_snapshot(storage);
      last && last->floor < storage.bounds().start) {
    tell("the last snapshot is lost, so topics, groups, offsets and timers may be missing");
  }
  const Status distrusted = broker::invalidate_snapshots(storage);
  const Result<broker::State> state = distrusted ? broker::recover(storage) : distrusted.error();
  if (!state) return state.error();

  TopicNames names;
  for (const auto& [name, topic] : state->topics) names[topic.id] = name;
  for (const LostRecords& lost : losses) tell("dropped " + describe_loss(lost, names));
  return broker::find_stranded(storage, *state, [&](const Record& parked) {
    std::string_view payload = parked.payload;
    const Message message = next_record(payload).value_or(Message{});
    tell(fmt::format(
        "message {:?} of topic {}, at position {}, is sound but may never be delivered",
        find_property(message.properties, property::unique_key), message.topic, parked.position));
  });
}

}  // namespace keel::node
