#pragma once

#include <concepts>
#include <keel/storage.hpp>
#include <limits>
#include <map>
#include <utility>
#include <vector>

#include "broker/state/state.hpp"

namespace keel::broker {

class Writer;

/// A consumer group is active for so long after it last had a member or moved an offset.
inline constexpr TimeMs active_for_ms = 7 * 24 * TimeMs{3'600'000};
/// A group's activity is written at most once in this time, and taken to have lasted through it.
inline constexpr TimeMs activity_resolution_ms = 3'600'000;

/// Whether activity of the group at `now` would need a new row.
bool is_activity_stale(const State& state, GroupId group, TimeMs now);

/// The messages that retention has taken from the reader, and that no row counts yet.
std::int64_t uncounted_losses(const State& state, GroupQueue reader, QueueOffset queue_start);

/// Adds two things to each append that changes a reader's rows: the count of the messages that
/// expired before the reader finished them, and the time at which its group was active.
///
/// The change may be what erases the evidence of a loss, as when a commit jumps over the gap. Since
/// the writer shows every change to this class, no pull, pop, reset or sweep can forget to count.
///
/// Threading: only under the write lock.
class ReaderLedger {
 public:
  /// By group and topic.
  using Losses = std::map<NamePair, std::int64_t>;

  explicit ReaderLedger(const Storage& storage) : storage_(storage) {}

  /// The next append should count this reader's losses.
  void note(GroupQueue reader) { entry(reader); }

  /// The next append puts this row of table `T`, or with no value erases it.
  template <typename T>
  void note_change(const State& state, const typename T::Key& key, const typename T::Value* value) {
    if constexpr (std::same_as<T, decltype(State::offsets)>) {
      if (value != nullptr) note_offset(state, key, *value);
    } else if constexpr (std::same_as<T, decltype(State::subscriptions)>) {
      if (value != nullptr) note_subscription(state, key, *value);
    } else if constexpr (std::same_as<T, decltype(State::leases)>) {
      entry(key.reader).is_active |= value != nullptr;
    } else if constexpr (!std::same_as<T, decltype(State::expired_unread)> &&
                         (std::same_as<typename T::Key, GroupQueue> || requires { key.reader; })) {
      note(reader_of(key));
    }
  }

  /// Call it last before a flush. It goes by the state as it is before the staged changes.
  void stage(Writer& writer);
  /// Call the first if that flush succeeds, and the second after it in any case.
  void confirm();
  void discard();

  /// What has been confirmed since the last call.
  Losses take_losses() { return std::exchange(confirmed_, {}); }
  /// The readers of lite topics whose rows have changed since the last call.
  std::vector<GroupQueue> take_lite_readers() { return std::exchange(lite_readers_, {}); }

 private:
  struct Entry {
    GroupQueue reader;
    /// The lowest offset at which the append places the reader.
    QueueOffset placed_at = std::numeric_limits<QueueOffset>::max();
    bool is_active = false;
  };

  Entry& entry(GroupQueue reader);
  void note_offset(const State& state, GroupQueue reader, QueueOffset next);
  void note_subscription(const State& state, GroupQueue reader, const TopicSubscription& row);
  void stage_losses(Writer& writer, const Entry& noted);

  const Storage& storage_;
  /// Sorted by reader.
  std::vector<Entry> entries_;
  Losses staged_;
  Losses confirmed_;
  std::vector<GroupQueue> lite_readers_;
};

}  // namespace keel::broker
