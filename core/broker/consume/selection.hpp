// Runs a filter over a stretch of one queue.
#pragma once

#include <chrono>
#include <vector>

#include "broker/consume/read_budget.hpp"
#include "broker/hosting/compiled_filter.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// The most index entries that one read passes.
inline constexpr std::size_t max_scanned_entries = 16'384;

/// How long a filter may keep a network thread.
inline constexpr std::chrono::microseconds inline_filter_time{200};

/// Returns false to decline the message, which ends the read before it.
using MessageTaker = FunctionRef<bool(const Message&)>;

/// Ends a scan that has taken too long. It looks at the clock seldom, since that costs as much as a
/// simple match.
class TimeSlice {
 public:
  using Clock = std::chrono::steady_clock;

  explicit TimeSlice(Clock::duration length) : end_(Clock::now() + length) {}

  /// Call it after each message. One that is delivered is no waste, so it earns some more time.
  bool count(const Message& message, bool was_taken);
  bool has_run_out() const { return has_run_out_; }

 private:
  Clock::time_point end_;
  std::uint32_t messages_ = 0;
  bool has_run_out_ = false;
};

/// How far a read came.
struct ReadEnd {
  QueueOffset next = 0;
  /// An error if the message at `next` could not be read or judged.
  Status outcome = {};
};

/// Passes messages to `take` until the budget or the slice is spent. With no `matcher`, it passes
/// all that `read` visits. `slice` may be null.
ReadEnd read_matching(const MessageReader& messages, const QueueRead& read,
                      CompiledFilter::Matcher* matcher, TimeSlice* slice, ReadBudget& budget,
                      MessageTaker take);

/// What a filter has selected in one stretch of a queue.
struct Selection {
  std::vector<QueueOffset> matches;
  ReadEnd end;
};

/// For a plugin's thread: finds as many matches as fit the budget, or as it can within `time`. A
/// filter whose cost is not bounded sees copies, so it never holds up the storage.
Selection select(const MessageReader& messages, QueueRead read, GroupId group,
                 CompiledFilter& filter, ReadBudget budget, TimeSlice::Clock::duration time);

}  // namespace keel::broker
