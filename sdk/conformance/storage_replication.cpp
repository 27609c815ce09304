// One test for each promise that <keel/storage.hpp> makes to replication.
#include <cstdint>
#include <keel/conformance/storage.hpp>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace keel::conformance {
namespace {

auto fields_of(const LogBounds& log) { return std::tuple(log.start, log.end, log.epoch, log.time); }

TEST_P(StorageConformance, IdentityBelongsToOneStoreAndOutlastsCuts) {
  const std::uint64_t identity = storage->traits().identity;
  EXPECT_NE(identity, 0U);
  EXPECT_NE(Replica(GetParam()).storage->traits().identity, identity);

  require(storage->truncate(append({1, "a"}).position));
  require(storage->restart_at(1000));
  EXPECT_EQ(storage->traits().identity, identity);
  reopen();
  EXPECT_EQ(storage->traits().identity == identity, rig->persistent());
}

TEST_P(StorageConformance, TheNoteIsReplacedWholeAndOutlastsCuts) {
  EXPECT_EQ(value_of(storage->note()), "");
  const std::string note(30'000, '\0');
  require(storage->keep_note(note));
  require(storage->restart_at(1000));
  EXPECT_EQ(value_of(storage->note()), note);
  reopen();
  EXPECT_EQ(value_of(storage->note()) == note, rig->persistent());
  require(storage->keep_note(""));
  EXPECT_EQ(value_of(storage->note()), "");
}

TEST_P(StorageConformance, RawReadGivesWholeAppendsAndAtLeastOne) {
  const Position first = append_all({{1, "a"}, {2, "b"}}).front().position;
  const Position second = append_all({{1, "c"}, {2, "d"}}).front().position;

  EXPECT_EQ(value_of(raw(first, 0)).size(), second - first);
  EXPECT_EQ(value_of(raw(first, end() - first - 1)).size(), second - first);
  EXPECT_EQ(value_of(raw(first, end() - first)), value_of(raw(first, 1)) + value_of(raw(second)));
  EXPECT_TRUE(storage->read_raw(end(), 1, [](std::string_view) { ADD_FAILURE(); }).ok());
  EXPECT_EQ(cause_of(raw(end() + 1)), Cause::not_found);
  EXPECT_EQ(cause_of(raw(first + 1)), Cause::damaged);

  fill(1, 2 * StorageRig::retention_bytes);
  storage->expire(end_of_log);
  EXPECT_EQ(cause_of(raw(first)), Cause::not_found);
}

TEST_P(StorageConformance, RawReadStopsAtDamage) {
  const Position first = append({1, "a"}).position;
  const Position second = append({1, "damaged"}).position;
  if (!damage(second)) GTEST_SKIP() << "the stored payload cannot be reached";

  EXPECT_EQ(value_of(raw(first)).size(), second - first);
  EXPECT_EQ(cause_of(raw(second)), Cause::damaged);
}

TEST_P(StorageConformance, RawAppendIndexesEachRecordBeforeItsVisit) {
  Replica source(GetParam());
  source.epoch = 3;
  source.append_all({{1, "a", 5, {7}}, {2, "b"}});
  source.append({1, "c", 6, {7}});

  Payloads visited;
  const auto copied = storage->append_raw(value_of(source.raw(end())), [&](const Record& record) {
    EXPECT_EQ(value_of(payload_at(record.position)), record.payload);
    visited.emplace_back(record.payload);
    if (record.queue == 2) storage->drop_queue(2);
  });
  EXPECT_EQ(value_of(copied), source.end());
  EXPECT_EQ(visited, (Payloads{"a", "b", "c"}));
  EXPECT_EQ(fields_of(storage->bounds()), fields_of(source.storage->bounds()));
  EXPECT_EQ(read({.queue = 1, .tag_hashes = std::vector{6}}), Payloads{"c"});
  EXPECT_EQ(find({.key_hash = 7}), (Payloads{"c", "a"}));
  EXPECT_EQ(value_of(try_append_raw({})), source.end());
}

TEST_P(StorageConformance, RawAppendOfUnsoundBytesAddsNothing) {
  const Replica source(GetParam());
  const Position start = source.append({1, "a"}).position;
  const Position second = source.append_all({{1, "b", 0, {7}}, {2, "c"}}).front().position;
  const std::string sound = value_of(source.raw(start));
  const auto refused = [&](std::string_view bytes) {
    const auto outcome = storage->append_raw(bytes, [](const Record&) { ADD_FAILURE(); });
    return cause_of(outcome) == Cause::damaged && end() == start;
  };

  for (std::size_t bit = 0; bit < 8 * sound.size(); ++bit) {
    std::string flipped = sound;
    flipped[bit / 8] = static_cast<char>(flipped[bit / 8] ^ (1 << (bit % 8)));
    ASSERT_TRUE(refused(flipped)) << "bit " << bit;
  }
  for (std::size_t size = 1; size < sound.size(); ++size) {
    if (size == second - start) continue;
    ASSERT_TRUE(refused(sound.substr(0, size))) << "size " << size;
  }
  EXPECT_TRUE(refused(sound.substr(second - start))) << "a gap";
  EXPECT_TRUE(refused(sound + sound)) << "a repeat";
  EXPECT_EQ(value_of(try_append_raw(sound)), source.end());
}

TEST_P(StorageConformance, RawAppendNeverTakesEpochOrTimeBack) {
  Replica source(GetParam());
  source.time = time;
  const Position start = source.append({1, "a"}).position;
  const std::string second = value_of(source.raw(source.append({1, "b"}).position));

  ++epoch;
  append({1, "a"});
  EXPECT_EQ(cause_of(try_append_raw(second)), Cause::damaged);

  require(storage->truncate(start));
  --epoch;
  ++time;
  append({1, "a"});
  EXPECT_EQ(cause_of(try_append_raw(second)), Cause::damaged);
}

TEST_P(StorageConformance, TruncateTakesIndexesAndBoundsBack) {
  const Payloads kept = fill(1, 100'000, 7);
  const LogBounds log = storage->bounds();
  ++epoch;
  ++time;
  const Position removed = append({2, "removed", 0, {7}}).position;
  fill(1, 300'000, 7);
  storage->drop_queue(1);

  require(storage->truncate(log.end));
  if (rig->persistent()) reopen();
  EXPECT_EQ(fields_of(storage->bounds()), fields_of(log));
  EXPECT_TRUE(read({.queue = 1}) == kept);
  EXPECT_TRUE(find({.key_hash = 7}) == Payloads(kept.rbegin(), kept.rend()));
  EXPECT_EQ(bounds_of(2), QueueBounds{});
  EXPECT_EQ(cause_of(payload_at(removed)), Cause::not_found);
  EXPECT_EQ(append({1, "next"}).offset, std::ssize(kept));
}

TEST_P(StorageConformance, TruncateRefusesAllButTheEdgeOfAnAppend) {
  fill(1, 2 * StorageRig::retention_bytes);
  storage->expire(end_of_log);
  const auto placed = append_all({{2, "a"}, {2, "b"}});
  const LogBounds log = storage->bounds();

  for (const Position wrong : {Position{0}, placed[0].position + 1, placed[1].position, log.end - 1,
                               log.end + 1, end_of_log}) {
    EXPECT_EQ(cause_of(storage->truncate(wrong)), Cause::invalid_argument) << wrong;
  }
  require(storage->truncate(log.end));
  EXPECT_EQ(fields_of(storage->bounds()), fields_of(log));
  append({2, "c"});
  EXPECT_EQ(read({.queue = 2}), (Payloads{"a", "b", "c"}));
}

TEST_P(StorageConformance, TruncateToTheStartKeepsWhereQueuesWere) {
  fill(1, 2 * StorageRig::retention_bytes);
  storage->expire(end_of_log);
  const Position start = storage->bounds().start;
  const QueueOffset offset = bounds_of(1).start;
  ASSERT_GT(offset, 0);

  require(storage->truncate(start));
  if (rig->persistent()) reopen();
  EXPECT_EQ(fields_of(storage->bounds()), std::tuple(start, start, epoch, time));
  const Placement placed = append({1, "next"});
  EXPECT_EQ(std::tuple(placed.position, placed.offset), std::tuple(start, offset));
}

TEST_P(StorageConformance, RestartEmptiesTheLogAtAnyPosition) {
  for (const Position start : {Position{1} << 40, Position{5000}, Position{6000}, Position{0},
                               Position{0}, max_restart_position}) {
    fill(1, 100'000, 7);
    require(storage->restart_at(start));
    if (rig->persistent() && start != 5000) reopen();
    EXPECT_EQ(fields_of(storage->bounds()), std::tuple(start, start, 0U, 0));
    EXPECT_EQ(bounds_of(1), QueueBounds{});
    EXPECT_EQ(find({.key_hash = 7}), Payloads{});
  }
  EXPECT_EQ(cause_of(storage->restart_at(max_restart_position + 1)), Cause::invalid_argument);
  EXPECT_EQ(append({1, "a"}).position, max_restart_position);
}

TEST_P(StorageConformance, RestartedQueueStartsAtItsFirstCopiedRecord) {
  const Replica source(GetParam());
  source.append_all({{1, "a"}, {1, "b"}});
  require(storage->restart_at(source.end()));
  const Payloads copied = source.fill(1, 200'000);
  catch_up(source);

  if (rig->persistent()) reopen();
  EXPECT_EQ(bounds_of(1), (QueueBounds{2, 2 + std::ssize(copied)}));
  EXPECT_TRUE(read({.queue = 1, .from = 2}) == copied);
}

}  // namespace
}  // namespace keel::conformance
