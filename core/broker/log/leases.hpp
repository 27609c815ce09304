// Reads and changes leases. Their rows are runs of offsets, kept in two tables that must agree.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "broker/log/writer.hpp"

namespace keel::broker {

using LeaseRows = decltype(State::leases.between({}, {}));

/// The reader's runs that hold an offset from `first` on. Some may have been cancelled.
LeaseRows leases_of(const State& state, GroupQueue reader, QueueOffset first = 0);

inline auto lease_ends_of(const State& state, GroupQueue reader) {
  constexpr TimeMs earliest = std::numeric_limits<TimeMs>::min();
  return state.lease_ends.between({reader, earliest}, {reader.next(), earliest});
}

/// Null if the message has none, or it has been cancelled.
const Lease* find_lease(const State& state, const LeasedMessage& message);

/// Does what `find_lease` does, but faster for several messages of one run.
class LeaseFinder {
 public:
  explicit LeaseFinder(const State& state) : state_(state) {}

  const Lease* find(const LeasedMessage& message);

 private:
  const State& state_;
  /// The run that was found last holds the messages from `first_` up to `end_`.
  const Lease* lease_ = nullptr;
  LeasedMessage first_;
  LeasedMessage end_;
};

using RunVisitor = FunctionRef<Visit(QueueOffset first, QueueOffset end, const Lease&)>;

/// Visits the leased offsets within the range, in order. It leaves out those that were cancelled.
void for_each_leased(const State& state, GroupQueue reader, QueueBounds range, RunVisitor visit);

/// The lowest offset that has a lease.
std::optional<QueueOffset> first_leased(const State& state, GroupQueue reader);

void put_run(Writer& writer, const LeasedMessage& first, const LeaseRun& run);
void erase_run(Writer& writer, const LeasedMessage& first, const LeaseRun& run);

/// Ends the reader's leases from `first` on, in this one append however many there are. It erases
/// at most `rows_left` runs, and marks the rest as cancelled, for the sweeper.
void cancel_leases(Writer& writer, GroupQueue reader, QueueOffset first, int& rows_left);

/// Gathers changes to the leases of single messages, and writes them as few rows.
class LeaseEdits {
 public:
  /// Of several changes to one message, the last counts.
  void set(const LeasedMessage& message, const Lease& lease) {
    edits_.push_back({message, lease, edits_.size()});
  }
  void end(const LeasedMessage& message) {
    edits_.push_back({message, std::nullopt, edits_.size()});
  }

  /// Call it at most once between two flushes, because it goes by the runs in the state.
  void stage(Writer& writer);

 private:
  struct Edit {
    LeasedMessage message;
    std::optional<Lease> lease;
    std::size_t number = 0;
  };

  void sort_edits();
  void cut_old_runs(Writer& writer) const;
  void put_new_runs(Writer& writer) const;

  std::vector<Edit> edits_;
};

}  // namespace keel::broker
