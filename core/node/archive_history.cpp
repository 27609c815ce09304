#include "node/archive_history.hpp"

#include <algorithm>
#include <map>

#include "broker/state/queue_keys.hpp"
#include "broker/state/state.hpp"

namespace keel::node {
namespace {

/// Follows the changes to the archive's tables, in the order of the log.
class HistoryReader {
 public:
  explicit HistoryReader(Position log_start) : log_start_(log_start) {}

  /// False if they are malformed.
  bool read(const Record& changes) {
    ByteReader in{changes.payload};
    bool is_sound = true;
    while (is_sound && !in.at_end()) {
      const broker::Change change = broker::Change::read(in);
      ByteReader row{change.row};
      const bool is_put = change.operation == broker::Change::Operation::put;
      if (change.table == decltype(broker::State::archived_objects)::number) {
        read_object(row, is_put, changes.time);
      } else if (change.table == decltype(broker::State::archive)::number) {
        read_progress(row, is_put, changes.time);
      }
      is_sound = in.ok() && row.ok();
    }
    return is_sound;
  }

  ArchiveHistory history;

 private:
  void read_object(ByteReader& row, bool is_put, TimeMs time) {
    ArchiveHistory::Entry entry{.key = {}, .object = {}, .added_at = time};
    broker::decode(row, entry.key);
    if (is_put) broker::decode(row, entry.object);
    if (const auto present = present_.find(entry.key); present != present_.end()) {
      ArchiveHistory::Entry& before = history.objects[present->second];
      // Each snapshot puts every row again.
      if (before.object.name == entry.object.name) return;
      before.removed_at = time;
      present_.erase(present);
    }
    if (!is_put) return;
    present_[entry.key] = history.objects.size();
    history.lineages.insert(broker::lineage_of(entry.object.name));
    history.objects.push_back(std::move(entry));
  }

  void read_progress(ByteReader& row, bool is_put, TimeMs time) {
    std::uint8_t key = 0;
    broker::ArchiveProgress progress;
    broker::decode(row, key);
    if (is_put) broker::decode(row, progress);
    if (!progress.writer.empty()) history.lineages.insert(broker::lineage_of(progress.writer));

    if (progress.is_used && progress.archived_to < log_start_) {
      history.gapless_from = ArchiveHistory::never;
    } else {
      history.gapless_from = std::min(history.gapless_from, time);
    }
  }

  const Position log_start_;
  /// Where in `history.objects` those are that have a row now.
  std::map<broker::ObjectKey, std::size_t> present_;
};

}  // namespace

std::vector<SealKey> ArchiveHistory::seal_keys_at(TimeMs time) const {
  std::set<SealKey> keys;
  for (const Entry& entry : objects) {
    if (entry.has_row_at(time)) keys.insert(entry.object.layout.seal_key);
  }
  keys.erase(0);
  return {keys.begin(), keys.end()};
}

Result<ArchiveHistory> ArchiveHistory::read(const Storage& storage) {
  HistoryReader reader{storage.bounds().start};
  bool is_sound = true;
  const QueueOffset oldest = storage.queue_bounds(broker::changes_queue, end_of_log).start;
  const auto read =
      storage.read_queue({.queue = broker::changes_queue, .from = oldest}, [&](const Record& one) {
        is_sound = reader.read(one);
        return is_sound ? Visit::proceed : Visit::stop;
      });
  if (!read) return read.error();
  if (is_sound) return std::move(reader.history);
  return Error{Cause::damaged,
               "the log holds a change that this version cannot read. Use the version of Keel "
               "that wrote it, or a later one."};
}

}  // namespace keel::node
