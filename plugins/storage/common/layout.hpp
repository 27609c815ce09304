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

/// Callbacks for damage, which run on the thread that found it. Any may be empty.
struct DamageListener {
  std::function<void(const RunPtr& substitute)> run_rebuilt = {};
  std::function<void(Position, const Error&)> record_unsound = {};
  std::function<void(const Segment&)> pages_lost = {};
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
  /// The frame that is known to start there, or `damaged`. A frame of a mapped file is checked and
  /// returned in `copy`, so that it stays sound whatever happens to the file during its use.
  Result<Frame> frame_at(Position position, Position end, std::string& copy) const;
  /// Tells the damage listener if the segment there has lost pages.
  void report_lost_pages(Position position) const;

  /// Tells the damage listener, and returns the error.
  Error report_damage(Position position, std::string_view what) const;

  /// The index of the first run that ends past `position`.
  std::size_t run_at(Position position) const;
  /// Returns what `read` makes of that run, which is rebuilt from the log first if it is damaged.
  /// If it turns out damaged during the call, `read` is called again. It must keep no view.
  template <typename Read>
  Result<std::invoke_result_t<Read, const Run&>> read_run(std::size_t index,
                                                          const Read& read) const {
    while (true) {
      const Result<RunPtr> run = sound_run(index);
      if (!run) return run.error();
      auto value = read(**run);
      if ((*run)->intact()) return value;
    }
  }
  /// As Run::checkpoint, of that run or its substitute.
  Result<RunPtr> checkpoint_of(std::size_t index) const {
    return read_run(index, [](const Run& run) { return run.checkpoint(); });
  }

  /// Copies the queue's entries from `offset`, which a run must hold, up to the end of that run or
  /// of `out`. Returns how many.
  Result<std::size_t> copy_entries(QueueKey queue, QueueOffset offset, IndexCheck index_check,
                                   std::span<QueueEntry> out) const;

  /// The first segment boundary that leaves at most `limit` bytes, or else the last one.
  Position start_within(std::uint64_t limit, Position end) const;
  /// The last segment boundary that has only records from before `time` below it.
  Position start_since(TimeMs time) const;

  /// Use it through `read_run`. A substitute is on the heap, and so stays intact.
  Result<RunPtr> sound_run(std::size_t index) const;
};

using LayoutPtr = std::shared_ptr<const Layout>;

}  // namespace keel::storage
