// Where groups start, resets, queue locks and look-ups.

#include <keel/services/finding.hpp>
#include <keel/services/locking.hpp>
#include <keel/services/resetting.hpp>

#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using Positions = OnEachStorage;
KEEL_ON_EACH_STORAGE(Positions);

/// One message each millisecond. Returns the time of the first.
TimeMs send_three(TestBroker& broker) {
  const TimeMs start = broker.now();
  for (const char* body : {"0", "1", "2"}) {
    must(broker.send(orders, body));
    broker.advance(1);
  }
  return start;
}

TEST_P(Positions, AGroupThatStartsLastStillReadsItsRetriesAndLaterQueues) {
  must(broker->catalog.put_group("g", {.start = GroupStart::last}));
  broker.connect({"c", {}, {{"g"}}});
  send_three(broker);
  EXPECT_EQ(broker->offsets.starting_point("g", {"orders", 1}), 0);

  must(broker->catalog.put_topic("orders", {3, 3}));
  for (const QueueName queue : {orders, {"orders", 2}, {"%RETRY%g", 0}}) {
    must(broker.send(queue, "later"));
  }
  EXPECT_EQ(broker->offsets.starting_point("g", orders), 3);
  EXPECT_EQ(broker->offsets.starting_point("g", {"orders", 2}), 0);
  EXPECT_EQ(broker->offsets.starting_point("g", {"%RETRY%g", 0}), 0);
}

TEST_P(Positions, AGroupThatStartsFirstDoesSoOnAnOldQueueToo) {
  TestBroker small{{.storage = GetParam(),
                    .storage_settings = "retention_size = '1MiB'",
                    .groups = {{"g", "start = 'first'"}}}};
  for (int i = 0; i < 30; ++i) must(small.send(orders, std::string(100'000, 'x')));
  small.settle();
  ASSERT_GT(small->offsets.bounds(orders).start, 0);
  EXPECT_EQ(small->offsets.starting_point("g", orders), small->offsets.bounds(orders).start);
}

TEST_P(Positions, AnOfflineGroupIsResetToTheMillisecond) {
  const TimeMs start = send_three(broker);
  must(broker->offsets.commit("g", orders, 3));
  EXPECT_EQ(must(broker->resetting.reset({.group = "g", .topic = "orders", .time = start + 1})),
            (OffsetsByQueue{{0, 1}, {1, 0}}));
  EXPECT_EQ(broker->offsets.committed("g", orders), 1);

  must(broker->resetting.reset({"g", "orders", {}, start + 2, {}, /*may_skip=*/false}));
  EXPECT_EQ(broker->offsets.committed("g", orders), 1);
  EXPECT_TRUE(fails(broker->resetting.reset({"g", "orders", 0, 0, 4}), Cause::invalid_argument));
  EXPECT_TRUE(fails(broker->resetting.reset({"unknown", "orders"}), Cause::no_such_group));
}

TEST_P(Positions, ALiveGroupsResetStandsUntilAPullFollowsIt) {
  const TimeMs start = send_three(broker);
  broker.connect({"c", {}, {{"readers"}}});
  bool woken = false;
  broker->waiting.wait(must(broker.pull(orders, 3)).wait_point, [&] { woken = true; });
  must(broker->resetting.reset({.group = "readers", .topic = "orders", .time = start + 1}));
  EXPECT_TRUE(woken);

  for (int lost_replies = 0; lost_replies < 2; ++lost_replies, broker.restart()) {
    must(broker->offsets.commit("readers", orders, 3));
    EXPECT_EQ(broker->offsets.committed("readers", orders), 1);
    const Pulled moved = must(broker.pull(orders, 3));
    EXPECT_EQ(moved.outcome, PullOutcome::moved);
    EXPECT_EQ(moved.next, 1);
  }
  EXPECT_THAT(must(broker.pull(orders, 1)).bodies(), ElementsAre("1", "2"));
  must(broker->offsets.commit("readers", orders, 3));
  EXPECT_EQ(broker->offsets.committed("readers", orders), 3);
}

TEST_P(Positions, BroadcastingMembersAreToldOfAReset) {
  const TimeMs start = send_three(broker);
  const auto member = broker.connect({"c", {}, {{"g", true}}});
  must(broker->resetting.reset({.group = "g", .topic = "orders", .time = start + 2}));
  EXPECT_THAT(member->resets, ElementsAre(OffsetsByQueue{{0, 2}, {1, 0}}));
}

TEST_P(Positions, ALockExcludesOthersForAMinuteEvenAcrossARestart) {
  const auto locks = [&](const char* group, const char* client) -> bool {
    return must(broker->locking.lock(group, client, {&orders, 1})).at(0);
  };
  EXPECT_TRUE(locks("g", "a"));
  EXPECT_TRUE(locks("other", "b"));
  broker.advance(30 * seconds);
  EXPECT_TRUE(locks("g", "a"));
  broker.restart();
  broker.advance(60 * seconds - 1);
  must(broker->locking.unlock("g", "b", {&orders, 1}));
  EXPECT_FALSE(locks("g", "b"));
  broker.advance(1);
  EXPECT_TRUE(locks("g", "b"));
  must(broker->locking.unlock("g", "b", {&orders, 1}));
  EXPECT_TRUE(locks("g", "a"));
  const std::vector<QueueName> flood(16'385, orders);
  EXPECT_TRUE(fails(broker->locking.lock("g", "a", flood), Cause::limit_reached));
}

TEST_P(Positions, KeysAreComparedAsTextWithinOneTopicAndTime) {
  const auto find = [&](const KeyQuery& query) {
    Texts found;
    const Status status =
        broker->finding.by_key(query, [&](const Message& m) { found.emplace_back(m.body); });
    EXPECT_EQ(status.ok(), !found.empty());
    return found;
  };
  must(broker->catalog.put_topic("other", {}));
  must(broker.send(orders, "1", {{"KEYS", "plumless  k"}, {"UNIQ_KEY", "u"}}));
  broker.advance(1);
  must(broker.send({"orders", 1}, "2", {{"KEYS", "buckeroo k k u"}}));  // As plumless, by CRC-32.
  must(broker.send({"other", 0}, "3", {{"KEYS", "k"}}));
  broker.restart();

  EXPECT_THAT(find({"orders", "k"}), ElementsAre("2", "1"));
  EXPECT_THAT(find({"orders", "plumless"}), ElementsAre("1"));
  EXPECT_THAT(find({"orders", "k u"}), ElementsAre("2"));
  EXPECT_THAT(find({"orders", "buckeroo u"}), IsEmpty());
  EXPECT_THAT(find({"orders", "u", /*unique_key_only=*/true}), ElementsAre("1"));
  EXPECT_THAT(find({.topic = "orders", .key = "k", .latest = broker.now() - 1}), ElementsAre("1"));
  EXPECT_THAT(find({.topic = "orders", .key = "k", .max_messages = 1}), ElementsAre("2"));
  EXPECT_THAT(find({"unknown", "k"}), IsEmpty());
}

TEST_P(Positions, OnlyTheStartOfAMessageCanBeLookedUp) {
  const Position plain = must(broker.send(orders, "plain")).position;
  const Position delayed = must(broker.send(orders, "delayed", {{"DELAY", "1"}})).position;
  std::map<Position, std::string> found;
  for (Position at = 0; at <= broker.storage().bounds().end; ++at) {
    const Status status =
        broker->finding.by_position(at, [&](const Message& m) { found[at] = m.body; });
    EXPECT_TRUE(status.ok() || status.error().cause == Cause::not_found) << at;
  }
  EXPECT_EQ(found, (std::map<Position, std::string>{{plain, "plain"}, {delayed, "delayed"}}));
}

}  // namespace
}  // namespace keel::test
