#include <libdeflate.h>
#include <lz4frame.h>
#include <zstd.h>

#include <keel/filter.hpp>
#include <numeric>

#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::SizeIs;

using Consuming = OnEachStorage;
KEEL_ON_EACH_STORAGE(Consuming);

/// Wants bodies that start with its expression, and throws at "poison".
struct PrefixFilter {
  static Result<PrefixFilter> compile(Host /*host*/, std::string_view expression) {
    return PrefixFilter{std::string{expression}};
  }
  Result<bool> matches(const Candidate& message) const {
    const auto body = message.body();
    if (!body) return Error{Cause::invalid_message, "unreadable body"};
    if (*body == "poison") throw std::runtime_error("it choked");
    return body->starts_with(prefix);
  }
  std::string prefix;
};

TestBroker::Setup with_prefix_filter() {
  return {.plugins = {filter_plugin<PrefixFilter>({"prefix", "1", "A test filter."})}};
}

TEST_P(Consuming, APullSaysWhereToContinue) {
  const auto outcome_at = [&](QueueOffset offset) {
    const Pulled pulled = must(broker.pull(orders, offset));
    return std::pair{pulled.outcome, pulled.next};
  };
  EXPECT_EQ(outcome_at(0), std::pair(PullOutcome::nothing_new, 0L));
  EXPECT_EQ(outcome_at(5), std::pair(PullOutcome::moved, 0L));
  for (int i = 0; i < 40; ++i) must(broker.send(orders, "x"));

  EXPECT_EQ(outcome_at(0), std::pair(PullOutcome::found, 32L));
  EXPECT_EQ(outcome_at(32), std::pair(PullOutcome::found, 40L));
  EXPECT_EQ(outcome_at(40), std::pair(PullOutcome::nothing_new, 40L));
  EXPECT_EQ(outcome_at(41), std::pair(PullOutcome::moved, 40L));
  EXPECT_EQ(outcome_at(-1), std::pair(PullOutcome::moved, 0L));
}

TEST_P(Consuming, ABodyOfAnySizePassesTheChecksumThatWasCombinedForIt) {
  Texts bodies;
  for (const int size : {0, 1, 130, 255, 256, 4'000, 65'400, 65'536, 3'000'001}) {
    std::string& body = bodies.emplace_back(size, ' ');
    std::iota(body.begin(), body.end(), static_cast<unsigned char>(size));
    must(broker.send(orders, body));
  }
  broker.restart();
  EXPECT_EQ(broker.bodies(orders), bodies);
}

TEST_P(Consuming, AReplyStopsAtItsSizeButAlwaysHasOneMessage) {
  for (const int size : {100'000, 100'000, 1'000'000, 1}) {
    must(broker.send(orders, std::string(size, 'x')));
  }
  EXPECT_EQ(must(broker.pull(orders, 0)).next, 2);
  EXPECT_EQ(must(broker.pull(orders, 2)).next, 3);
  EXPECT_THAT(broker.bodies(orders), SizeIs(4));
}

TEST_P(Consuming, TagsAreComparedAsTextAndNotOnlyByHash) {
  // The first two have one CRC-32; the next two, one Java hash.
  for (const char* tag : {"plumless", "buckeroo", "Aa", "BB", ""}) {
    must(broker.send(orders, tag, {{"TAGS", tag}}));
  }
  EXPECT_THAT(broker.bodies(orders, {.text = " buckeroo||Aa "}), ElementsAre("buckeroo", "Aa"));
  EXPECT_THAT(broker.bodies(orders, {.text = " * "}), SizeIs(5));

  const Pulled none = must(broker.pull(orders, 0, {.text = "other"}));
  EXPECT_EQ(none.outcome, PullOutcome::no_match);
  EXPECT_EQ(none.next, 5);
  EXPECT_TRUE(fails(broker.pull(orders, 0, {.text = "||"}), Cause::invalid_filter, "no tag"));
}

TEST_P(Consuming, AnAbsentFilterIsRefusedByName) {
  EXPECT_TRUE(fails(broker.pull(orders, 0, {FilterKind::sql92, "geo: near Oslo"}),
                    Cause::unsupported, "[filter.geo]"));
}

TEST(Filtering, AFailureHoldsTheQueueAndIsReported) {
  TestBroker broker{with_prefix_filter()};
  for (const char* body : {"a1", "b", "poison", "a2"}) must(broker.send(orders, body));
  const FilterExpression filter{FilterKind::sql92, "prefix: a"};

  const Pulled before = must(broker.pull(orders, 0, filter));
  EXPECT_THAT(before.bodies(), ElementsAre("a1"));
  EXPECT_EQ(before.next, 2);
  EXPECT_TRUE(fails(broker.pull(orders, 2, filter), Cause::internal, "it choked"));
  EXPECT_EQ(broker.rig.counter("filter_failures"), 2);
  EXPECT_THAT(broker.rig.log(), HasSubstr("failed on offset 2"));
}

TEST(Filtering, AFilterSeesBodiesDecompressed) {
  TestBroker broker{with_prefix_filter()};
  const std::string body = "wanted" + std::string(1 << 20, '.');
  std::string packed(1 << 21, '\0');
  const auto send = [&](std::int32_t codec, std::size_t size) {
    must(broker.send({{.topic = "orders",
                       .system_flags = system_flag::compressed | codec,
                       .body = std::string_view{packed}.substr(0, size)}}));
  };
  libdeflate_compressor* zlib = libdeflate_alloc_compressor(5);
  send(0, libdeflate_zlib_compress(zlib, body.data(), body.size(), packed.data(), packed.size()));
  libdeflate_free_compressor(zlib);
  send(system_flag::codec_lz4,
       LZ4F_compressFrame(packed.data(), packed.size(), body.data(), body.size(), nullptr));
  send(system_flag::codec_zstd,
       ZSTD_compress(packed.data(), packed.size(), body.data(), body.size(), 1));
  send(system_flag::codec_zstd, 10);

  const FilterExpression filter{FilterKind::sql92, "prefix: wanted"};
  EXPECT_THAT(must(broker.pull(orders, 0, filter)).messages, SizeIs(3));
  EXPECT_TRUE(fails(broker.pull(orders, 3, filter), Cause::internal, "unreadable body"));
}

TEST_P(Consuming, AWaiterWakesOnceAndOnlyForItsQueue) {
  int wakes = 0;
  broker->waiting.wait(must(broker.pull(orders, 0)).wait_point, [&] { ++wakes; });
  must(broker.send({"orders", 1}, "elsewhere"));
  EXPECT_EQ(wakes, 0);
  must(broker.send(orders, "x"));
  must(broker.send(orders, "y"));
  EXPECT_EQ(wakes, 1);
}

TEST_P(Consuming, AMessageBetweenThePullAndTheWaitIsNotMissed) {
  const WaitPoint point = must(broker.pull(orders, 0)).wait_point;
  must(broker.send(orders, "x"));
  bool woken = false;
  broker->waiting.wait(point, [&] { woken = true; });
  EXPECT_TRUE(woken);
}

TEST_P(Consuming, ACancelledWaiterIsNotWoken) {
  const WaitPoint point = must(broker.pull(orders, 0)).wait_point;
  bool woken = false;
  broker->waiting.cancel(point, broker->waiting.wait(point, [&] { woken = true; }));
  must(broker.send(orders, "x"));
  EXPECT_FALSE(woken);
}

TEST_P(Consuming, OffsetsAreKeptPerGroupAndQueueAndMayGoBack) {
  auto& offsets = broker->offsets;
  must(offsets.commit("a", orders, 9));
  must(offsets.commit("a", orders, 4));
  must(offsets.commit("b", {"orders", 1}, 7));

  EXPECT_EQ(offsets.committed("a", orders), 4);
  EXPECT_EQ(offsets.committed("b", {"orders", 1}), 7);
  EXPECT_EQ(offsets.committed("b", orders), std::nullopt);
  EXPECT_EQ(offsets.starting_point("b", orders), 0);
  EXPECT_TRUE(fails(offsets.commit("a", {"unknown", 0}, 1), Cause::no_such_topic));
  EXPECT_TRUE(fails(offsets.commit("a", {"orders", 2}, 1), Cause::invalid_argument));
  EXPECT_TRUE(fails(offsets.commit("a", orders, -1), Cause::invalid_argument));
}

TEST_P(Consuming, RepeatingACommitWritesNothing) {
  must(broker->offsets.commit("a", orders, 9));
  const Position end = broker.storage().bounds().end;
  must(broker->offsets.commit("a", orders, 9));
  EXPECT_EQ(broker.storage().bounds().end, end);
}

TEST_P(Consuming, QueuesCanBeSearchedByTimeEvenIfTheClockWentBack) {
  const TimeMs start = broker.now();
  must(broker.send(orders, "0"));
  broker.advance(10);
  must(broker.send(orders, "1"));
  broker.step_wall_clock(-5);
  must(broker.send(orders, "2"));

  EXPECT_EQ(must(broker->offsets.oldest_time(orders)), start);
  EXPECT_EQ(must(broker->offsets.offset_at(orders, start)), 0);
  EXPECT_EQ(must(broker->offsets.offset_at(orders, start + 10)), 1);
  EXPECT_EQ(must(broker->offsets.offset_at(orders, start + 11)), 3);
}

TEST_P(Consuming, PermissionsAreEnforced) {
  must(broker->catalog.put_topic("inbox", {.permissions = permission::write}));
  EXPECT_TRUE(fails(broker.pull({"inbox", 0}, 0), Cause::forbidden, "read permission"));
  EXPECT_TRUE(fails(broker.pull({"orders", 2}, 0), Cause::invalid_argument, "no queue 2"));
  must(broker->catalog.put_group("readers", {.may_consume = false}));
  EXPECT_TRUE(fails(broker.pull(orders, 0), Cause::forbidden, "may not consume"));
}

}  // namespace
}  // namespace keel::test
