// The segments and runs that make up the log at one moment.
#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <keel/storage.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "common/frame.hpp"
#include "common/run.hpp"
#include "common/shared_bytes.hpp"

namespace keel::storage {

/// Whole appends, from `start` up to the next segment. `bytes` may reach past what is written.
struct Segment {
  Position start = 0;
  SharedBytes bytes;
  /// For error messages.
  std::string name;

  Error damage_at(Position position, std::string_view what) const;
};

/// Callbacks for damage, which run on the thread that found it. Either may be empty.
struct DamageListener {
  std::function<void(const RunPtr& substitute)> run_rebuilt = {};
  std::function<void(Position, const Error&)> record_unsound = {};
};

/// Whether a look-up may wait for the first check of a run. If not, it may find nothing.
enum class IndexCheck : std::uint8_t { wait, skip_unchecked };

/// Never changed once it is shared, so a reader needs no lock, and all that it found here stays
/// valid for as long as it holds the layout.
struct Layout {
  /// Oldest first, and never empty.
  std::vector<Segment> segments;
  /// They cover the log from its start to the tail, and one ends wherever a segment does.
  std::vector<RunPtr> runs;
  /// The intact run that ends where the log starts: it knows where each queue does. May be null.
  RunPtr last_expired;
  DamageListener damage_listener;
  /// Shared by all layouts from one cut of the log to the next. The promise is never set. Its
  /// future becomes ready when it is destroyed, which is when the last reader of those layouts has
  /// finished.
  std::shared_ptr<std::promise<void>> readers = std::make_shared<std::promise<void>>();

  Position start() const { return segments.front().start; }

  /// The position must not be below `start`, here and in the next two.
  const Segment& segment_at(Position position) const;
  /// The bytes from there to the end of that segment, or to `end` if that comes first.
  std::string_view bytes_at(Position position, Position end) const;
  /// The frame that is known to start there, or `damaged`.
  Result<Frame> frame_at(Position position, Position end) const;

  /// Tells the damage listener, and returns the error.
  Error report_damage(Position position, std::string_view what) const;

  /// The index of the first run that ends past `position`.
  std::size_t run_at(Position position) const;
  /// That run, rebuilt from the log first if it is damaged.
  Result<RunPtr> sound_run(std::size_t index) const;
  /// The queue's entries from `offset`, which a run must hold, to the end of that run.
  Result<std::span<const QueueEntry>> entries_from(QueueKey queue, QueueOffset offset,
                                                   IndexCheck index_check) const;

  /// The first segment boundary that leaves at most `limit` bytes, or else the last one.
  Position start_within(std::uint64_t limit, Position end) const;
  /// The last segment boundary that has only records from before `time` below it.
  Position start_since(TimeMs time) const;
};

using LayoutPtr = std::shared_ptr<const Layout>;

}  // namespace keel::storage
