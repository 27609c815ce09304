#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "commitlog/files.hpp"
#include "commitlog/sync_marker.hpp"

namespace keel::storage {

/// The segments of a store that a broker may have open. They are all opened at once, so that
/// retention cannot take them away. It takes no lock and writes nothing, and so holds up no broker.
/// A follower can still cut the files and write other records there.
class PinnedLog {
 public:
  struct OpenSegment {
    Position start;
    /// All that was written before the opening lies below this. Zeros may come before it.
    Position limit;
    File file;
  };

  /// A store that is being changed can fail with `unavailable` or `damaged`, so try again.
  static Result<PinnedLog> open(const std::string& store);

  Position start() const { return marker_.start; }
  /// An unsound append below this is damage. From here on it is a write that has not finished.
  Position sure_end() const { return sure_end_; }
  std::uint64_t identity() const { return marker_.identity; }
  /// The machine went down, and no broker has given the store its new identity yet.
  bool may_have_lost_tail() const { return !marker_.clean && !marker_.same_boot; }

  /// The position must not be in a segment that has been released.
  const OpenSegment& segment_at(Position position) const;
  /// Whether the files hold the frame with this header now. The header has the frame's position,
  /// epoch, time and checksum, so two logs that share it share all that comes before it.
  Result<bool> holds(std::string_view header) const;
  /// Closes the segments that lie wholly below `position`, so that retention can free their space.
  void release_before(Position position);

 private:
  SyncMarker::LastStop marker_;
  Position sure_end_ = 0;
  /// Newest first, so that the oldest can be closed cheaply.
  std::vector<OpenSegment> segments_;
};

/// The error for a store that a broker has changed under a reader.
Error store_has_changed();

}  // namespace keel::storage
