// Knows where every record is: the layout and the tail, behind the one lock that readers share
// with the writer.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <keel/storage.hpp>
#include <mutex>
#include <span>
#include <string_view>
#include <vector>

#include "common/layout.hpp"
#include "common/run.hpp"
#include "common/tail.hpp"
#include "common/truncated_log.hpp"

namespace keel::storage {

/// The log at one moment. It keeps every byte of it readable, even if that expires meanwhile.
struct LogView {
  LayoutPtr layout;
  /// The runs cover what is below this.
  Position tail_start = 0;
  Position end = 0;

  Result<Frame> frame_at(Position position, std::string& copy) const {
    return layout->frame_at(position, end, copy);
  }
};

/// Some consecutive entries of a queue. They are valid until the next look-up into this window.
struct QueueWindow {
  QueueWindow() = default;
  QueueWindow(const QueueWindow&) = delete;
  QueueWindow& operator=(const QueueWindow&) = delete;

  LogView view;
  std::span<const QueueEntry> entries;
  /// The tail changes, and a run's file can be cut, so entries are copied out.
  std::array<QueueEntry, 128> copied;
  /// A reader that needs fewer lowers this.
  std::size_t wanted = copied.size();
};

/// Threading: place, publish, freeze, start_segment and cut_to have one caller at a time. Any
/// thread may call the rest, but not expire_before beside cut_to. The lock is never held while the
/// log or a run is read for the first time.
class Catalog {
 public:
  /// The tail must start where the layout's runs end.
  Catalog(Layout layout, Tail tail);

  LogBounds bounds() const;
  LogView view() const;
  QueueBounds queue_bounds(QueueKey key, Position before) const;
  bool holds(QueueKey queue, QueueOffset offset) const;

  /// Fills the window from `offset` on: it is left empty only at the queue's end, or if
  /// `index_check` skips an unchecked run. Fails with `not_found` below its start.
  Status look_up(QueueKey key, QueueOffset offset, QueueWindow& window,
                 IndexCheck index_check = IndexCheck::wait) const;
  /// Searches every queue's index, so it is slow. Use it when the header at `position` may be
  /// damaged.
  Result<bool> has_record_at(Position position) const;
  /// Fills `positions` from the tail, oldest first. The view's runs hold the rest.
  LogView find_key_in_tail(std::uint64_t hash, std::vector<Position>& positions) const;
  /// The same for the key hashes that have these lower 32 bits.
  LogView find_hashes_in_tail(std::uint32_t bits, std::vector<std::uint64_t>& hashes) const;

  /// Says where the records would go. Nothing moves until their frames are published.
  void place(std::span<const RecordDraft> records, std::span<Placement> placements);
  /// Shows readers the whole appends that were just written at the end. Returns the new end.
  Position publish(std::string_view frames);
  /// Turns the tail into a run and returns that, or null if the tail is empty.
  RunPtr freeze();
  /// Makes this the last segment, in place of any that start there or later.
  void start_segment(Segment segment);

  /// Works out what a truncation at `end` would leave, and changes nothing.
  Result<TruncatedLog> plan_truncation(Position end) const;
  /// Shows readers only the truncated log, and waits until none has a view from before. The bytes
  /// past its end may then be changed.
  void cut_to(TruncatedLog truncated);

  void set_damage_listener(DamageListener damage_listener);
  /// Uses `fresh` in place of the segment whose bytes are `old`, if there still is one.
  void replace_segment_bytes(const SharedBytes& old, const SharedBytes& fresh);
  /// Uses `run` in place of the one for the same stretch, unless that has expired or was cut.
  void replace_run(const RunPtr& run);
  /// Drops the segments that lie wholly below `limit`, but never the last. Returns the layout
  /// that still has them, for the caller to release where it suits, or null if there were none.
  Result<LayoutPtr> expire_before(Position limit);
  void set_queue_start(QueueKey queue, QueueOffset start);
  void drop_queue(QueueKey queue);

 private:
  LogView view_locked() const;
  /// Returns the layout from before, so that it can be released with no lock held.
  LayoutPtr edit_layout_locked(FunctionRef<void(Layout&)> edit);

  mutable std::mutex mutex_;
  LayoutPtr layout_;
  Tail tail_;
};

}  // namespace keel::storage
