#pragma once

#include <filesystem>
#include <memory>

#include "reliability/seeds.hpp"

namespace keel::test {

/// A real folder that can lose power. This program defines the C library's calls that change files,
/// so it sees all that the unchanged commitlog plugin does there, and knows what has been synced.
/// There is one at a time.
class SimulatedDisk {
 public:
  SimulatedDisk();
  ~SimulatedDisk();

  const std::filesystem::path& path() const;

  /// After so many more calls, each one fails and changes nothing.
  void die_after(int calls);
  bool is_dead() const;
  /// The next sync of a log file fails, and its pages never reach the disk. Later syncs succeed.
  void fail_one_sync();

  /// Each brings the disk back to life. Nothing may have its files open.
  void keep_page_cache();
  /// Also gives the machine a new boot id.
  void cut_power(Dice& dice);

  struct Parts;

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::test
