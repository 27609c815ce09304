#pragma once

#include <optional>
#include <vector>

#include "broker/consume/message_copies.hpp"
#include "broker/log/leases.hpp"
#include "broker/log/log_clock.hpp"

namespace keel::broker {

/// All that one pop wants to change, and the rows on which it based that. It is made with no lock
/// held, so it is staged only if those rows are still as they were.
struct PopPlan {
  struct CursorMove {
    GroupQueue reader;
    std::optional<QueueOffset> before;
    QueueOffset after = 0;
  };

  struct SeenLease {
    LeasedMessage message;
    Lease lease;
  };

  struct LeaseChange {
    LeasedMessage message;
    /// Nothing ends the lease. One with deliveries gets its times from `start_leases`.
    std::optional<Lease> lease = {};
  };

  Epoch epoch = 0;
  /// One for each queue in which anything changes.
  std::vector<CursorMove> cursors = {};
  std::vector<SeenLease> seen = {};
  std::vector<LeaseChange> changes = {};
  std::vector<EncodedMessage> dead_letters = {};
  MessageCopies reply = {};

  /// Gives the delivered messages their times, and returns the time that names their leases.
  TimeMs start_leases(const LogClock& clock, std::int64_t invisible_ms, LeaseEdits& edits) const;

  bool still_holds(const Writer& writer) const;
  void stage_cursors(Writer& writer) const;
};

}  // namespace keel::broker
