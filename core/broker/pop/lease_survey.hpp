#pragma once

#include <absl/container/btree_set.h>

#include <keel/services/popping.hpp>
#include <optional>
#include <vector>

#include "broker/log/scheduler.hpp"
#include "broker/pop/filters_in_use.hpp"

namespace keel::broker {

struct LeasedOffset {
  QueueOffset offset = 0;
  Lease lease;
};

/// A bounded copy of what a queue's rows mean for one pop, which can then read with no lock held.
struct LeaseSurvey {
  /// A queue gives a pop no new messages while it keeps this many for other filters.
  static constexpr std::size_t max_kept = 4'096;

  struct Query {
    GroupQueue reader;
    Order order = Order::none;
    TimeMs now = 0;
    /// The queue's first offset.
    QueueOffset start = 0;
    std::int32_t wanted_messages = 0;
    const FiltersInUse& filters;
    /// As in `Verdicts`.
    std::uint32_t origin = 0;

    Standing standing(const Lease& lease) const { return filters.standing(lease.verdicts, origin); }
  };

  static LeaseSurvey take(const State& state, const Query& query);

  /// The leases that an attempt holds, by offset.
  static std::vector<LeasedOffset> held_by(const State& state, GroupQueue reader,
                                           std::uint32_t attempt, TimeMs now);

  /// Messages with one key go out in order. An order by queue gives them all the same key.
  static OrderKey key_in(Order order, OrderKey stored) {
    return order == Order::by_queue ? 0 : stored;
  }

  bool is_fresh_start() const { return !cursor || has_reset_row; }
  bool blocks_queue(Order order) const { return order == Order::by_queue && !blocked.empty(); }

  /// The group's offset: the messages below it are acknowledged, or have a lease.
  std::optional<QueueOffset> cursor;
  bool has_reset_row = false;
  bool has_leases = false;
  /// The sweeper is still erasing leases that a reset has cancelled.
  bool is_being_swept = false;

  /// The leases that have run out, by offset, apart from those that are kept for others.
  std::vector<LeasedOffset> due;
  bool has_more_due = false;
  /// The leases at or past the cursor, which exist only if a commit has moved it back.
  std::vector<LeasedOffset> ahead;
  /// New messages may be taken only below this offset.
  QueueOffset new_below = std::numeric_limits<QueueOffset>::max();

  /// For an ordered pop: the keys that have a message out.
  absl::btree_set<OrderKey> blocked;
  /// The keys that are blocked only after the due leases, by a message that is kept for others.
  absl::btree_set<OrderKey> kept_keys;
  std::size_t passed_over = 0;
  /// How many messages wait for other filters or, in the retry topic, for other topics' pops.
  std::size_t kept = 0;

  /// When the next lease runs out.
  TimeMs alarm = never;
};

}  // namespace keel::broker
