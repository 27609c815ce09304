// The one segment that is open for writing, and the disk space ahead of it.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/types.hpp>
#include <string_view>

#include "commitlog/files.hpp"
#include "commitlog/settings.hpp"
#include "commitlog/store_folder.hpp"
#include "common/layout.hpp"

namespace keel::storage {

/// Threading: one caller at a time.
class ActiveSegment {
 public:
  /// Opens or creates the segment at `start`, whose file ends at `end`, to hold `capacity` bytes.
  static Result<ActiveSegment> open(const NumberedFiles& files, Position start, Position end,
                                    std::uint64_t capacity);

  /// How readers see it.
  const Segment& segment() const { return segment_; }
  Position end() const { return segment_.start + written_; }
  bool empty() const { return written_ == 0; }
  bool in_reserve() const { return in_reserve_; }
  bool fits(std::uint64_t size) const { return written_ + size <= segment_.bytes.size; }

  /// Finds disk space for `size` more bytes. Fails with `no_space` if that would leave less than
  /// the reserve free, unless the reserve may be used.
  Status make_room(std::uint64_t size, const Settings& settings, const Append& append);
  /// On failure the end stays where it was, but the file must be trimmed.
  Status write(std::string_view frames);
  /// After a small append, writes zeros over the space that the next ones will take. The first sync
  /// of a block also has to update the file's metadata, so this pays for many blocks at once.
  void zero_ahead(std::uint64_t append_bytes);
  /// Cuts off all that lies past the end: spare space, and the remains of a failed write.
  Status trim();

 private:
  ActiveSegment(const NumberedFiles& files, File file, Segment segment, std::uint64_t written);

  const NumberedFiles* files_;
  File file_;
  Segment segment_;
  std::uint64_t written_;
  /// The file may grow this far before the disk is asked again.
  std::uint64_t granted_;
  /// Zeros have been written up to here. It is never past `granted_`.
  std::uint64_t zeroed_ = 0;
  /// The disk was too full for sends when it was last asked.
  bool in_reserve_ = false;
};

}  // namespace keel::storage
