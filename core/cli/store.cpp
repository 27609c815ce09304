// `keel store verify` and `keel store repair`
#include <fmt/format.h>

#include <map>
#include <memory>

#include <keel/properties.hpp>
#include "broker/log/mending.hpp"
#include "broker/log/recovery.hpp"
#include "cli/commands.hpp"
#include "cli/config.hpp"
#include "cli/terminal.hpp"
#include "node/assembly.hpp"
#include "node/storages.hpp"

namespace keel::cli {
namespace {

using TopicNames = std::map<broker::TopicId, std::string>;

struct StoreOptions {
  ConfigOptions config;
  bool is_last_copy = false;
};

/// The commands say for themselves what a start would warn of.
struct ErrorsOnly final : kernel::Log {
  void write(keel_log_level level, std::string_view line) override {
    if (level == KEEL_LOG_ERROR) complain(line);
  }
};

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

/// The store that a configuration names, while no broker has it open.
class ClosedStore {
 public:
  explicit ClosedStore(const node::Plan& plan) : plan_(plan) {}

  Result<Checkup> check(CheckMode mode) {
    const auto chain = node::storage_chain(plan_);
    if (!chain) return chain.error();
    if (chain->empty()) {
      return Error{Cause::invalid_argument,
                   "this configuration has no storage. Name the broker's with -c."};
    }
    const node::PlannedPlugin& keeper = *chain->front();
    const auto* factory = static_cast<const Factory<Storage>*>(keeper.plugin->descriptor().table);
    if (factory->check == nullptr) {
      return Error{Cause::unsupported, keeper.label() + " has no store that can be checked."};
    }
    return factory->check(hosts_.add(keeper), mode);
  }

  /// Opens the repaired store, which rebuilds its index, and says what the broker has lost.
  Status salvage_state(const std::vector<LostRecords>& losses) {
    const auto opened = node::open_storage(plan_, hosts_);
    if (!opened) return opened.error();
    Storage& storage = **opened;
    if (const auto last = broker::last_snapshot(storage);
        last && last->floor < storage.bounds().start) {
      say("the last snapshot is lost, so topics, groups, offsets and timers may be missing");
    }
    const Status distrusted = broker::distrust_snapshots(storage);
    const Result<broker::State> state = distrusted ? broker::recover(storage) : distrusted.error();
    if (!state) return state.error();

    TopicNames names;
    for (const auto& [name, topic] : state->topics) names[topic.id] = name;
    for (const LostRecords& lost : losses) say("dropped " + describe_loss(lost, names));
    return broker::find_stranded(storage, *state, [](const Record& parked) {
      std::string_view payload = parked.payload;
      const Message message = next_record(payload).value_or(Message{});
      say(fmt::format(
          "message {:?} of topic {}, at position {}, is sound but may never be delivered",
          find_property(message.properties, property::unique_key), message.topic, parked.position));
    });
  }

 private:
  const node::Plan& plan_;
  kernel::SystemClock clock_;
  node::Hosts hosts_{std::make_unique<ErrorsOnly>(), clock_};
};

Status verify_store(const StoreOptions& options) {
  const auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  const Result<Checkup> found = ClosedStore{*plan}.check(CheckMode::verify);
  if (!found) return found.error();

  for (const std::string& flaw : found->flaws) say(flaw);
  say(fmt::format("{} records are sound", found->sound_records));
  if (found->flaws.empty()) return {};
  return Error{Cause::damaged,
               "the store is damaged. Restore it from a replica or a copy, or run `keel store "
               "repair`, which drops what cannot be read."};
}

Status repair_store(const StoreOptions& options) {
  const auto plan = read_plan(options.config);
  if (!plan) return plan.error();
  const auto replication = plan->plugins_of(KEEL_PLUGIN_REPLICATION);
  if (!options.is_last_copy && !replication.empty() &&
      replication.front()->plugin->id().name() != "standalone") {
    return Error{
        Cause::forbidden,
        "a repaired replica would differ from the others. Empty its folder instead, and "
        "it copies the leader's log. If no other copy is sound, add --last-copy, and empty "
        "the folders of the others."};
  }

  ClosedStore store{*plan};
  const Result<Checkup> found = store.check(CheckMode::repair);
  if (!found) return found.error();
  for (const std::string& flaw : found->flaws) say("repaired: " + flaw);

  if (Status salvaged = store.salvage_state(found->losses); !salvaged) return salvaged;
  // The salvage has appended, which must not hide the loss from the next start.
  if (const auto marked = store.check(CheckMode::repair); !marked) return marked.error();
  say(fmt::format("kept {} records", found->sound_records));
  return {};
}

}  // namespace

Command store_command() {
  const auto options = std::make_shared<StoreOptions>();
  std::vector<Option> for_repair = options_for(options->config);
  for_repair.push_back({"--last-copy", "", "Repair a replica, because no other has a sound log",
                        flag(options->is_last_copy)});
  return {.name = "store",
          .summary = "Check or repair a stopped broker's store",
          .subcommands = {
              {.name = "verify",
               .summary = "Check every record and index, and change nothing",
               .notes = "It names each damaged place, and exits with 1 if there is one.",
               .examples = {"keel store verify -c keel.toml"},
               .options = options_for(options->config),
               .run = [options] { return verify_store(*options); }},
              {.name = "repair",
               .summary = "Drop what is damaged, and keep every sound record where it is",
               .notes = "It says what it dropped, and saves those bytes in the store's dropped/.",
               .examples = {"keel store repair -c keel.toml"},
               .options = for_repair,
               .run = [options] { return repair_store(*options); }}}};
}

}  // namespace keel::cli
