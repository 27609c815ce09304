// `read_sizes`, which both shipped storages answer from their index.
#include <gmock/gmock.h>

#include "plugins/storage/commitlog_store.hpp"

namespace keel::test {
namespace {

struct ReadSizes : testing::TestWithParam<std::string>, CommitLogStore {
  ReadSizes() {
    const std::string limit = "retention_size = '256KiB'\n";
    storage = must(GetParam() == "memory" ? plugins.create<Storage>("storage.memory", limit)
                                          : try_open(limit + std::string{small_files}));
    for (std::size_t i = 0; i < 300; ++i) {
      const Position start = append({.queue = 1, .payload = std::string(i, '.')}).position;
      written.emplace_back(start, end() - start);
      append({.queue = 2, .payload = std::string(1'000, '.')});
    }
  }

  using Sizes = std::vector<std::pair<Position, std::uint64_t>>;

  Sizes sizes(const QueueRead& request) {
    Sizes found;
    next = must(storage->read_sizes(
        request, [&](RecordSize size) { found.emplace_back(size.position, size.bytes); }));
    return found;
  }

  Sizes written_in(QueueOffset from, QueueOffset to) const {
    return {written.begin() + from, written.begin() + to};
  }

  Sizes written;
};

TEST_P(ReadSizes, GiveTheRoomOfEachRecordWithinTheLimitsOfTheRead) {
  EXPECT_EQ(sizes({.queue = 1}), written);
  EXPECT_EQ(next, 300);
  EXPECT_EQ(sizes({.queue = 1, .from = 5, .max_scanned = 200}), written_in(5, 205));
  EXPECT_EQ(next, 205);
  EXPECT_EQ(sizes({.queue = 1, .from = 5, .before = written[9].first}), written_in(5, 9));
  EXPECT_EQ(next, 9);
  EXPECT_EQ(sizes({.queue = 1, .from = 300}), Sizes{});
  EXPECT_EQ(sizes({.queue = 3}), Sizes{});
}

TEST_P(ReadSizes, StartWhereTheQueueDoes) {
  storage->expire(end_of_log);
  const QueueOffset start = bounds_of(1).start;
  ASSERT_GT(start, 0);
  EXPECT_EQ(sizes({.queue = 1, .from = start}), written_in(start, 300));
  EXPECT_EQ(conformance::cause_of(storage->read_sizes({.queue = 1}, [](RecordSize) {})),
            Cause::not_found);
}

INSTANTIATE_TEST_SUITE_P(Shipped, ReadSizes, testing::Values("memory", "commitlog"));

}  // namespace
}  // namespace keel::test
