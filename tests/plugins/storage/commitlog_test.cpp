// What the commitlog promises beyond the contract: its folder, its disk, retention and scale.
#include <fcntl.h>
#include <gtest/gtest.h>
#include <libdeflate.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <iterator>
#include <keel/bytes.hpp>
#include <limits>
#include <string>
#include <vector>

#include "plugins/storage/commitlog_store.hpp"

namespace keel::test {
namespace {

namespace fs = std::filesystem;
using conformance::Draft;
using conformance::Payloads;

constexpr std::int64_t hour_ms = 3'600'000;

class CommitLog : public testing::Test, protected CommitLogStore {
 protected:
  std::uint64_t bytes_in(std::string_view folder) const {
    std::uint64_t bytes = 0;
    for (const fs::path& file : files_in(folder)) bytes += fs::file_size(file);
    return bytes;
  }
};

/// While it lives, a write stops short at this offset of any file.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &old_limit_);
    const rlimit limit{bytes, old_limit_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~FileSizeLimit() {
    setrlimit(RLIMIT_FSIZE, &old_limit_);
    std::signal(SIGXFSZ, old_handler_);
  }

 private:
  sighandler_t old_handler_;
  rlimit old_limit_{};
};

std::ptrdiff_t open_descriptors() {
  return std::distance(fs::directory_iterator("/proc/self/fd"), {});
}

TEST_F(CommitLog, SecondBrokerIsRefusedUntilTheFirstStops) {
  open();
  EXPECT_TRUE(fails(try_open(), Cause::unavailable, path.string() + " is in use"));
  close();
  EXPECT_TRUE(try_open().ok());
}

TEST_F(CommitLog, NewerOrForeignFormatIsRefused) {
  must(try_open());
  write_file(path / "format", "keel commitlog 3\n");
  EXPECT_TRUE(fails(try_open(), Cause::unsupported, "has format 3"));
  write_file(path / "format", "A4");
  EXPECT_TRUE(fails(try_open(), Cause::damaged, "is not Keel's"));
}

TEST_F(CommitLog, UnwritableFolderIsRefusedWithTheFix) {
  write_file(path.parent_path(), "a file, which not even root can make a folder in");
  const auto opened = try_open();
  EXPECT_TRUE(fails(opened, Cause::io, path.string() + ": Not a directory"));
  EXPECT_TRUE(fails(opened, Cause::io, "Set storage.commitlog.path"));
}

TEST_F(CommitLog, OnlySyncFlushNeedsSync) {
  EXPECT_FALSE(must(try_open("flush = 'async'"))->traits().needs_sync);
  EXPECT_TRUE(must(plugins.create<Storage>("storage.commitlog", "path = '" + path.string() + "'"))
                  ->traits()
                  .needs_sync)
      << "sync is the default";
  EXPECT_TRUE(must(try_open("flush = 'sync'"))->traits().needs_sync);
}

TEST_F(CommitLog, SyncFlushAllocatesAheadInSmallSteps) {
  open("flush = 'sync'");
  append({1, "a"});
  EXPECT_GT(bytes_in("log"), storage->bounds().end);
  EXPECT_LE(bytes_in("log"), 2048 * kib);

  crash();
  open("flush = 'sync'");
  EXPECT_EQ(read({.queue = 1}), Payloads{"a"});
  EXPECT_EQ(plugins.log(), "") << "unused space is no torn append";
}

TEST_F(CommitLog, SmallSyncedAppendsOverwriteZerosAndNoneIsOverwritten) {
  open("flush = 'sync'");
  Payloads sent;
  for (std::size_t size = 1; size < 40 * kib; size += 997) {
    append({1, sent.emplace_back(size, 'x')});
    if (size > 1) continue;
    const int segment = ::open(files_in("log").front().c_str(), O_RDONLY | O_CLOEXEC);
    EXPECT_GE(lseek(segment, 0, SEEK_HOLE), 128 * kib);
    ::close(segment);
  }

  crash();
  open("flush = 'sync'");
  EXPECT_EQ(read({.queue = 1}), sent);
}

TEST_F(CommitLog, PositionsAreTheSameAsInMemory) {
  open(small_files);
  conformance::StorageDriver memory{must(plugins.create<Storage>("storage.memory"))};
  for (const std::size_t size : {40'000, 40'000, 0, 200'000, 1}) {
    const Draft draft{1, std::string(size, 'x'), 0, {7}};
    EXPECT_EQ(append(draft).position, memory.append(draft).position);
  }
  EXPECT_EQ(files_in("log").size(), 4U);
}

TEST_F(CommitLog, CopiesCrossSegmentSizesAndStorageKinds) {
  CommitLogStore large;
  large.open();
  const Payloads written = large.fill(1, 500 * kib);
  open(small_files);
  catch_up(large, 200 * kib);
  open(small_files);
  conformance::StorageDriver memory{must(plugins.create<Storage>("storage.memory"))};
  memory.catch_up(*this);

  EXPECT_EQ(files_in("log").size(), 3U) << "a batch larger than a segment gets one to itself";
  EXPECT_TRUE(read({.queue = 1}) == written);
  EXPECT_TRUE(must(memory.raw(0)) == must(large.raw(0)));
}

TEST_F(CommitLog, RawReadOverAnyDamagedByteFails) {
  open();
  append_all({{1, "a", 0, {7}}, {1, "b"}});
  for (Position byte = 0; byte < end(); ++byte) {
    flip_bit_at(byte);
    ASSERT_TRUE(fails(raw(0), Cause::damaged, files_in("log")[0].string())) << "byte " << byte;
    flip_bit_at(byte);
  }
}

TEST_F(CommitLog, CopyWithAnImpossibleOffsetIsRefusedThoughItsChecksumHolds) {
  open();
  append({1, "a"});
  std::string frame = must(raw(0));
  must(storage->truncate(0));
  for (const QueueOffset offset : {QueueOffset{-1}, std::numeric_limits<QueueOffset>::max()}) {
    store_big_endian<QueueOffset>(&frame[40], offset);
    store_big_endian<std::uint32_t>(&frame[4], libdeflate_crc32(0, &frame[8], frame.size() - 8));
    EXPECT_TRUE(fails(try_append_raw(frame), Cause::damaged, "no sound record"));
  }
}

TEST_F(CommitLog, CopyMayUseTheReserveAndIsWrittenWholeOrNotAtAll) {
  const conformance::StorageDriver memory{must(plugins.create<Storage>("storage.memory"))};
  memory.append({1, "whole"});
  memory.append({1, std::string(2000, 'x')});
  open("reserve = '1000000GiB'");
  {
    const FileSizeLimit limit(1000);
    EXPECT_TRUE(fails(try_append_raw(must(memory.raw(0))), Cause::io));
  }
  EXPECT_EQ(bytes_in("log"), 0U);
  catch_up(memory);
  EXPECT_EQ(bounds_of(1), (QueueBounds{0, 2}));
}

TEST_F(CommitLog, AppendThatBreaksTheContractIsRefused) {
  open();
  append({1, "a"});
  const std::vector<std::uint64_t> keys(max_keys_per_record + 1);
  EXPECT_TRUE(fails(try_append({{1, "b"}, {1, "c", 0, keys}}), Cause::invalid_argument, "keys"));
  EXPECT_TRUE(fails(try_append({{1, "b"}, {1, std::string(max_append_bytes, 'c')}}),
                    Cause::invalid_argument, "at most"));
  --time;
  EXPECT_TRUE(fails(try_append({{1, "b"}}), Cause::invalid_argument, "go back"));
  EXPECT_EQ(read({.queue = 1}), Payloads{"a"});
}

TEST_F(CommitLog, FrameForgedInAPayloadIsNotARecord) {
  // Another store makes a sound frame for the very position where the payload will lie.
  CommitLogStore forger;
  forger.open();
  const Position position = forger.append_all({{2, ""}, {1, "forged"}})[1].position;
  const Position end = forger.storage->bounds().end;
  const std::string frame = read_file(forger.files_in("log")[0]).substr(position, end - position);

  open();
  append({1, frame});
  ASSERT_EQ(read_file(files_in("log")[0]).find(frame), position);
  EXPECT_TRUE(fails(payload_at(position), Cause::not_found));
}

TEST_F(CommitLog, ReserveIsClosedToSendsButOpenToTheBroker) {
  open("reserve = '1000000GiB'");
  EXPECT_TRUE(fails(try_append({{1, "send"}}), Cause::no_space, "storage.commitlog.reserve"));
  must(try_append({{1, "state"}}, true));
  EXPECT_TRUE(fails(try_append({{1, "send"}}), Cause::no_space, "Free some space"));
  EXPECT_EQ(read({.queue = 1}), Payloads{"state"});
}

TEST_F(CommitLog, FailedWriteLeavesNothingBehind) {
  open();
  append({1, "a"});
  const Position end = storage->bounds().end;
  {
    const FileSizeLimit limit(1000);
    EXPECT_TRUE(fails(try_append({{1, "whole"}, {1, std::string(2000, 'x')}}), Cause::io));
  }
  EXPECT_EQ(bytes_in("log"), end);
  EXPECT_EQ(append({1, "b"}).offset, 1);
  open();
  EXPECT_EQ(read({.queue = 1}), (Payloads{"a", "b"}));
}

TEST_F(CommitLog, FailedSyncIsFinal) {
  open();
  append({1, "a"});
  fs::rename(path / "log", path / "away");
  EXPECT_TRUE(fails(sync(), Cause::io));
  fs::rename(path / "away", path / "log");

  EXPECT_TRUE(fails(sync(), Cause::io, "until Keel is restarted"));
  EXPECT_TRUE(fails(try_append({{1, "b"}}), Cause::io, "until Keel is restarted"));
  EXPECT_EQ(read({.queue = 1}), Payloads{"a"});
}

TEST_F(CommitLog, IndexThatCannotBeWrittenIsServedFromMemory) {
  open(small_files);
  fs::remove(path / "index");
  const Payloads written = fill(1, 100 * kib);
  EXPECT_TRUE(read({.queue = 1}) == written);

  open(small_files);
  EXPECT_TRUE(logged("the index stays in memory"));
  EXPECT_TRUE(read({.queue = 1}) == written);
}

TEST_F(CommitLog, AReadThatMayNotWaitLeavesTheFirstCheckOfARunToAnother) {
  open(small_files);
  fill(1, 200 * kib);
  open(small_files);
  const QueueRead hasty{.queue = 1, .max_scanned = 1, .only_from_memory = true};
  EXPECT_EQ(read(hasty).size(), 0U);
  EXPECT_EQ(read({.queue = 1, .max_scanned = 1}).size(), 1U);
  EXPECT_EQ(read(hasty).size(), 1U);
}

TEST_F(CommitLog, RetentionBySizeFreesTheDisk) {
  open("retention_size = '256KiB'");
  fill(1, 1024 * kib);
  storage->expire(end_of_log);
  const LogBounds log = storage->bounds();
  EXPECT_GT(log.end - log.start, 128 * kib);
  EXPECT_LE(log.end - log.start, 256 * kib);

  open();
  EXPECT_EQ(bytes_in("log"), log.end - log.start);
  EXPECT_EQ(position_of(files_in("index").front()), log.start);
}

TEST_F(CommitLog, QuietLogExpiresByAgeThoughNoSegmentFills) {
  open();
  append({1, "old"});
  advance(48 * hour_ms);
  const Position recent = append({1, "recent"}).position;

  advance(24 * hour_ms);
  EXPECT_EQ(storage->retention_goal(), 0U);
  advance(1);
  EXPECT_EQ(storage->retention_goal(), recent);
  storage->expire(end_of_log);
  EXPECT_EQ(bounds_of(1), (QueueBounds{1, 2}));
}

TEST_F(CommitLog, IdleLogExpiresWhollyAndRemembersWhereItWas) {
  open();
  append_all({{1, "a"}, {1, "b"}});
  const LogBounds log = storage->bounds();
  advance(73 * hour_ms);
  storage->expire(log.end - 1);
  EXPECT_EQ(storage->bounds().start, 0U);
  storage->expire(log.end);
  EXPECT_EQ(storage->bounds().start, log.end);

  open();
  EXPECT_EQ(bytes_in("log"), 0U);
  EXPECT_EQ(storage->bounds().epoch, log.epoch);
  EXPECT_EQ(storage->bounds().time, log.time);
  const Placement placed = append({1, "c"});
  EXPECT_EQ(placed.position, log.end);
  EXPECT_EQ(placed.offset, 2);
}

TEST_F(CommitLog, SnapshotDoesNotKeepAnOldSegmentAlive) {
  open();
  append({1, "old"});
  open();
  advance(73 * hour_ms);
  const Position snapshot = append({2, "snapshot"}).position;
  storage->expire(snapshot);
  EXPECT_EQ(storage->bounds().start, snapshot);
}

TEST_F(CommitLog, TenThousandQueuesAndManySegmentsCostNoDescriptors) {
  constexpr QueueKey queues = 10'000;
  open(small_files);
  const std::ptrdiff_t descriptors = open_descriptors();
  for (QueueKey first = 0; first < 2 * queues; first += 1000) {
    std::vector<Draft> drafts;
    for (QueueKey i = first; i < first + 1000; ++i)
      drafts.push_back({i % queues, std::to_string(i)});
    append_all(drafts);
  }
  constexpr int in_use_by_background_threads = 2;
  EXPECT_LE(open_descriptors(), descriptors + in_use_by_background_threads);

  open(small_files);
  EXPECT_EQ(open_descriptors(), descriptors);
  for (QueueKey queue = 0; queue < queues; ++queue) {
    ASSERT_EQ(read({.queue = queue}),
              (Payloads{std::to_string(queue), std::to_string(queue + queues)}));
  }
}

}  // namespace
}  // namespace keel::test
