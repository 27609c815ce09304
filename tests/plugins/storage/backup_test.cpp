// The commitlog's backups, with something going wrong at each of their syncs.
#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <functional>
#include <limits>
#include <utility>

#include "plugins/storage/commitlog_store.hpp"
#include "plugins/storage/watched_syncs.hpp"

// A backup also learns of a full disk when it writes a part back.
extern "C" [[gnu::visibility("default")]] int sync_file_range(int fd, off64_t offset, off64_t count,
                                                              unsigned flags) {
  if (!keel::test::passes_sync_watch()) return -1;
  return static_cast<int>(::syscall(SYS_sync_file_range, fd, offset, count, flags));
}

namespace keel::test {
namespace {

namespace fs = std::filesystem;
using conformance::Payloads;

constexpr TimeMs whole_backup = std::numeric_limits<TimeMs>::max();
const std::string small_log = std::string{small_files} + "retention_size = '256KiB'\n";

const Factory<Storage>& commitlog() {
  return *static_cast<const Factory<Storage>*>(PluginRig::load("storage.commitlog").table);
}

Host host_of(CommitLogStore& store) {
  return store.plugins.host(PluginRig::load("storage.commitlog"),
                            "path = '" + store.path.string() + "'\nreserve = '0B'");
}

Result<BackupReport> back_up(CommitLogStore& store, const fs::path& folder) {
  return commitlog().back_up(
      host_of(store), folder, [](std::string_view) { return Status{}; }, nullptr);
}

Status restore(const fs::path& folder, CommitLogStore& store, TimeMs until = whole_backup) {
  return commitlog().restore(
      host_of(store), folder,
      [&](const std::unique_ptr<Storage>& /*restored*/) { return Result<TimeMs>{until}; });
}

Payloads held_by(CommitLogStore& store) {
  return store.read({.queue = 1, .from = store.bounds_of(1).start});
}

Payloads restored_from(const fs::path& folder, TimeMs until = whole_backup) {
  CommitLogStore store;
  must(restore(folder, store, until));
  store.open();
  return held_by(store);
}

std::vector<fs::path> parts_in(const fs::path& folder) {
  std::vector<fs::path> parts(fs::directory_iterator{folder}, {});
  std::erase_if(parts, [](const fs::path& file) { return file.extension() != ".part"; });
  std::ranges::sort(parts);
  return parts;
}

std::uint64_t part_bytes_in(const fs::path& folder) {
  std::uint64_t bytes = 0;
  for (const fs::path& part : parts_in(folder)) bytes += fs::file_size(part);
  return bytes;
}

void copy_folder(const fs::path& from, const fs::path& to) {
  fs::create_directories(to);
  fs::copy(from, to, fs::copy_options::recursive);
}

struct Backup : testing::Test {
  Backup() { store.open(small_log); }

  /// Records of one size, so that those of two logs lie at the same positions.
  void add(char filler, int count) const {
    for (int i = 0; i < count; ++i)
      store.append({.queue = 1, .payload = std::string(4'000, filler)});
  }

  /// Returns once the files are gone.
  void expire() {
    store.storage->expire(end_of_log);
    store.open(small_log);
  }

  CommitLogStore store;
  TempDir outside;
  fs::path folder = outside.path() / "new" / "backup";
};

TEST_F(Backup, ARestoredStoreSaysSoUntilItsFirstAppend) {
  add('a', 3);
  must(back_up(store, folder));
  EXPECT_FALSE(store.storage->traits().was_restored);

  CommitLogStore restored;
  must(restore(folder, restored));
  for (int opening = 0; opening < 3; ++opening) {
    restored.open();
    EXPECT_TRUE(restored.storage->traits().was_restored) << opening;
    if (opening == 1) restored.crash();
  }
  restored.time = store.time;
  restored.append({.queue = 1, .payload = "new"});
  restored.crash();
  restored.open();
  EXPECT_FALSE(restored.storage->traits().was_restored);
}

TEST_F(Backup, ARestoredStoreHasTheLogAndTheNoteButANewIdentityAndALostTail) {
  const Payloads written = store.fill(1, 200 * kib, 7);
  must(store.storage->keep_note("the note"));
  EXPECT_EQ(must(back_up(store, folder)).end, store.end());

  CommitLogStore restored;
  must(restore(folder, restored));
  restored.open();
  EXPECT_TRUE(held_by(restored) == written);
  EXPECT_EQ(restored.find({.key_hash = 7}).size(), written.size());
  EXPECT_EQ(restored.files_in("log").size(), store.files_in("log").size());
  EXPECT_EQ(must(restored.storage->note()), "the note");
  EXPECT_TRUE(restored.storage->traits().tail_may_be_lost);
  EXPECT_NE(restored.storage->traits().identity, store.storage->traits().identity);
}

TEST_F(Backup, CopiesOnlyWhatIsNew) {
  store.open(std::string{small_files} + "flush = 'sync'");
  store.fill(1, 100 * kib);
  const Position first_end = store.end();
  EXPECT_EQ(must(back_up(store, folder)).copied_bytes, first_end);
  const auto written_at = fs::last_write_time(parts_in(folder).front());
  EXPECT_EQ(must(back_up(store, folder)).copied_bytes, 0);

  store.fill(1, 100 * kib);
  const Payloads all = held_by(store);
  const Position end = store.end();
  store.close();
  EXPECT_EQ(must(back_up(store, folder)).copied_bytes, end - first_end);
  EXPECT_TRUE(fs::last_write_time(parts_in(folder).front()) == written_at);
  EXPECT_EQ(part_bytes_in(folder), end);
  EXPECT_TRUE(restored_from(folder) == all);
}

TEST_F(Backup, AnAppendLargerThanABatchIsCopiedWhole) {
  const std::string large(5 * kib * kib, 'x');
  store.append_all({{.queue = 1, .payload = large}, {.queue = 1, .payload = large}});
  must(back_up(store, folder));
  EXPECT_TRUE(restored_from(folder) == (Payloads{large, large}));
}

TEST_F(Backup, LosesWhatRetentionHasDeleted) {
  for (const std::uint64_t added : {200, 200, 100, 600}) {
    store.fill(1, added * kib);
    expire();
    must(back_up(store, folder));
    EXPECT_EQ(part_bytes_in(folder), store.end() - store.storage->bounds().start);
    EXPECT_TRUE(restored_from(folder) == held_by(store));
  }
  EXPECT_LE(part_bytes_in(folder), 256 * kib);
}

TEST_F(Backup, FinishesWhileRetentionDeletesTheWholeLog) {
  const Payloads written = store.fill(1, 250 * kib);
  const Position end = store.end();
  {
    const SyncWatch watch{
        ENOSPC, [&] {
          if (fs::exists(folder) && !parts_in(folder).empty() && store.end() == end) {
            store.fill(1, 400 * kib);
            expire();
          }
          return true;
        }};
    must(back_up(store, folder));
  }
  ASSERT_GT(store.storage->bounds().start, end);
  EXPECT_TRUE(restored_from(folder) == written);
}

struct BackupOfAFollower : Backup {
  /// Makes a backup for each of its syncs, at which the log is cut and gets other records.
  void expect_one_log_or_the_other(int kept_records, int cut_records) {
    add('a', kept_records);
    const Position fork = store.end();
    add('b', cut_records);
    for (int cut_at = 1, syncs = 1; cut_at <= syncs; ++cut_at) {
      const Payloads before = held_by(store);
      const TempDir target;
      syncs = 0;
      {
        const SyncWatch watch{ENOSPC, [&] {
                                if (++syncs != cut_at) return true;
                                must(store.storage->truncate(fork));
                                ++store.epoch;
                                add(static_cast<char>('b' + cut_at), cut_records);
                                return true;
                              }};
        must(back_up(store, target.path()));
      }
      const Payloads restored = restored_from(target.path());
      EXPECT_TRUE(restored == before || restored == held_by(store)) << "cut at sync " << cut_at;
    }
  }
};

TEST_F(BackupOfAFollower, DoesNotJoinNewRecordsToASegmentThatTheCutHasDeleted) {
  expect_one_log_or_the_other(20, 25);
}

TEST_F(BackupOfAFollower, DoesNotJoinOldRecordsToNewOnesInTheSameSegment) {
  store.open();
  expect_one_log_or_the_other(20, 1'200);
}

TEST_F(Backup, FollowsACutThatWasMadeSinceTheLastOne) {
  add('a', 40);
  const Position fork = store.end();
  add('b', 20);
  must(back_up(store, folder));
  must(store.storage->truncate(fork));
  ++store.epoch;
  add('c', 20);
  EXPECT_LT(must(back_up(store, folder)).copied_bytes, store.end() / 2);
  EXPECT_TRUE(restored_from(folder) == held_by(store));
  EXPECT_EQ(part_bytes_in(folder), store.end());
}

TEST_F(Backup, ACrashOrAFullDiskAtAnySyncLeavesTheOldBackupOrTheNew) {
  const Payloads old_log = store.fill(1, 200 * kib);
  must(back_up(store, folder));
  store.fill(1, 200 * kib);
  expire();
  const Payloads new_log = held_by(store);

  int old_ones = 0;
  for (int fail_at = 1;; ++fail_at) {
    const TempDir full;
    const TempDir crashed;
    copy_folder(folder, full.path());
    int syncs = 0;
    {
      const SyncWatch watch{ENOSPC, [&] {
                              if (++syncs == fail_at) copy_folder(full.path(), crashed.path());
                              return syncs != fail_at;
                            }};
      const Result<BackupReport> made = back_up(store, full.path());
      if (syncs < fail_at) break;
      EXPECT_TRUE(fails(made, Cause::no_space, "or back up to another"));
    }
    for (const fs::path& left : {full.path(), crashed.path()}) {
      const Payloads restored = restored_from(left);
      EXPECT_TRUE(restored == old_log || restored == new_log) << "sync " << fail_at;
      old_ones += restored == old_log ? 1 : 0;
      must(back_up(store, left));
      EXPECT_TRUE(restored_from(left) == new_log);
      EXPECT_EQ(part_bytes_in(left), store.end() - store.storage->bounds().start);
    }
  }
  EXPECT_GE(old_ones, 8);
}

TEST_F(Backup, CopiesAgainAPartThatHasGoneMissing) {
  const Payloads written = store.fill(1, 200 * kib);
  must(back_up(store, folder));
  fs::remove(parts_in(folder).at(1));
  must(back_up(store, folder));
  EXPECT_TRUE(restored_from(folder) == written);
}

TEST_F(Backup, DamageInTheStoreIsNamedAndTheOldBackupStays) {
  const Payloads written = store.fill(1, 100 * kib);
  must(back_up(store, folder));
  const Position damaged = store.end();
  store.fill(1, 10 * kib);
  must(store.sync());
  store.flip_bit_at(damaged + 100);
  EXPECT_TRUE(fails(back_up(store, folder), Cause::damaged,
                    "damaged at position " + std::to_string(damaged)));
  EXPECT_TRUE(restored_from(folder) == written);
}

TEST_F(Backup, RefusesAFolderThatIsNotItsOwn) {
  add('a', 3);
  write_file(outside.path() / "letter.txt", "text");
  EXPECT_TRUE(fails(back_up(store, outside.path()), Cause::invalid_argument, "\"letter.txt\""));
  EXPECT_EQ(std::distance(fs::directory_iterator{outside.path()}, {}), 1);
  EXPECT_TRUE(fails(back_up(store, store.path / "backup"), Cause::invalid_argument, "inside"));
  EXPECT_TRUE(fails(back_up(store, outside.path() / "letter.txt"), Cause::io, "backup's path"));

  must(back_up(store, folder));
  CommitLogStore other;
  other.open();
  other.fill(1, 20 * kib);
  EXPECT_TRUE(fails(back_up(other, folder), Cause::forbidden, "another store"));
  EXPECT_TRUE(restored_from(folder) == held_by(store));
}

TEST_F(Backup, AnotherReplicaOfTheSameLogContinuesIt) {
  store.fill(1, 100 * kib);
  const Position end = must(back_up(store, folder)).end;
  store.fill(1, 100 * kib);
  CommitLogStore replica;
  replica.open();
  replica.catch_up(store);
  EXPECT_EQ(must(back_up(replica, folder)).copied_bytes, store.end() - end);
  EXPECT_TRUE(restored_from(folder) == held_by(store));
}

TEST_F(Backup, AStoreThatWasRestoredToAnEarlierTimeDoesNotReplaceTheLaterRecords) {
  add('a', 20);
  const Payloads early = held_by(store);
  const TimeMs until = store.time;
  store.advance(1);
  add('b', 20);
  must(back_up(store, folder));

  CommitLogStore restored;
  must(restore(folder, restored, until));
  EXPECT_TRUE(fails(back_up(restored, folder), Cause::forbidden, "Back up to a new folder"));
  restored.open();
  EXPECT_TRUE(held_by(restored) == early);
  EXPECT_TRUE(restored_from(folder) == held_by(store));
}

TEST_F(Backup, ASecondBackupOrARestoreIsRefusedMeanwhile) {
  add('a', 3);
  must(back_up(store, folder));
  int tries = 0;
  const SyncWatch watch{
      ENOSPC, [&] {
        CommitLogStore empty;
        EXPECT_TRUE(fails(back_up(store, folder), Cause::unavailable, "another backup or restore"));
        EXPECT_TRUE(fails(restore(folder, empty), Cause::unavailable, "another backup or restore"));
        return ++tries > 0;
      }};
  must(back_up(store, folder));
  EXPECT_GT(tries, 0);
}

TEST_F(Backup, ARestoreNeverOverwritesData) {
  add('a', 3);
  must(back_up(store, folder));
  add('b', 1);
  EXPECT_TRUE(fails(restore(folder, store), Cause::unavailable, "in use"));
  store.close();
  EXPECT_TRUE(fails(restore(folder, store), Cause::forbidden, "never overwrites"));
  store.open();
  EXPECT_EQ(held_by(store).size(), 4);
}

TEST_F(Backup, ARestoreFindsDamageInEachFile) {
  store.fill(1, 150 * kib);
  must(back_up(store, folder));
  std::vector<fs::path> files = parts_in(folder);
  files.push_back(folder / "keel-backup");
  CommitLogStore restored;
  for (const fs::path& file : files) {
    const std::string bytes = read_file(file);
    flip_bit(file, bytes.size() / 2);
    EXPECT_TRUE(fails(restore(folder, restored), Cause::damaged, file.string()));
    write_file(file, bytes.substr(0, bytes.size() - 1));
    EXPECT_TRUE(fails(restore(folder, restored), Cause::damaged, file.string()));
    EXPECT_TRUE(fails(restored.try_open(), Cause::forbidden, "restore that has not finished"));
    write_file(file, bytes);
  }
  EXPECT_TRUE(fails(restore(outside.path(), restored), Cause::not_found, "no finished backup"));
  must(restore(folder, restored));
}

TEST_F(Backup, AnInterruptedRestoreDoesNotOpenAndCanBeRunAgain) {
  add('a', 20);
  const Payloads early = held_by(store);
  const TimeMs until = store.time;
  store.advance(1);
  add('b', 20);
  must(back_up(store, folder));

  CommitLogStore restored;
  int refusals = 0;
  const SyncWatch watch{
      ENOSPC, [&] {
        if (!fs::exists(restored.path / "format")) return true;
        CommitLogStore crashed;
        copy_folder(restored.path, crashed.path);
        if (fails(crashed.try_open(), Cause::forbidden, "restore that has not finished")) {
          ++refusals;
          must(restore(folder, crashed, until));
        }
        crashed.open();
        EXPECT_TRUE(held_by(crashed) == early);
        EXPECT_TRUE(crashed.storage->traits().tail_may_be_lost);
        return true;
      }};
  must(restore(folder, restored, until));
  EXPECT_GE(refusals, 10);
}

TEST(SyncCounters, CountTheSyncsAndTheirTime) {
  CommitLogStore store;
  store.open();
  for (int i = 0; i < 3; ++i) {
    store.append({.queue = 1, .payload = "a"});
    must(store.sync());
  }
  EXPECT_EQ(store.plugins.counter("syncs"), 3);
  EXPECT_GT(store.plugins.counter("sync_nanoseconds"), 0);
}

}  // namespace
}  // namespace keel::test
