// What the commitlog makes of files that a crash or a bad disk has left.
#include <gtest/gtest.h>
#include <libdeflate.h>

#include <filesystem>
#include <keel/bytes.hpp>
#include <string>

#include "plugins/storage/commitlog_store.hpp"

namespace keel::test {
namespace {

namespace fs = std::filesystem;
using conformance::Payloads;

class Recovery : public testing::Test, protected CommitLogStore {
 protected:
  /// Gives the marker another boot id, as if the machine had restarted.
  void reboot() const {
    std::string marker = read_file(path / "synced");
    marker.back() ^= 1;
    store_big_endian<std::uint32_t>(marker.data(),
                                    libdeflate_crc32(0, &marker[4], marker.size() - 4));
    write_file(path / "synced", marker);
  }

  /// A closed store of several segments. Every record is in queue 1, and has key 7.
  Payloads write_store() {
    open(small_files);
    Payloads written = fill(1, 300 * kib, 7);
    close();
    return written;
  }

  void expect_whole(const Payloads& written) {
    EXPECT_TRUE(read({.queue = 1}) == written);
    EXPECT_TRUE(find({.key_hash = 7}) == Payloads(written.rbegin(), written.rend()));
  }
};

TEST_F(Recovery, KilledProcessLosesNothing) {
  open(small_files);
  const Payloads written = fill(1, 300 * kib, 7);
  const fs::path copy = temporary.path() / "copy";
  fs::create_directory(copy);
  for (const char* part : {"format", "synced", "log"}) fs::copy(path / part, copy / part);
  close();

  path = copy;
  open(small_files);
  expect_whole(written);
  EXPECT_EQ(plugins.log(), "");
}

TEST_F(Recovery, TailMayBeLostOnlyAfterAnUncleanStopAndAReboot) {
  open();
  crash();
  open();
  EXPECT_FALSE(storage->traits().tail_may_be_lost);

  close();
  reboot();
  open();
  EXPECT_FALSE(storage->traits().tail_may_be_lost);

  crash();
  reboot();
  open();
  EXPECT_TRUE(storage->traits().tail_may_be_lost);
}

TEST_F(Recovery, IdentityChangesOnceWhenTheTailMayBeLost) {
  open();
  const std::uint64_t first = storage->traits().identity;
  const auto identity_at_start = [&] {
    open();
    return storage->traits().identity;
  };
  crash();
  EXPECT_EQ(identity_at_start(), first);
  close();
  reboot();
  EXPECT_EQ(identity_at_start(), first);

  crash();
  reboot();
  const std::uint64_t second = identity_at_start();
  EXPECT_NE(second, first);
  append({1, "a broker has acted on the loss"});
  crash();
  EXPECT_EQ(identity_at_start(), second);
}

TEST_F(Recovery, IdentityChangesWithALostMarkerOrLog) {
  open();
  for (const char* lost : {"synced", "log"}) {
    const std::uint64_t before = storage->traits().identity;
    close();
    fs::remove_all(path / lost);
    open();
    EXPECT_NE(storage->traits().identity, before) << lost;
    EXPECT_NE(storage->traits().identity, 0U);
  }
}

TEST_F(Recovery, DamagedMarkerIsNotBelieved) {
  const Payloads written = write_store();
  flip_bit(path / "synced", 5);
  open(small_files);
  EXPECT_TRUE(storage->traits().tail_may_be_lost);
  expect_whole(written);
}

TEST_F(Recovery, AppendCutAtAnyByteIsDroppedWhole) {
  open();
  append({1, "kept"});
  const Position kept_end = storage->bounds().end;
  append_all({{1, "a", 0, {7}}, {2, "b"}});
  const Position end = storage->bounds().end;
  crash();
  const fs::path segment = files_in("log").front();
  const std::string log = read_file(segment);
  const std::string marker = read_file(path / "synced");

  for (Position cut = kept_end; cut < end; ++cut) {
    write_file(segment, log.substr(0, cut));
    write_file(path / "synced", marker);
    open();
    ASSERT_EQ(storage->bounds().end, kept_end) << "cut at " << cut;
    ASSERT_EQ(read({.queue = 1}), Payloads{"kept"});
    ASSERT_EQ(find({.key_hash = 7}), Payloads{});
    close();
  }
}

TEST_F(Recovery, RecordsAfterATornOneNeverComeBack) {
  open();
  append({1, "kept"});
  const Position torn = append({1, "torn"}).position;
  append({1, "stale"});
  crash();
  flip_bit_at(torn + 20);

  open();
  EXPECT_TRUE(logged("cut the log back to position " + std::to_string(torn)));
  append({1, "anew"});  // It ends just where the stale record began.
  open();
  EXPECT_EQ(read({.queue = 1}), (Payloads{"kept", "anew"}));
}

TEST_F(Recovery, SegmentsAfterATornOneAreRemoved) {
  open(small_files);
  const std::string nothing_synced = read_file(path / "synced");
  append({1, "kept"});
  const Position torn = storage->bounds().end;
  fill(1, 200 * kib);
  close();
  write_file(path / "synced", nothing_synced);
  fs::remove_all(path / "index");
  flip_bit_at(torn + 100);

  open(small_files);
  EXPECT_EQ(read({.queue = 1}), Payloads{"kept"});
  EXPECT_EQ(files_in("log").size(), 1U);
}

TEST_F(Recovery, FlippedBitInTheSyncedTailStopsTheStartAndCutsNothing) {
  open();
  const Position damaged = append_all({{1, "a"}, {1, "b"}})[1].position;
  must(sync());
  crash();
  flip_bit_at(damaged + 30);

  const auto opened = try_open();
  EXPECT_TRUE(fails(opened, Cause::damaged, "damaged at position " + std::to_string(damaged)));
  EXPECT_TRUE(fails(opened, Cause::damaged, files_in("log").front().string()));

  flip_bit_at(damaged + 30);
  open();
  EXPECT_EQ(read({.queue = 1}), (Payloads{"a", "b"}));
}

TEST_F(Recovery, AnyFlippedBitBeforeTheCheckpointFailsOnlyThatRead) {
  open(small_files);
  const auto placed = append_all({{2, "a", 3, {4}}, {2, "b"}});
  fill(1, 100 * kib);

  for (Position byte = placed[0].position; byte < placed[1].position; ++byte) {
    flip_bit_at(byte);
    open(small_files);
    ASSERT_TRUE(fails(payload_at(0), Cause::damaged, "position 0")) << "byte " << byte;
    ASSERT_EQ(read({.queue = 2, .from = 1}), Payloads{"b"});
    flip_bit_at(byte);
  }
}

TEST_F(Recovery, CutOrMissingSegmentStopsTheStart) {
  write_store();
  const auto segments = files_in("log");
  for (const fs::path& segment : {segments[1], segments.back()}) {
    const std::string bytes = read_file(segment);
    fs::resize_file(segment, 100);
    EXPECT_TRUE(fails(try_open(), Cause::damaged, segment.string()));
    fs::remove(segment);
    EXPECT_TRUE(fails(try_open(), Cause::damaged, "missing"));
    write_file(segment, bytes);
  }
  EXPECT_TRUE(try_open().ok());
}

TEST_F(Recovery, LostCutAndDamagedRunsAreRebuiltAsTheyWere) {
  const Payloads written = write_store();
  const auto runs = files_in("index");
  const auto harms = {
      +[](const fs::path& run) { fs::remove(run); },
      +[](const fs::path& run) { fs::resize_file(run, 100); },
      +[](const fs::path& run) { flip_bit(run, 30); },
      +[](const fs::path& run) { flip_bit(run, fs::file_size(run) - 1); },
  };
  for (const fs::path& run : {runs.front(), runs[runs.size() / 2], runs.back()}) {
    const std::string bytes = read_file(run);
    for (const auto harm : harms) {
      harm(run);
      open(small_files);
      expect_whole(written);
      close();
      ASSERT_TRUE(read_file(run) == bytes) << run;
    }
  }
}

TEST_F(Recovery, OldRunIsCheckedOnlyWhenItIsUsed) {
  const Payloads written = write_store();
  const auto runs = files_in("index");
  for (const fs::path& run : {runs[1], runs[2]}) flip_bit(run, fs::file_size(run) - 1);

  open(small_files);
  EXPECT_EQ(plugins.log(), "");
  expect_whole(written);
  EXPECT_TRUE(logged(runs[1].string() + " was damaged"));
}

TEST_F(Recovery, IndexOfAPartlyExpiredLogIsRebuiltOnce) {
  const std::string settings = std::string(small_files) + "retention_size = '256KiB'";
  open(settings);
  fill(1, 600 * kib);
  storage->expire(end_of_log);
  const QueueBounds bounds = bounds_of(1);
  ASSERT_GT(bounds.start, 0);
  const Payloads kept = read({.queue = 1, .from = bounds.start});
  close();
  fs::remove_all(path / "index");

  for (int start = 0; start < 2; ++start) {
    open(settings);
    EXPECT_EQ(bounds_of(1), bounds);
    EXPECT_TRUE(read({.queue = 1, .from = bounds.start}) == kept);
  }
  EXPECT_EQ(plugins.log(), "");
}

TEST_F(Recovery, SegmentSizeMayChangeBetweenStarts) {
  open();
  Payloads written = fill(1, 200 * kib, 7);
  for (const std::string_view settings : {small_files, std::string_view()}) {
    open(settings);
    for (const std::string& payload : fill(1, 200 * kib, 7)) written.push_back(payload);
    expect_whole(written);
  }
}

}  // namespace
}  // namespace keel::test
