#pragma once

#include <set>

#include "broker/retention/archive_context.hpp"
#include "broker/state/topic_objects.hpp"

namespace keel::broker {

/// For a leader: compares the archive with the rows. It reports the objects that are missing, and
/// deletes those of its own writers that have no row.
///
/// An object goes only once two passes in a row have found it so, and the log was committed in
/// between. So no failover brings its row back, and readers and backups have time to finish.
///
/// Threading: the archive's thread.
class ArchiveSweeper {
 public:
  ArchiveSweeper(const ArchiveContext& context, Commits& commits, Scheduler& scheduler)
      : context_(context), wait_(context.source.storage, commits, scheduler) {}

  /// Lists the archive, or deletes one object. False if there was nothing to do.
  Result<bool> step(TimeMs now);
  void make_pass_due() { next_pass_ = 0; }

 private:
  using Sizes = std::map<std::string, std::uint64_t>;

  Status compare();
  Result<Sizes> list_lineages() const;
  /// A backup or a slave may name an object that was rewritten later. This takes over the new one,
  /// and removes it from `unnamed`.
  Status replace_missing(const ObjectRow& row, Sizes& unnamed) const;
  bool may_delete(const std::string& name) const;

  const ArchiveContext& context_;
  CommitWait wait_;

  Epoch epoch_ = 0;
  TimeMs next_pass_ = 0;
  /// What had no row at the last pass.
  std::set<std::string> unnamed_;
  std::vector<std::string> to_delete_;
};

}  // namespace keel::broker
