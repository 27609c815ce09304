#pragma once

#include <keel/services/popping.hpp>
#include <utility>

#include "fields.hpp"

namespace keel::rpc {

/// What a client holds of a lease. It is tied to no client or connection, and outlives a restart.
struct ReceiptHandle {
  /// For a push consumer, which only ever knows the first handle of a lease that is renewed for it.
  static constexpr TimeMs renewed = 0;

  LeaseId lease = {};
  TimeMs expires = renewed;

  std::string text() const {
    return fmt::format("{} {} {} {}", lease.queue_id, lease.offset, lease.taken_at, expires);
  }

  /// Nothing if it is malformed or has expired.
  static std::optional<ReceiptHandle> read(std::string_view text, TimeMs now) {
    const auto numbers = read_numbers<4>(text);
    if (!numbers) return std::nullopt;
    const auto [queue_id, offset, taken_at, expires] = *numbers;
    if (!std::in_range<std::int32_t>(queue_id) || (expires != renewed && expires < now)) {
      return std::nullopt;
    }
    return ReceiptHandle{{static_cast<std::int32_t>(queue_id), offset, taken_at}, expires};
  }
};

/// Invisible times may be from zero, or 10 s in a receive, to this.
inline constexpr TimeMs longest_invisible_ms = 12 * 3'600'000;

}  // namespace keel::rpc
