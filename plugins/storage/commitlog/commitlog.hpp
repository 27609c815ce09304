// [storage.commitlog]: the log in segment files, written with pwrite and read through mappings.
#pragma once

#include <functional>
#include <keel/host.hpp>
#include <keel/storage.hpp>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <vector>

#include <set>
#include "commitlog/active_segment.hpp"
#include "commitlog/file_worker.hpp"
#include "commitlog/recovery.hpp"
#include "commitlog/settings.hpp"
#include "commitlog/spare_file.hpp"
#include "commitlog/store_folder.hpp"
#include "commitlog/sync_marker.hpp"
#include "commitlog/syncer.hpp"
#include "common/log_storage.hpp"

namespace keel::storage {

class CommitLog final : public LogStorage {
 public:
  static Result<std::unique_ptr<Storage>> open(Host host);
  /// For a restore, which holds the folder's lock before and after.
  static Result<std::unique_ptr<Storage>> open_in(Host host,
                                                  std::shared_ptr<const StoreFolder> folder);

  StorageTraits traits() const override { return traits_; }
  std::optional<Space> space() const override;
  Result<Position> append(const Append& append, std::span<Placement> placements) override;
  void sync(Position end, std::function<void(Status)> done) override;
  Position retention_goal() override;
  std::optional<RetentionLeeway> retention_leeway(TimeMs extra_ms) override;
  std::uint64_t unsynced_bytes() const override { return syncer_.unsynced_bytes(); }
  void expire(Position floor) override;
  Status truncate(Position end) override;
  Status restart_at(Position start) override;
  Result<std::string> note() const override { return read_note(settings_.path); }
  Status keep_note(std::string_view note) override { return folder_->write_note(note); }

 private:
  CommitLog(Host host, Settings settings, std::shared_ptr<const StoreFolder> folder,
            SyncMarker marker, Recovered recovered, ActiveSegment active, SpareFile spare);

  void show_active_segment();
  void keep_rebuilt(const RunPtr& run);
  void log_damage(Position position, const Error& error);
  void map_again(const Segment& segment);
  Result<Position> append_frames(std::string_view frames, TimeMs latest) override;
  Result<Position> store(const Append& append, std::string_view frames);
  /// Makes room for frames whose times go from `earliest` to that of `append`.
  Status prepare(const Append& append, TimeMs earliest, std::size_t size);
  Result<Position> write(std::string_view frames);
  Status roll(std::size_t first_append_bytes);
  void checkpoint();
  Position start_if_kept_for(TimeMs age_ms);
  void roll_if_wholly_below(Position limit);
  /// Lets the two threads finish, so that the log is synced and no deletion is under way.
  Status drain();
  /// Continues after the files were cut to match the catalog, or stops for good if they were not.
  Status resume(const Status& cut);

  const Host host_;
  const Settings settings_;
  const StorageTraits traits_;
  const std::shared_ptr<const StoreFolder> folder_;

  /// Keeps `expire` away from a log that is being cut. Taken before `writing_`.
  std::shared_mutex cutting_;
  /// Guards the five members below. Readers never take it, and `expire` only tries to.
  std::mutex writing_;
  ActiveSegment active_;
  SpareFile spare_;
  /// The time of the active segment's first record.
  TimeMs active_since_ = 0;
  Position last_checkpoint_ = 0;
  std::vector<char> buffer_;

  std::mutex reporting_;
  std::set<Position> reported_;

  // The file worker waits for the syncer, and so must stop first.
  Syncer syncer_;
  FileWorker file_worker_;
};

}  // namespace keel::storage
