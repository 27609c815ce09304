// One test for each promise in <keel/storage.hpp>.
#include <atomic>
#include <cstdint>
#include <keel/conformance/storage.hpp>
#include <numeric>
#include <string>
#include <tuple>
#include <vector>

namespace keel::conformance {
namespace {

constexpr std::uint64_t past_retention = 3 * StorageRig::retention_bytes;

TEST_P(StorageConformance, NewLogIsEmpty) {
  const LogBounds log = storage->bounds();
  EXPECT_EQ(std::tuple(log.start, log.epoch, log.time), std::tuple(log.end, 0U, 0));
  EXPECT_FALSE(storage->traits().tail_may_be_lost);
  EXPECT_EQ(storage->retention_goal(), log.start);
  EXPECT_EQ(bounds_of(7), QueueBounds{});
  EXPECT_EQ(read({.queue = 7}), Payloads{});
  EXPECT_EQ(value_of(storage->find_by_time(7, time)), 0);
}

TEST_P(StorageConformance, AppendNumbersEachQueueFromZero) {
  const auto placed = append_all({{1, "a"}, {2, "b"}, {1, ""}});
  const Placement later = append({1, "d"});

  EXPECT_EQ(std::tuple(placed[0].offset, placed[1].offset, placed[2].offset, later.offset),
            std::tuple(0, 0, 1, 2));
  EXPECT_LT(placed[0].position, placed[1].position);
  EXPECT_LT(placed[1].position, placed[2].position);
  EXPECT_LT(placed[2].position, later.position);
  EXPECT_EQ(read({.queue = 1}), (Payloads{"a", "", "d"}));
}

TEST_P(StorageConformance, RecordComesBackJoinedWithItsPlaceEpochAndTime) {
  append({5, "first"});
  const RecordDraft draft{.queue = 5, .payload = {"he", {"\0", 1}, "llo"}};
  Placement placed;
  const Position end = value_of(storage->append({9, time + 3, {&draft, 1}}, {&placed, 1}));

  const LogBounds log = storage->bounds();
  EXPECT_EQ(std::tuple(log.end, log.epoch, log.time), std::tuple(end, 9U, time + 3));
  int visits = 0;
  const Status status = storage->read_at(placed.position, [&](const Record& r) {
    ++visits;
    EXPECT_EQ(std::tuple(r.position, r.queue, r.offset, r.epoch, r.time),
              std::tuple(placed.position, 5U, 1, 9U, time + 3));
    EXPECT_EQ(r.payload, std::string("he\0llo", 6));
  });
  EXPECT_TRUE(status.ok());
  EXPECT_EQ(visits, 1);
}

TEST_P(StorageConformance, AcceptsAnAppendAtTheLimits) {
  append({1, "before"});
  Draft largest{1, std::string(max_append_bytes - (rig->wrappers() * max_wrapper_bytes), 'x')};
  largest.key_hashes.resize(max_keys_per_record);
  std::iota(largest.key_hashes.begin(), largest.key_hashes.end(), 1);
  append(largest);
  append({1, "after"});

  EXPECT_TRUE(find({.key_hash = max_keys_per_record}) == Payloads{largest.payload});
  EXPECT_EQ(read({.queue = 1, .from = 2}), Payloads{"after"});
}

TEST_P(StorageConformance, EachSyncIsAnsweredOnceBeforeTheStorageIsDestroyed) {
  std::vector<std::atomic<int>> successes(50);
  for (std::atomic<int>& count : successes) {
    append({1, "a"});
    storage->sync(storage->bounds().end, [&count](const Status& s) { count += s.ok() ? 1 : 100; });
  }
  EXPECT_TRUE(sync().ok());
  EXPECT_TRUE(sync().ok()) << "with nothing new to sync";
  storage.reset();

  for (const std::atomic<int>& count : successes) EXPECT_EQ(count.load(), 1);
}

TEST_P(StorageConformance, ReadStopsAtBeforeAtMaxScannedAndWhenTold) {
  const auto placed = append_all({{1, "a"}, {1, "b"}, {1, "c"}});

  EXPECT_EQ(read({.queue = 1, .before = placed[2].position}), (Payloads{"a", "b"}));
  EXPECT_EQ(next, 2);
  EXPECT_EQ(read({.queue = 1, .from = 1, .max_scanned = 1}), Payloads{"b"});
  EXPECT_EQ(next, 2);
  EXPECT_EQ(read({.queue = 1, .from = 9}), Payloads{});
  EXPECT_EQ(next, 9);
  const auto stop = [](const Record&) { return Visit::stop; };
  EXPECT_EQ(value_of(storage->read_queue({.queue = 1}, stop)), 1);
}

TEST_P(StorageConformance, ReadPassesOtherTagsWithoutVisitingThem) {
  append_all({{1, "a", -4}, {1, "b", 0}, {1, "c", 8}, {1, "d", 0}});
  const std::vector<std::int32_t> tags{-4, 8};

  EXPECT_EQ(read({.queue = 1, .tag_hashes = tags}), (Payloads{"a", "c"}));
  EXPECT_EQ(next, 4);
  EXPECT_EQ(read({.queue = 1, .max_scanned = 2, .tag_hashes = tags}), Payloads{"a"});
  EXPECT_EQ(next, 2);
}

TEST_P(StorageConformance, VisitorMayCallTheStorageAndKeepsItsPayload) {
  const Position position = append({1, "kept", 0, {3}}).position;
  const auto visit = [&](const Record& record) {
    fill(2, past_retention);
    storage->expire(end_of_log);
    EXPECT_EQ(cause_of(payload_at(position)), Cause::not_found);
    EXPECT_EQ(record.payload, "kept");
    return Visit::proceed;
  };
  const auto visit_again = [&](const Record&) {
    EXPECT_EQ(value_of(storage->read_queue({.queue = 1}, visit)), 1);
    return Visit::stop;
  };
  EXPECT_TRUE(storage->find_by_key({.key_hash = 3}, visit_again).ok());
  EXPECT_EQ(bounds_of(1), (QueueBounds{1, 1}));
}

TEST_P(StorageConformance, ReadAtFindsOnlyTheStartsOfRecords) {
  const auto placed = append_all({{1, std::string(200, '\0')}, {1, std::string(200, '\xff')}});

  for (Position position = 0; position < storage->bounds().end + 100; ++position) {
    if (position == placed[0].position || position == placed[1].position) continue;
    ASSERT_EQ(cause_of(payload_at(position)), Cause::not_found) << position;
  }
  EXPECT_EQ(cause_of(payload_at(end_of_log)), Cause::not_found);
}

TEST_P(StorageConformance, KeySearchGoesNewestFirstAndVisitsEachRecordOnce) {
  append({1, "old", 0, {7, 8, 7}});
  fill(3, past_retention);
  time += 10;
  append({2, "middle", 0, {7}});
  time += 10;
  const Placement newest = append({1, "new", 0, {7, 7}});

  EXPECT_EQ(find({.key_hash = 7}), (Payloads{"new", "middle", "old"}));
  EXPECT_EQ(find({.key_hash = 8}), Payloads{"old"});
  EXPECT_EQ(find({.key_hash = 9}), Payloads{});
  EXPECT_EQ(find({.key_hash = 7, .earliest = time - 10, .latest = time - 10}), Payloads{"middle"});
  EXPECT_EQ(find({.key_hash = 7, .before = newest.position}), (Payloads{"middle", "old"}));

  int visits = 0;
  const auto stop = [&](const Record&) {
    ++visits;
    return Visit::stop;
  };
  EXPECT_TRUE(storage->find_by_key({.key_hash = 7}, stop).ok());
  EXPECT_EQ(visits, 1);
}

TEST_P(StorageConformance, TimeSearchFindsTheFirstRecordAtOrAfter) {
  append_all({{1, "a"}, {1, "b"}});
  time += 10;
  append_all({{1, "c"}, {1, "d"}});

  EXPECT_EQ(value_of(storage->find_by_time(1, time - 10)), 0);
  EXPECT_EQ(value_of(storage->find_by_time(1, time - 9)), 2);
  EXPECT_EQ(value_of(storage->find_by_time(1, time)), 2);
  EXPECT_EQ(value_of(storage->find_by_time(1, time + 1)), 4);
}

TEST_P(StorageConformance, QueueBoundsCountOnlyRecordsBelowBefore) {
  const auto placed = append_all({{1, "a"}, {1, "b"}});
  EXPECT_EQ(storage->queue_bounds(1, placed[0].position), (QueueBounds{0, 0}));
  EXPECT_EQ(storage->queue_bounds(1, placed[1].position), (QueueBounds{0, 1}));
  EXPECT_EQ(storage->queue_bounds(1, storage->bounds().end), (QueueBounds{0, 2}));
}

TEST_P(StorageConformance, QueueStartMovesOnlyForwardAndOnlyWhenEmpty) {
  storage->set_queue_start(1, 40);
  storage->set_queue_start(1, 30);
  EXPECT_EQ(bounds_of(1), (QueueBounds{40, 40}));
  EXPECT_EQ(append({1, "a"}).offset, 40);

  storage->set_queue_start(1, 50);
  EXPECT_EQ(bounds_of(1), (QueueBounds{40, 41}));
  Payloads none;
  EXPECT_EQ(cause_of(storage->read_queue({.queue = 1, .from = 39}, Collector{&none})),
            Cause::not_found);
}

TEST_P(StorageConformance, DroppedQueueCannotBeReadOrFound) {
  const Placement old = append({1, "old", 0, {7}});
  fill(3, past_retention);
  const auto recent = append_all({{1, "recent", 0, {7}}, {2, "kept", 0, {7}}});
  storage->drop_queue(1);

  EXPECT_EQ(bounds_of(1), QueueBounds{});
  EXPECT_EQ(read({.queue = 1}), Payloads{});
  EXPECT_EQ(cause_of(payload_at(old.position)), Cause::not_found);
  EXPECT_EQ(cause_of(payload_at(recent[0].position)), Cause::not_found);
  EXPECT_EQ(find({.key_hash = 7}), Payloads{"kept"});
}

TEST_P(StorageConformance, OnlyExpireDeletesAndNeverAtOrPastTheFloor) {
  const Position start = storage->bounds().start;
  fill(1, StorageRig::retention_bytes);
  const Placement floor = append({2, "floor"});
  fill(1, past_retention);
  const Position goal = storage->retention_goal();
  ASSERT_GT(goal, floor.position);
  EXPECT_EQ(storage->bounds().start, start);

  storage->expire(floor.position);
  EXPECT_GT(storage->bounds().start, start);
  EXPECT_EQ(value_of(payload_at(floor.position)), "floor");

  storage->expire(end_of_log);
  EXPECT_EQ(storage->bounds().start, goal);
  EXPECT_LT(goal, storage->bounds().end);
}

TEST_P(StorageConformance, ExpiredQueueIsEmptyAtItsOldEnd) {
  const auto placed = append_all({{1, "a", 0, {7}}, {1, "b"}});
  fill(2, past_retention);
  storage->expire(end_of_log);

  Payloads none;
  EXPECT_EQ(bounds_of(1), (QueueBounds{2, 2}));
  EXPECT_EQ(cause_of(storage->read_queue({.queue = 1, .from = 1}, Collector{&none})),
            Cause::not_found);
  EXPECT_EQ(cause_of(payload_at(placed[0].position)), Cause::not_found);
  EXPECT_EQ(find({.key_hash = 7}), Payloads{});
  EXPECT_EQ(value_of(storage->find_by_time(1, 0)), 2);
  EXPECT_EQ(append({1, "c"}).offset, 2);
}

TEST_P(StorageConformance, DamagedRecordIsNeverVisited) {
  const auto placed = append_all({{1, "a"}, {1, "damaged", 0, {7}}, {1, "c"}});
  if (!damage(placed[1].position)) GTEST_SKIP() << "the stored payload cannot be reached";

  Payloads seen;
  EXPECT_EQ(cause_of(storage->read_queue({.queue = 1}, Collector{&seen})), Cause::damaged);
  EXPECT_EQ(cause_of(storage->find_by_key({.key_hash = 7}, Collector{&seen})), Cause::damaged);
  EXPECT_EQ(cause_of(payload_at(placed[1].position)), Cause::damaged);
  EXPECT_EQ(seen, Payloads{"a"});
  EXPECT_EQ(read({.queue = 1, .from = 2}), Payloads{"c"});
}

TEST_P(StorageConformance, ReopenedLogContinuesWhereItWas) {
  if (!rig->persistent()) GTEST_SKIP() << "this storage keeps nothing when it is destroyed";
  epoch = 4;
  const Payloads written = fill(1, past_retention, 7);
  const Position end = storage->bounds().end;
  reopen();

  const LogBounds log = storage->bounds();
  EXPECT_EQ(std::tuple(log.end, log.epoch, log.time), std::tuple(end, epoch, time));
  EXPECT_FALSE(storage->traits().tail_may_be_lost);
  EXPECT_TRUE(read({.queue = 1}) == written);
  EXPECT_TRUE(find({.key_hash = 7}) == Payloads(written.rbegin(), written.rend()));
  EXPECT_EQ(append({1, "more"}).offset, std::ssize(written));
}

}  // namespace
}  // namespace keel::conformance
