#include "commitlog/append_reader.hpp"

#include <algorithm>
#include <cstdint>

#include "common/frame.hpp"

namespace keel::storage {
namespace {

constexpr std::uint64_t usual_batch_bytes = std::uint64_t{4} << 20;

/// Whether the frame at the front of `rest` may be sound, and only reach past its end.
bool may_continue(std::string_view rest, Position position) {
  if (rest.size() < Frame::header_bytes) return true;
  const Frame frame(rest.data());
  return frame.position() == position && frame.size() > rest.size() &&
         frame.size() <= 2 * max_append_bytes;
}

}  // namespace

Result<std::string_view> AppendReader::next() {
  const std::uint64_t left = std::max(limit_, position_) - position_;
  for (std::uint64_t wanted = usual_batch_bytes;; wanted *= 2) {
    buffer_.resize(std::min(wanted, left));
    const Result<std::string_view> bytes = file_.read_at(position_ - file_start_, buffer_);
    if (!bytes) return bytes.error();

    std::size_t sound = 0;
    Scan scan;
    do {
      scan = scan_append(bytes->substr(sound), position_ + sound);
      sound += scan.size;
    } while (scan.size > 0);

    if (sound > 0 || bytes->size() < wanted ||
        !may_continue(bytes->substr(scan.fault - position_), scan.fault)) {
      position_ += sound;
      return bytes->substr(0, sound);
    }
  }
}

}  // namespace keel::storage
