#pragma once

#include <keel/result.hpp>
#include <keel/types.hpp>
#include <string_view>
#include <vector>

#include "commitlog/files.hpp"

namespace keel::storage {

/// Reads the sound, whole appends of one file in batches. It uses no mapping, so another process
/// may write to the file or shorten it meanwhile.
class AppendReader {
 public:
  /// The file's first byte is at position `file_start`. It reads from `from` up to `limit`.
  AppendReader(const File& file, Position file_start, Position from, Position limit)
      : file_(file), file_start_(file_start), position_(from), limit_(limit) {}

  /// Valid until the next call. Empty at the limit, and at an append that is cut or unsound.
  Result<std::string_view> next();

  /// The end of the last batch.
  Position position() const { return position_; }

 private:
  const File& file_;
  const Position file_start_;
  Position position_;
  const Position limit_;
  std::vector<char> buffer_;
};

}  // namespace keel::storage
