// A few bytes that say where the log starts, how far it is known to be synced, how the last broker
// stopped, and which store this is.
#pragma once

#include <optional>
#include <string>

#include "commitlog/files.hpp"
#include "keel/storage.hpp"

namespace keel::storage {

/// Threading: one caller at a time.
class SyncMarker {
 public:
  /// What the last broker left. A missing or damaged marker reads as the defaults.
  struct LastStop {
    /// The log starts here or earlier.
    Position start = end_of_log;
    /// The log was synced at least this far.
    Position synced = 0;
    /// Where the log ended when it was last found to have, perhaps, lost records.
    Position loss_found_at = end_of_log;
    std::uint64_t identity = 0;
    bool clean = false;
    /// The machine has not restarted since, so even what was not synced is still there.
    bool same_boot = false;
    bool is_sound = false;
  };

  static Result<SyncMarker> open(const std::string& path);
  /// Creates nothing.
  static Result<LastStop> read(const std::string& path);

  const LastStop& last_stop() const { return last_stop_; }
  std::uint64_t identity() const { return next_.identity; }

  /// The next mark stores these, in the one write that also replaces what the last broker left.
  void set_identity(std::uint64_t identity) { next_.identity = identity; }
  void set_start(Position start) { next_.start = start; }
  void set_loss_found_at(Position end) { next_.loss_found_at = end; }

  /// These three wait for the disk.
  Status mark_open(Position synced) const;
  Status mark_closed(Position synced) const;
  /// Makes the next start act as after a power cut.
  Status mark_unsure(Position synced) const;
  /// Does not wait: an older synced position is still a true lower bound.
  Status mark_synced(Position synced) const { return write(synced, false, boot_id_); }

 private:
  SyncMarker(File file, std::string boot_id)
      : file_(std::move(file)), boot_id_(std::move(boot_id)) {}
  Status write(Position synced, bool clean, std::string_view boot_id) const;

  File file_;
  std::string boot_id_;
  LastStop last_stop_;
  LastStop next_;
};

}  // namespace keel::storage
