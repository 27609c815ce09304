#pragma once

#include <keel/function_ref.hpp>
#include <keel/storage.hpp>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "kernel/clock.hpp"
#include "kernel/discarding_log.hpp"
#include "node/archive_backup.hpp"
#include "node/assembly.hpp"
#include "node/restore_range.hpp"

namespace keel::node {

struct BackupOutcome {
  BackupReport log;
  /// Unset unless the archive is a folder.
  std::optional<ObjectReport> archive;
};

struct RestoreOutcome {
  /// The wall time to which the store was restored.
  TimeMs time = 0;
  ObjectReport archive;
};

/// The store that a configuration names, in a process that runs no broker on it.
class ClosedStore {
 public:
  ClosedStore(const Plan& plan, std::unique_ptr<kernel::Log> log)
      : plan_(plan), hosts_(std::move(log), clock_) {}

  Result<Checkup> check(CheckMode mode);
  /// Reads every archived object, and changes nothing. It gives what it has found until an error.
  Status verify_archive(ObjectReport& report);

  /// Opens the repaired store, which rebuilds its index, and tells what the broker has lost.
  Status salvage_state(std::span<const LostRecords> losses,
                       FunctionRef<void(const std::string&)> tell);

  /// The only call that works while a broker has the store open.
  Result<BackupOutcome> back_up(const std::string& folder);
  Result<RestoreOutcome> restore(const std::string& folder, RestoreTimeChooser choose);

 private:
  /// The storage that keeps the data, inside any wrappers.
  Result<const PlannedPlugin*> innermost() const;
  /// With its wrappers, and only to be read.
  Result<std::unique_ptr<Storage>> inspect();

  const Plan& plan_;
  kernel::SystemClock clock_;
  Hosts hosts_;
  /// For checking objects. The findings are returned, and some are no faults.
  Hosts silent_hosts_{std::make_unique<kernel::DiscardingLog>(), clock_};
};

}  // namespace keel::node
