// Which queue a message group belongs to. It is the one that RocketMQ's proxy picks.
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>

namespace keel {
namespace detail {

/// Java's String.hashCode, which runs over UTF-16 units.
inline std::int32_t java_hash(std::string_view utf8) {
  std::uint32_t hash = 0;
  for (std::size_t at = 0; at < utf8.size();) {
    const auto lead = static_cast<unsigned char>(utf8[at++]);
    const int length = std::countl_one(lead);
    std::uint32_t point = lead & (0x7FU >> length);
    for (int i = 1; i < length && at < utf8.size(); ++i) point = point << 6 | (utf8[at++] & 0x3F);
    if (point > 0xFFFF) {
      hash = hash * 31 + 0xD800 + ((point - 0x10000) >> 10);
      point = 0xDC00 + (point & 0x3FF);
    }
    hash = hash * 31 + point;
  }
  return static_cast<std::int32_t>(hash);
}

}  // namespace detail

/// Lamping and Veach's jump consistent hash, so adding a queue moves the fewest groups.
inline std::int32_t queue_of_message_group(std::string_view group, std::int32_t queues) {
  auto state = static_cast<std::uint64_t>(std::int64_t{detail::java_hash(group)});
  std::int32_t queue = 0;
  for (double jump = 0; jump < queues;) {
    queue = static_cast<std::int32_t>(jump);
    state = state * 2'862'933'555'777'941'757 + 1;
    jump = (queue + 1) * (0x1p31 / static_cast<double>((state >> 33) + 1));
  }
  return queue;
}

}  // namespace keel
