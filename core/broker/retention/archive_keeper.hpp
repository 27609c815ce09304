#pragma once

#include <array>
#include <atomic>

#include "broker/retention/archive_compactor.hpp"
#include "broker/retention/archive_sweeper.hpp"
#include "broker/retention/archiver.hpp"

namespace keel::broker {

/// Runs all that the broker does to its archive by itself, and says how that goes.
///
/// Threading: the archive's thread, unless noted.
class ArchiveKeeper {
 public:
  ArchiveKeeper(ObjectSource& source, Storage& storage, BrokerLog& log, Commits& commits,
                Scheduler& scheduler, const ArchiveGate& gate, RetentionRules rules, Host host);

  /// A task of the archive's scheduler.
  TimeMs run(TimeMs now);

  /// [any thread] As Backlogs::adopt_archive.
  Result<std::uint64_t> adopt();
  /// [any thread] For the test controls: the next rewriting and sweeping do not wait their turn.
  void make_passes_due();
  /// [any thread] Neither waits for the archive.
  ArchiveState state() const;
  Status match() const { return claim_.match(); }

 private:
  enum class Job : std::uint8_t { check, claim, archive, compact, sweep, keys, count };

  /// Runs the step unless its job has failed a moment ago. True if it did something.
  bool attempt(Job job, TimeMs now, FunctionRef<Result<bool>()> step);
  void record(Job job, const Status& outcome);
  Result<bool> check_if_due(TimeMs now);
  void forget_mended_damage(TimeMs now);
  Result<bool> announce_seal_keys();

  Storage& storage_;
  Scheduler& scheduler_;
  const ArchiveGate& gate_;
  ArchiveClaim claim_;
  const ArchiveContext context_;
  Archiver archiver_;
  ArchiveCompactor compactor_{context_};
  ArchiveSweeper sweeper_;

  std::atomic<bool> are_passes_due_ = false;
  TimeMs next_check_ = 0;
  TimeMs next_look_at_damage_ = 0;
  std::optional<std::vector<SealKey>> announced_keys_;
  static constexpr auto jobs = static_cast<std::size_t>(Job::count);
  std::array<TimeMs, jobs> retry_at_{};

  mutable std::mutex mutex_;
  /// By job. Empty while it succeeds.
  std::array<std::string, jobs> faults_;
};

/// The keys with which the archived objects are sealed.
std::vector<SealKey> seal_keys_of(const State& state);

}  // namespace keel::broker
