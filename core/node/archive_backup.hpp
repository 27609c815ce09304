// Copies archived objects into a backup, and back.
#pragma once

#include <functional>
#include <keel/archive.hpp>
#include <keel/storage.hpp>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "node/archive_history.hpp"
#include "node/backed_up_objects.hpp"

namespace keel::node {

/// What a command has done with the archived objects.
struct ObjectReport {
  /// How many it has copied, or has found sound.
  std::uint64_t objects = 0;
  std::uint64_t bytes = 0;
  /// For people: each names an object that the store needs, and that is damaged or missing.
  std::vector<std::string> flaws = {};
};

/// Gives a backup every object that its log names, at any time to which it can be restored.
class ArchiveBackup final : public BackupCompanion {
 public:
  /// Puts the configuration's wrappers around a storage.
  using Wrap = std::function<Result<std::unique_ptr<Storage>>(std::unique_ptr<Storage>)>;

  ArchiveBackup(Archive& archive, const std::string& backup, Wrap wrap, Host host)
      : archive_(archive), copies_(backup), wrap_(std::move(wrap)), host_(host) {}

  Status complete(std::unique_ptr<Storage> log) override;
  Status tidy() override;

  const ObjectReport& report() const { return report_; }

 private:
  Status copy_objects(const Storage& storage, const ArchiveHistory& history);

  Archive& archive_;
  BackedUpObjects copies_;
  const Wrap wrap_;
  const Host host_;
  std::set<std::string> needed_;
  /// The objects that some attempt could not copy, although they had a row.
  std::set<std::string> failed_;
  ObjectReport report_;
};

/// Puts into `archive` what it lacks of the objects that the backup's log names at that log time.
/// `archive` is null if the configuration has none. It is not used if the backup holds no object.
Result<ObjectReport> restore_objects(const std::string& backup, const Storage& restored,
                                     const ArchiveHistory& history, TimeMs time, Archive* archive,
                                     Host host);

}  // namespace keel::node
