#pragma once

#include <fmt/core.h>

#include <utility>

#include <keel/services/gateway.hpp>
#include "common/text.hpp"

namespace keel::rpc {

/// What a client holds of a lease. It is tied to no client, connection or node, and outlives a
/// restart and a failover.
struct ReceiptHandle {
  /// For a push consumer, which only ever knows the first handle of a lease that is renewed for it.
  static constexpr TimeMs renewed = 0;

  std::string broker;
  Lease lease = {};
  TimeMs expires = renewed;

  ClientLease client_lease() const { return {broker, lease, expires == renewed}; }

  std::string text() const {
    return fmt::format("{} {} {} {} {} {} {} {} {} {}", lease.id.queue_id, lease.id.offset,
                       lease.id.taken_at, lease.position, lease.first_offset, lease.invisible_ms,
                       lease.revive_queue, lease.retry_mark, expires, broker);
  }

  /// Nothing if it is malformed or has expired.
  static std::optional<ReceiptHandle> read(std::string_view text, TimeMs now) {
    ReceiptHandle handle;
    Lease& lease = handle.lease;
    if (!take_numbers(text, lease.id.queue_id, lease.id.offset, lease.id.taken_at, lease.position,
                      lease.first_offset, lease.invisible_ms, lease.revive_queue, lease.retry_mark,
                      handle.expires) ||
        (handle.expires != renewed && handle.expires < now)) {
      return std::nullopt;
    }
    handle.broker = text;
    return handle;
  }
};

/// Invisible times may be from zero, or 10 s in a receive, to this.
inline constexpr TimeMs longest_invisible_ms = 12 * 3'600'000;

}  // namespace keel::rpc
