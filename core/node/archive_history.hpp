// What a log has said about the archive over time. A backup can be restored to any such time.
#pragma once

#include <keel/storage.hpp>
#include <limits>
#include <set>
#include <string>
#include <vector>

#include "broker/state/archive_rows.hpp"

namespace keel::node {

struct ArchiveHistory {
  static constexpr TimeMs never = std::numeric_limits<TimeMs>::max();

  /// An object, and the log times at which its row came and went.
  struct Entry {
    broker::ObjectKey key;
    broker::ArchivedObject object;
    TimeMs added_at = 0;
    TimeMs removed_at = never;

    bool has_row_at(TimeMs time) const { return added_at <= time && time < removed_at; }
  };

  /// Reads every change that the log holds.
  static Result<ArchiveHistory> read(const Storage& storage);

  /// The keys of the objects that have a row at that log time.
  std::vector<SealKey> seal_keys_at(TimeMs time) const;

  std::vector<Entry> objects;
  std::set<std::string> lineages;
  /// From this log time on, the archive and this log leave no gap between them.
  TimeMs gapless_from = std::numeric_limits<TimeMs>::min();
};

}  // namespace keel::node
