#include "cli/framework/input_lines.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "common/byte_order_mark.hpp"
#include "common/text.hpp"
#include "kernel/units.hpp"

namespace keel::cli {

/// Whether a line has been completed.
Result<bool> InputLines::read_more() {
  constexpr std::size_t chunk_bytes = std::size_t{256} << 10;
  if (pending_.size() > max_line_bytes_) {
    return Error{
        Cause::limit_reached,
        fmt::format("a line is longer than {}. Split it.",
                    format_quantity(static_cast<std::int64_t>(max_line_bytes_), size_units))};
  }
  const std::size_t before = pending_.size();
  pending_.resize(before + chunk_bytes);
  const ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, &pending_[before], chunk_bytes));
  if (got < 0)
    return Error{Cause::io,
                 "cannot read standard input: " + std::generic_category().message(errno)};
  pending_.resize(before + got);
  is_at_end_ = got == 0;
  const bool is_only_a_mark = is_at_start_ && !is_raw_ && pending_ == byte_order_mark;
  if (is_at_end_ && !pending_.empty() && !is_only_a_mark) pending_ += '\n';
  return pending_.find('\n', before) != std::string::npos;
}

Result<std::vector<std::string>> InputLines::next() {
  for (bool has_line = false; !has_line && !is_at_end_;) {
    const Result<bool> completed = read_more();
    if (!completed) return completed.error();
    has_line = *completed;
  }
  std::string_view rest = pending_;
  if (std::exchange(is_at_start_, false) && !is_raw_) {
    if (is_utf16(rest)) {
      return Error{Cause::invalid_argument,
                   "the input is UTF-16. Save it as UTF-8, or add --raw to send its bytes."};
    }
    rest = without_byte_order_mark(rest);
  }
  std::vector<std::string> lines;
  for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;
       rest.remove_prefix(end + 1)) {
    std::string& line = lines.emplace_back(rest.substr(0, end));
    if (!is_raw_ && line.ends_with('\r')) line.pop_back();
  }
  pending_.erase(0, pending_.size() - rest.size());
  return lines;
}

}  // namespace keel::cli
