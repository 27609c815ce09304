// What truncate and restart_at do to the commitlog's files, and what a crash in them leaves.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <functional>
#include <future>
#include <string>
#include <thread>
#include <vector>

#include "plugins/storage/commitlog_store.hpp"
#include "plugins/storage/watched_syncs.hpp"

namespace {

std::atomic<bool> write_back_fails = false;
std::atomic<bool> disk_is_slow = false;
std::atomic<int> write_backs = 0;

}  // namespace

// The plugin finds this before the C library's.
extern "C" [[gnu::visibility("default")]] int sync_file_range(int fd, off64_t offset, off64_t count,
                                                              unsigned flags) {
  ++write_backs;
  if (disk_is_slow) std::this_thread::sleep_for(std::chrono::milliseconds{2});
  if (!write_back_fails)
    return static_cast<int>(::syscall(SYS_sync_file_range, fd, offset, count, flags));
  errno = EIO;
  return -1;
}

namespace keel::test {
namespace {

namespace fs = std::filesystem;
using conformance::Payloads;

// The kernel reports a write error once, so the sync after it would succeed.
TEST(LargeSync, FailsIfOneOfItsSlicesDoes) {
  CommitLogStore store;
  store.open();
  store.append({1, std::string(5 << 20, 'x')});
  write_back_fails = true;
  EXPECT_TRUE(fails(store.sync(), Cause::io, "until Keel is restarted"));
  write_back_fails = false;
}

TEST(LargeSync, StopsSlicingOnceItHasTakenTheFlushInterval) {
  CommitLogStore store;
  store.flush_interval = "1ms";
  store.open();
  write_backs = 0;
  disk_is_slow = true;
  store.append({1, std::string(9 << 20, 'x')});
  must(store.sync());
  disk_is_slow = false;
  EXPECT_LE(write_backs, 1);
}

class Cutting : public testing::Test, protected CommitLogStore {
 protected:
  /// Several segments and runs on both sides of `cut`, and some that have expired.
  Cutting() {
    open(settings);
    written = fill(1, 330 * kib);
    storage->expire(end_of_log);
    cut = end();
    kept = std::ssize(written);
    for (const std::string& payload : fill(1, 130 * kib)) written.push_back(payload);
    old = storage->bounds();
    identity = storage->traits().identity;
  }

  /// Copies of the store as each sync finds it. Every change is synced before the next is made, so
  /// these are all that a kill or a power cut can leave.
  std::vector<fs::path> crashes_in(const std::function<Status()>& change) {
    std::vector<fs::path> copies;
    const SyncWatch watch{EIO, [&] {
                            copies.push_back(temporary.path() / std::to_string(copies.size()));
                            fs::copy(path, copies.back(), fs::copy_options::recursive);
                            return true;
                          }};
    must(change());
    EXPECT_GT(copies.size(), 10U);
    return copies;
  }

  /// Opens the store at `copy`, and returns how many of the records written it knows of.
  QueueOffset expect_prefix_in(const fs::path& copy) {
    SCOPED_TRACE(copy);
    path = copy;
    open(settings);
    EXPECT_EQ(storage->traits().identity, identity);
    const auto [first, last] = bounds_of(1);
    EXPECT_TRUE(read({.queue = 1, .from = first}) ==
                Payloads(written.begin() + first, written.begin() + last));
    return last;
  }

  const std::string settings = std::string(small_files) + "retention_size = '256KiB'";
  Payloads written;
  LogBounds old;
  std::uint64_t identity = 0;
  Position cut = 0;
  QueueOffset kept = 0;
};

TEST_F(Cutting, CrashAtAnyStepOfATruncationLeavesAPrefixThatHoldsAllThatWasKept) {
  for (const fs::path& copy : crashes_in([&] { return storage->truncate(cut); })) {
    EXPECT_GE(expect_prefix_in(copy), kept);
    EXPECT_EQ(storage->bounds().start, old.start);
  }
  EXPECT_EQ(end(), cut) << "the last step was not synced";
  EXPECT_EQ(plugins.log(), "");
}

struct Restarting : Cutting, testing::WithParamInterface<Position> {};

TEST_P(Restarting, CrashAtAnyStepLeavesAPrefixOrTheNewLog) {
  const Position start = GetParam();
  for (const fs::path& copy : crashes_in([&] { return storage->restart_at(start); })) {
    expect_prefix_in(copy);
    const LogBounds log = storage->bounds();
    EXPECT_TRUE(log.start == old.start || (log.start == start && log.end == start)) << copy;
  }
  EXPECT_EQ(end(), start);
  EXPECT_EQ(plugins.log(), "");
}

INSTANTIATE_TEST_SUITE_P(BelowWithinAndAbove, Restarting,
                         testing::Values(1000, 200'000, 9'000'000));

TEST_F(Cutting, DiskThatFailsMidwayStopsAllWritesUntilTheNextStart) {
  {
    const SyncWatch watch{EIO, [syncs = 0]() mutable { return ++syncs < 4; }};
    EXPECT_TRUE(fails(storage->truncate(cut), Cause::io, "until Keel is restarted"));
  }
  EXPECT_TRUE(fails(try_append({{1, "a"}}), Cause::io));
  EXPECT_TRUE(fails(storage->restart_at(0), Cause::io));
  EXPECT_EQ(bounds_of(1).end, kept);
  EXPECT_GE(expect_prefix_in(path), kept);
}

TEST_F(Cutting, RemovedRecordsNeverComeBack) {
  must(storage->truncate(cut));
  fill(1, 1);  // It ends just where a removed record began.
  crash();
  EXPECT_EQ(expect_prefix_in(path), kept + 1);
}

TEST_F(Cutting, PositionsThatWereSyncedOnceAreSyncedAgain) {
  must(sync());
  must(storage->truncate(cut));
  append({1, "a"});
  fs::rename(path / "log", path / "away");
  EXPECT_TRUE(fails(sync(), Cause::io)) << "it did not go to the disk";
}

TEST_F(Cutting, RunsThatWaitForTheDiskAreNotStoredAfterTheirCut) {
  open(settings);
  fs::rename(path / "index", path / "away");
  fill(1, 100 * kib);
  EXPECT_TRUE(fails(storage->truncate(end() + 1), Cause::invalid_argument));
  ASSERT_TRUE(logged("the index stays in memory"));
  fs::rename(path / "away", path / "index");

  must(storage->truncate(cut));
  fill(1, 20 * kib);
  const Position log_end = end();
  close();
  EXPECT_LE(position_of(files_in("index").back()), log_end);
}

TEST_F(Cutting, FileIsNotCutUnderAReader) {
  const Position last = append({1, "last"}).position;
  std::future<Status> truncated;
  must(storage->read_at(last, [&](const Record& record) {
    truncated = std::async(std::launch::async, [&] { return storage->truncate(cut); });
    const auto waits = [&](int milliseconds) {
      return truncated.wait_for(std::chrono::milliseconds(milliseconds)) !=
             std::future_status::ready;
    };
    while (end() != cut) ASSERT_TRUE(waits(1));
    EXPECT_EQ(bounds_of(1).end, kept);
    storage->expire(end_of_log);  // It must not wait for the truncation.
    EXPECT_TRUE(waits(100));
    EXPECT_EQ(record.payload, "last");
  }));
  must(truncated.get());
}

TEST_F(Cutting, DamagedRunBelowTheCutIsRebuilt) {
  close();
  for (const fs::path& run : files_in("index")) {
    const Position run_end = position_of(run);
    if (run_end > old.start && run_end <= cut) flip_bit(run, fs::file_size(run) - 1);
  }
  open(settings);
  must(storage->truncate(cut));
  EXPECT_TRUE(logged("has been rebuilt"));
  EXPECT_EQ(expect_prefix_in(path), kept);
}

}  // namespace
}  // namespace keel::test
