#include "node/archive_backup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "broker/archive/object_checks.hpp"

namespace keel::node {
namespace {

using ObjectSizes = std::map<std::string, std::uint64_t>;

/// Other brokers may keep their lineages in the same archive.
Result<ObjectSizes> list_lineages(Archive& archive, const std::set<std::string>& lineages) {
  ObjectSizes sizes;
  for (const std::string& lineage : lineages) {
    const Status listed =
        archive.list(lineage, [&](const ListedObject& one) { sizes.emplace(one.name, one.size); });
    if (!listed) return listed.error();
  }
  return sizes;
}

bool is_marker(const std::string& name) {
  return name == broker::marker_of(broker::writer_of(name));
}

Status copy_markers(const ObjectSizes& source, const ObjectSizes& present, Archive& target) {
  for (const auto& [name, size] : source) {
    if (!is_marker(name) || present.contains(name)) continue;
    if (Status put = target.put(name, {}); !put) return put;
  }
  return {};
}

/// Fails with `damaged` if the object is missing or not sound.
Status copy_object(Archive& source, Archive& target, const Storage& storage,
                   const broker::ArchivedObject& object, Host host, ObjectReport& report) {
  if (Status sound = broker::verify_object(source, storage, object, host); !sound) return sound;
  const Result<std::string> bytes = source.read(object.name, 0, object.bytes);
  if (!bytes) {
    const auto& [cause, message] = bytes.error();
    return Error{cause == Cause::not_found ? Cause::damaged : cause, message};
  }
  if (Status put = target.put(object.name, *bytes); !put) return put;
  ++report.objects;
  report.bytes += object.bytes;
  return {};
}

}  // namespace

Status ArchiveBackup::complete(std::unique_ptr<Storage> log) {
  const Result<std::unique_ptr<Storage>> storage = wrap_(std::move(log));
  if (!storage) return storage.error();
  const Result<ArchiveHistory> history = ArchiveHistory::read(**storage);
  if (!history) return history.error();
  // Without its key, a sound object would seem damaged.
  Status has_keys = (*storage)->require_seal_keys(history->seal_keys_at((*storage)->bounds().time));
  if (!has_keys) return has_keys;

  const std::size_t failed_before = failed_.size();
  if (Status copied = copy_objects(**storage, *history); !copied) return copied;
  // The broker may have rewritten and swept an object since the log was copied. One that a later
  // copy of the log still names is lost, which must not prevent all backups from now on.
  if (failed_.size() == failed_before) return {};
  return Error{Cause::unavailable, report_.flaws.back()};
}

Status ArchiveBackup::copy_objects(const Storage& storage, const ArchiveHistory& history) {
  const Result<ObjectSizes> listed = list_lineages(archive_, history.lineages);
  if (!listed) return listed.error();
  const Result<ObjectSizes> held = list_lineages(copies_, history.lineages);
  if (!held) return held.error();

  needed_.clear();
  report_.flaws.clear();
  for (const auto& [name, size] : *held) {
    if (is_marker(name)) needed_.insert(name);
  }
  for (const auto& [name, size] : *listed) {
    if (is_marker(name)) needed_.insert(name);
  }
  std::vector<const ArchiveHistory::Entry*> lacking;
  std::uint64_t lacking_bytes = 0;
  for (const ArchiveHistory::Entry& entry : history.objects) {
    const std::string& name = entry.object.name;
    needed_.insert(name);
    if (held->contains(name) && held->at(name) == entry.object.bytes) continue;
    lacking.push_back(&entry);
    if (listed->contains(name)) lacking_bytes += entry.object.bytes;
  }
  if (Status room = copies_.check_has_room(lacking_bytes); !room) return room;

  for (const ArchiveHistory::Entry* entry : lacking) {
    Status copied = copy_object(archive_, copies_, storage, entry->object, host_, report_);
    if (!copied && copied.error().cause != Cause::damaged) return copied;
    // Once an object has lost its row, the broker is free to delete it.
    if (copied || entry->removed_at != ArchiveHistory::never) continue;
    failed_.insert(entry->object.name);
    report_.flaws.push_back(copied.error().message);
  }
  return copy_markers(*listed, *held, copies_);
}

Status ArchiveBackup::tidy() {
  const Result<ObjectSizes> held = list_lineages(copies_, {""});
  if (!held) return held.error();
  for (const auto& [name, size] : *held) {
    if (needed_.contains(name)) continue;
    if (Status removed = copies_.remove(name); !removed) return removed;
  }
  return {};
}

Result<ObjectReport> restore_objects(const std::string& backup, const Storage& restored,
                                     const ArchiveHistory& history, TimeMs time, Archive* archive,
                                     Host host) {
  BackedUpObjects copies{backup};
  const Result<ObjectSizes> held = list_lineages(copies, history.lineages);
  if (!held) return held.error();
  ObjectReport report;
  const auto has_row = [&](const ArchiveHistory::Entry& entry) { return entry.has_row_at(time); };
  if (held->empty() || (archive == nullptr && std::ranges::none_of(history.objects, has_row))) {
    return report;
  }
  if (archive == nullptr) {
    return Error{Cause::invalid_argument,
                 "the backup holds archived objects, but this configuration has no archive. Add "
                 "[archive.folder], with the path to which they are to be restored."};
  }
  const Result<ObjectSizes> present = list_lineages(*archive, history.lineages);
  if (!present) return present.error();

  // The broker takes over the rewritten successor of a missing object, which has the same key.
  std::map<broker::ObjectKey, std::string> lacking;
  for (const ArchiveHistory::Entry& entry : history.objects) {
    if (!has_row(entry) && !lacking.contains(entry.key)) continue;
    const Status copied = present->contains(entry.object.name)
                              ? Status{}
                              : copy_object(copies, *archive, restored, entry.object, host, report);
    if (copied) {
      lacking.erase(entry.key);
    } else if (copied.error().cause == Cause::damaged) {
      lacking.emplace(entry.key, copied.error().message);
    } else {
      return copied.error();
    }
  }
  for (const auto& [key, flaw] : lacking) report.flaws.push_back(flaw);
  if (const Status marked = copy_markers(*held, *present, *archive); !marked) return marked.error();
  return report;
}

}  // namespace keel::node
