// Power cuts while a replica's log is shortened or emptied.

#include <fmt/core.h>
#include <gtest/gtest.h>

#include <keel/conformance/storage_driver.hpp>

#include "reliability/simulated_disk.hpp"
#include "support/plugin_rig.hpp"
#include "support/results.hpp"

namespace keel::test {
namespace {

class LogTrial {
 public:
  explicit LogTrial(unsigned seed) : dice_(seed) {}

  void run() {
    for (int cut = 0; cut < 5 && !testing::Test::HasFailure();) {
      disk_.die_after(dice_.below(dice_.one_in(4) ? 30 : 300));
      try {
        open();
        while (!disk_.is_dead()) act();
      } catch (const std::runtime_error& error) {
        ASSERT_TRUE(disk_.is_dead()) << error.what();
      }
      log_.storage.reset();
      if (dice_.one_in(4)) {
        disk_.keep_page_cache();
      } else {
        disk_.cut_power(dice_);
        ++cut;
      }
    }
    open();
  }

 private:
  using Records = std::vector<std::pair<Position, std::string>>;

  void open() {
    log_.storage = must(rig_.create<Storage>(
        "storage.commitlog",
        fmt::format("path = '{}'\nflush = 'async'\nflush_interval = '1h'\nsegment_size = '64KiB'\n"
                    "checkpoint_size = '16KiB'\nreserve = '4KiB'",
                    disk_.path().c_str())));
    Records found;
    must(log_.storage->read_queue({.queue = 1}, [&](const Record& record) {
      found.emplace_back(record.position, record.payload);
      return Visit::proceed;
    }));
    ASSERT_GE(found.size(), durable_);
    ASSERT_LE(found.size(), written_.size());
    written_.resize(found.size());
    ASSERT_TRUE(found == written_) << "it is no prefix of what was written";
    durable_ = found.size();
  }

  void act() {
    const int choice = dice_.below(40);
    if (choice < 34) {
      written_.emplace_back(log_.end(),
                            std::to_string(++appends_) + std::string(dice_.below(12'000), '.'));
      log_.append({.queue = 1, .payload = written_.back().second});
    } else if (choice < 36) {
      must(log_.sync());
      durable_ = written_.size();
    } else if (choice < 39 && !written_.empty()) {
      const std::size_t kept = dice_.below(written_.size());
      durable_ = std::min(durable_, kept);
      must(log_.storage->truncate(written_[kept].first));
      written_.resize(durable_ = kept);
    } else {
      durable_ = 0;
      must(log_.storage->restart_at(dice_.below(1'000'000)));
      written_.clear();
    }
  }

  Dice dice_;
  SimulatedDisk disk_;
  PluginRig rig_;
  conformance::StorageDriver log_;
  Records written_;
  std::size_t durable_ = 0;
  int appends_ = 0;
};

TEST(PowerCuts, ATruncatedOrRestartedLogIsLeftAsAPrefix) {
  for (unsigned seed = 0; seed < seed_count(20) && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    EXPECT_NO_THROW(LogTrial{seed}.run());
  }
}

}  // namespace
}  // namespace keel::test
