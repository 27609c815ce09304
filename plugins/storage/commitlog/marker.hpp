// A few bytes that say how far the log is known to be synced, how the last broker stopped, and
// which store this is.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <string>
#include <utility>

#include "commitlog/files.hpp"

namespace keel::storage {

/// Threading: one caller at a time.
class Marker {
 public:
  /// What the last broker left. A missing or damaged marker reads as the defaults.
  struct LastStop {
    /// The log was synced at least this far.
    Position synced = 0;
    bool clean = false;
    /// The machine has not restarted since, so even what was not synced is still there.
    bool same_boot = false;
    std::uint64_t identity = 0;
  };

  static Result<Marker> open(const std::string& path);

  const LastStop& last_stop() const { return last_stop_; }

  std::uint64_t identity() const { return identity_; }
  /// The next mark stores it, in the one write that also replaces what the last broker left.
  void set_identity(std::uint64_t identity) { identity_ = identity; }

  /// These two wait for the disk.
  Status mark_open(Position synced) const;
  Status mark_closed(Position synced) const;
  /// Does not wait: a mark that lags is still true.
  Status mark_synced(Position synced) const { return write(synced, false); }

 private:
  Marker(File file, std::string boot_id) : file_(std::move(file)), boot_id_(std::move(boot_id)) {}

  Status write(Position synced, bool clean) const;

  File file_;
  std::string boot_id_;
  LastStop last_stop_;
  std::uint64_t identity_ = 0;
};

}  // namespace keel::storage
