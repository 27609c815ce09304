// Reads every byte of a closed log, and works out how its damaged parts can be bridged.
#pragma once

#include <cstdint>
#include <vector>

#include "common/layout.hpp"
#include "keel/storage.hpp"

namespace keel::storage {

/// A part of one segment that holds no sound record. It has room for a frame's header at least.
struct Hole {
  Position start = 0;
  Position end = 0;
  /// The epoch and time of the record before the hole.
  Epoch epoch = 0;
  TimeMs time = 0;
  /// The lost offsets that its placeholder frames must take up, so that their queues have no gap.
  std::vector<LostRecords> stands_for = {};
  /// How many more placeholder frames would fit.
  QueueOffset room = 0;
};

struct DamageReport {
  std::uint64_t sound_records = 0;
  std::vector<Hole> holes;
  std::vector<LostRecords> losses;
};

/// Looks at the log up to `end`, which its files need not reach. It uses no run but the last
/// expired one.
DamageReport scan_for_damage(const Layout& layout, Position end);

struct SoundEnds {
  Position frame;
  Position append;
};

/// Where the last segment's last sound frame and append end, whatever lies before them.
SoundEnds last_sound_ends(const Layout& layout);

}  // namespace keel::storage
