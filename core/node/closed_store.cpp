#include "node/closed_store.hpp"

#include <fmt/format.h>

#include <keel/properties.hpp>
#include <map>

#include "broker/archive/object_checks.hpp"
#include "broker/log/recovery.hpp"
#include "broker/log/repair.hpp"
#include "broker/retention/archive_keeper.hpp"
#include "common/followed_note.hpp"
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

/// Any other note of the store's own says that it is being filled. Each wrapper puts a paragraph
/// before that.
Status check_is_filled(std::string_view note) {
  while (note.starts_with("written through [") && note.find("\n\n") != std::string_view::npos) {
    note.remove_prefix(note.find("\n\n") + 2);
  }
  if (note.empty() || note == followed_note) return {};
  return Error{Cause::forbidden,
               note == unfinished_import_note
                   ? "the store holds an import that has not finished. Back it up after the import."
                   : "this replica is still being filled from its leader, so its log is not whole. "
                     "Back it up once it has caught up, or back up another replica."};
}

/// It also gives "broker.name", with which a storage tells the backups of broker groups apart.
Host backup_host(const PlannedPlugin& storage, const Plan& plan, Hosts& hosts) {
  return hosts.add(
      storage.plugin->id().title(),
      storage.settings.with_text("broker.name", plan.broker.text("name").value_or("")));
}

Error has_no_backups(const PlannedPlugin& storage) {
  return {Cause::unsupported,
          storage.label() +
              " has no store that can be backed up or restored. Use [storage.commitlog]."};
}

}  // namespace

Result<const PlannedPlugin*> ClosedStore::innermost() const {
  const auto chain = storage_chain(plan_);
  if (!chain) return chain.error();
  if (chain->empty()) {
    return Error{Cause::invalid_argument,
                 "this configuration has no storage. Name the broker's with -c."};
  }
  return chain->front();
}

Result<BackupOutcome> ClosedStore::back_up(const std::string& folder) {
  const auto keeper = innermost();
  if (!keeper) return keeper.error();
  const auto& factory = (*keeper)->plugin->table<Factory<Storage>>();
  if (factory.back_up == nullptr) return has_no_backups(**keeper);
  const Result<std::shared_ptr<Archive>> archive = open_archive(plan_, hosts_);
  if (!archive) return archive.error();
  std::optional<ArchiveBackup> objects;
  if (*archive && (*archive)->traits().is_folder) {
    const auto wrap = [this](std::unique_ptr<Storage> log) {
      return open_storage(plan_, hosts_, std::move(log));
    };
    objects.emplace(**archive, folder, wrap, silent_hosts_.add("broker"));
  }
  const Result<BackupReport> log = factory.back_up(
      backup_host(**keeper, plan_, hosts_), folder,
      [](std::string_view note) { return check_is_filled(note); }, objects ? &*objects : nullptr);
  if (!log) return log.error();
  return BackupOutcome{*log, objects ? std::optional{objects->report()} : std::nullopt};
}

Result<RestoreOutcome> ClosedStore::restore(const std::string& folder, RestoreTimeChooser choose) {
  const auto keeper = innermost();
  if (!keeper) return keeper.error();
  const auto& factory = (*keeper)->plugin->table<Factory<Storage>>();
  if (factory.restore == nullptr) return has_no_backups(**keeper);
  const Result<std::shared_ptr<Archive>> archive = open_archive(plan_, hosts_);
  if (!archive) return archive.error();
  RestoreOutcome outcome;
  const auto choose_end = [&](std::unique_ptr<Storage> restored) -> Result<TimeMs> {
    const auto wrapped = open_storage(plan_, hosts_, std::move(restored));
    if (!wrapped) return wrapped.error();
    const Result<ArchiveHistory> history = ArchiveHistory::read(**wrapped);
    if (!history) return history.error();
    const Result<RestoreEnd> end = choose_restore_end(**wrapped, history->gapless_from, choose);
    if (!end) return end.error();
    const Status has_keys = (*wrapped)->require_seal_keys(history->seal_keys_at(end->log_time));
    if (!has_keys) return has_keys.error();
    const Result<ObjectReport> objects = restore_objects(
        folder, **wrapped, *history, end->log_time, archive->get(), silent_hosts_.add("broker"));
    if (!objects) return objects.error();
    outcome = {end->wall_time, *objects};
    return end->log_time;
  };
  const Status restored = factory.restore(backup_host(**keeper, plan_, hosts_), folder, choose_end);
  if (!restored) return restored.error();
  return outcome;
}

Result<Checkup> ClosedStore::check(CheckMode mode) {
  const auto found = innermost();
  if (!found) return found.error();
  const PlannedPlugin& keeper = **found;
  const auto& factory = keeper.plugin->table<Factory<Storage>>();
  if (factory.check == nullptr) {
    return Error{Cause::unsupported, keeper.label() + " has no store that can be checked."};
  }
  return factory.check(hosts_.add(keeper), mode);
}

Result<std::unique_ptr<Storage>> ClosedStore::inspect() {
  const auto keeper = innermost();
  if (!keeper) return keeper.error();
  const auto& factory = (*keeper)->plugin->table<Factory<Storage>>();
  if (factory.inspect == nullptr) {
    return Error{Cause::unsupported, (*keeper)->label() + " cannot be opened only for reading."};
  }
  Result<std::unique_ptr<Storage>> opened = factory.inspect(hosts_.add(**keeper));
  if (!opened) return opened;
  return open_storage(plan_, hosts_, std::move(*opened));
}

Status ClosedStore::verify_archive(ObjectReport& report) {
  const Result<std::shared_ptr<Archive>> archive = open_archive(plan_, hosts_);
  if (!archive) return archive.error();
  const Result<std::unique_ptr<Storage>> storage = inspect();
  const Result<broker::State> state = storage ? broker::recover(**storage) : storage.error();
  if (!*archive) {
    // A store with no archive is verified without its keys, so its state may be unreadable.
    if (!state || state->archived_objects.size() == 0) return {};
    return Error{Cause::invalid_argument,
                 "the store has some, but this configuration has no archive. Add its table again."};
  }
  if (!state) return state.error();

  // Without its key, a sound object would seem damaged.
  Status has_keys = (*storage)->require_seal_keys(broker::seal_keys_of(*state));
  if (!has_keys) return has_keys;

  const Host host = silent_hosts_.add("broker");
  for (const auto& [key, object] : state->archived_objects) {
    Status sound = broker::verify_object(**archive, **storage, object, host);
    if (sound) {
      ++report.objects;
      report.bytes += object.bytes;
    } else if (sound.error().cause == Cause::damaged) {
      report.flaws.push_back(sound.error().message);
    } else {
      return sound;
    }
  }
  return {};
}

Status ClosedStore::salvage_state(std::span<const LostRecords> losses,
                                  FunctionRef<void(const std::string&)> tell) {
  const auto opened = open_storage(plan_, hosts_);
  if (!opened) return opened.error();
  Storage& storage = **opened;
  // The salvage appends, after which the broker would take the backed-up broker's objects for its
  // own.
  if (storage.traits().was_restored && !plan_.plugins_of(KEEL_PLUGIN_ARCHIVE).empty()) {
    return Error{Cause::forbidden,
                 "no broker has run on this store since it was restored, so it has nothing that "
                 "the backup lacks. Delete its folder, and restore it again."};
  }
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
