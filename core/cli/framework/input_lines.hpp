#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <string>
#include <vector>

namespace keel::cli {

/// Standard input, cut at newlines.
class InputLines {
 public:
  /// Unless `is_raw`, a byte order mark and each line's carriage return are dropped.
  InputLines(std::size_t max_line_bytes, bool is_raw)
      : max_line_bytes_(max_line_bytes), is_raw_(is_raw) {}

  /// Waits for one line, and gives all that have arrived. None at the end.
  Result<std::vector<std::string>> next();

 private:
  Result<bool> read_more();

  std::size_t max_line_bytes_;
  bool is_raw_;
  bool is_at_start_ = true;
  bool is_at_end_ = false;
  std::string pending_;
};

}  // namespace keel::cli
