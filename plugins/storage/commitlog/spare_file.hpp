// A file that only holds disk space, which the broker releases if another program has used up the
// disk's reserve.
#pragma once

#include <cstdint>
#include <string>

#include "commitlog/files.hpp"

namespace keel::storage {

/// Threading: one caller at a time.
class SpareFile {
 public:
  static Result<SpareFile> open(const std::string& path, std::uint64_t reserve_bytes);

  /// Grows the file back to its full size, if the disk has room.
  void refill();
  /// Gives up room for a write of `size` bytes, and little more, since whoever filled the disk may
  /// take the rest. False if it has nothing left.
  bool release(std::uint64_t size);

 private:
  SpareFile(File file, std::uint64_t wanted, std::uint64_t held)
      : file_(std::move(file)), wanted_(wanted), held_(held) {}

  File file_;
  std::uint64_t wanted_;
  std::uint64_t held_;
};

}  // namespace keel::storage
