#pragma once

#include <fmt/core.h>

#include <random>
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
  /// From `expiry_at`.
  TimeMs expires = renewed;

  /// Joins a steady time with a mark of this process, since no other can compare that time with its
  /// own. Other processes leave it to the master, which refuses a lease that has been replaced.
  static TimeMs expiry_at(TimeMs steady_time) {
    constexpr int time_bits = 44;
    static const TimeMs mark = 1 + (std::random_device{}() % ((1 << 18) - 1));
    return (mark << time_bits) + steady_time;
  }

  ClientLease client_lease() const { return {broker, lease, expires == renewed}; }

  std::string text() const {
    return fmt::format("{} {} {} {} {} {} {} {} {} {}", lease.id.queue_id, lease.id.offset,
                       lease.id.taken_at, lease.position, lease.first_offset, lease.invisible_ms,
                       lease.revive_queue, lease.retry_mark, expires, broker);
  }

  /// Nothing if it is malformed or has expired. `now` is a steady time.
  static std::optional<ReceiptHandle> read(std::string_view text, TimeMs now) {
    ReceiptHandle handle;
    Lease& lease = handle.lease;
    if (!take_numbers(text, lease.id.queue_id, lease.id.offset, lease.id.taken_at, lease.position,
                      lease.first_offset, lease.invisible_ms, lease.revive_queue, lease.retry_mark,
                      handle.expires) ||
        (handle.expires >= expiry_at(0) && handle.expires < expiry_at(now))) {
      return std::nullopt;
    }
    handle.broker = text;
    return handle;
  }
};

/// Invisible times may be from zero, or 10 s in a receive, to this.
inline constexpr TimeMs longest_invisible_ms = 12 * 3'600'000;

}  // namespace keel::rpc
