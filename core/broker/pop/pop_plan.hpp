#pragma once

#include <keel/services/popping.hpp>
#include <optional>
#include <vector>

#include "broker/consume/message_copies.hpp"
#include "broker/log/leases.hpp"
#include "broker/log/log_clock.hpp"
#include "broker/pop/filters_in_use.hpp"

namespace keel::broker {

/// All that one pop wants to change, and the rows on which it based that. It is made with no lock
/// held, so it is staged only if those rows are still as they were.
struct PopPlan {
  struct CursorMove {
    GroupQueue reader;
    std::optional<QueueOffset> before;
    /// Where the pop began to read.
    QueueOffset from = 0;
    QueueOffset after = 0;
    bool is_in_retry_topic = false;
  };

  struct SeenLease {
    LeasedMessage message;
    Lease lease;
  };

  struct LeaseChange {
    LeasedMessage message;
    /// Nothing ends the lease.
    std::optional<Lease> lease = {};
    /// The message is in the reply, and its lease gets its times from `start_leases`.
    bool is_delivery = false;
  };

  Epoch epoch = 0;
  /// Those that were in force for all that the cursors pass.
  const FiltersInUse& filters;
  /// One for each queue in which anything changes.
  std::vector<CursorMove> cursors = {};
  std::vector<SeenLease> seen = {};
  std::vector<LeaseChange> changes = {};
  /// Messages that had been kept for a filter, and that no filter in use selects any more.
  std::vector<LeasedMessage> filtered_out = {};
  std::vector<EncodedMessage> dead_letters = {};
  MessageCopies reply = {};
  /// A reset or a deletion may have ended leases on the same offsets, and left no trace of them.
  bool starts_afresh = false;

  /// For an ordered pop: links each delivery to its neighbours with the same order key.
  void link_deliveries(Order order);

  /// Gives the delivered messages their times, and returns the time that names their leases. That
  /// differs from `used_name`.
  TimeMs start_leases(const LogClock& clock, std::int64_t invisible_ms, TimeMs used_name,
                      LeaseEdits& edits) const;

  bool still_holds(const Writer& writer) const;
  void stage_cursors(Writer& writer) const;
  void stage_passages(Writer& writer) const;

 private:
  std::vector<QueueBounds> judged_again(const State& state, const CursorMove& move) const;
};

}  // namespace keel::broker
