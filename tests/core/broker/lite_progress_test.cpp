// What operators see of a lite group, and what retention and expiry may take from it.

#include "lite_clients.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct LiteProgress : testing::Test {
  void let_pass(TimeMs time) {
    for (const TimeMs part : {time - (2 * minutes), 1 * minutes, 1 * minutes}) {
      broker.advance(part);
      broker.settle();
    }
  }

  Whereabouts explain(const std::string& id) {
    return must(broker->explaining.by_id("chats", id)).at(0);
  }
  std::size_t lite_topics() const { return broker->log.read()->lite_topics.size(); }
  RetentionReport report() const { return broker->retention.report("g").at(0); }

  TestBroker broker{LiteClients::setup()};
  LiteClients lite{&broker};
};

TEST_F(LiteProgress, TheLagCoversOnlyWhatMembersHaveSubscribedTo) {
  lite.send({"a0", "a1", "a2", "z0"});
  lite.subscribe("one", {"a", "b"});
  lite.send({"b0"});
  EXPECT_EQ(lite.counts(), std::pair(4L, 0L));
  const Popped some = lite.pop("one", 2);
  lite.ack(some.lease(0));
  EXPECT_EQ(lite.counts(), std::pair(3L, 1L));

  const LiteGroupLag lag = must(broker->lite_inspector.lag("g", "", 1));
  EXPECT_EQ(lag.total, 3);
  EXPECT_EQ(lag.largest.at(0).name, "a");
  EXPECT_EQ(must(broker->lite_inspector.lag("g", "a", 1)).largest.at(0).unfinished, 1);
  EXPECT_EQ(must(broker->lite_inspector.stats("chats", "a")).subscribers.at(0).client_id, "one");
  EXPECT_EQ(must(broker->lite_inspector.overview("")).parents.at(0).lite_topics, 3);
}

TEST_F(LiteProgress, ExplainFollowsAMessageInItsLiteTopic) {
  lite.send({"a0", "a1", "a2", "a3", "z0"});
  lite.subscribe("one", {"a"}, {LiteSeek::To::offset, 1});
  lite.ack(lite.pop("one", 2).lease(0));
  broker.restart();
  EXPECT_EQ(explain("a0").fate, Fate::skipped);
  EXPECT_EQ(explain("a1").fate, Fate::consumed);
  EXPECT_EQ(explain("a2").fate, Fate::in_flight);
  EXPECT_THAT(explain("a3").detail, HasSubstr("in its lite topic"));
  EXPECT_EQ(explain("z0").fate, Fate::waiting);
  EXPECT_THAT(explain("z0").detail, HasSubstr("no member subscribes to lite topic z"));
}

TEST_F(LiteProgress, AResetMovesEveryLiteTopicInBothDirections) {
  for (const bool is_wildcard : {false, true}) {
    lite.group = is_wildcard ? "all" : "g";
    lite.set_group(is_wildcard ? PropertyMap{{"lite.sub.wildcard", "true"}} : PropertyMap{});
    if (!is_wildcard) lite.subscribe("one", {"a", "b"});
    broker.advance(1);
    const TimeMs start = broker.now();
    lite.send({"a0", "b0"});
    const Popped held = lite.pop("one", 1);

    must(broker->resetting.reset({.group = lite.group, .topic = "chats", .time = start + 1}));
    EXPECT_EQ(lite.counts().first, 0);
    EXPECT_THAT(lite.drain("one"), IsEmpty());
    must(broker->resetting.reset({.group = lite.group, .topic = "chats", .time = start}));
    EXPECT_FALSE(lite.ack(held.lease()));
    EXPECT_THAT(lite.drain("one"), testing::UnorderedElementsAre("a0", "b0"));
  }
}

TEST_F(LiteProgress, AResetSkipsALiteTopicThatHasNoSubscriberYet) {
  lite.subscribe("one", {"a"});
  lite.send({"b0"});
  must(broker->resetting.reset({.group = "g", .topic = "chats", .time = broker.now() + 1}));
  EXPECT_EQ(explain("b0").fate, Fate::skipped);
  lite.subscribe("one", {"b"});
  EXPECT_THAT(lite.drain("one"), IsEmpty());
  EXPECT_EQ(explain("b0").fate, Fate::skipped);
}

TEST_F(LiteProgress, RetentionSparesAnUnreadLiteTopicAndThenCountsItsLoss) {
  lite.send({"z0"});
  let_pass(1 * days);
  lite.subscribe("one", {"a"});
  for (int i = 0; i < 40; ++i) lite.send({"a"});
  lite.ack(lite.pop("one", 1).lease());
  let_pass(4 * days);
  EXPECT_EQ(lite_topics(), 1);
  EXPECT_EQ(report().held, 39);
  EXPECT_EQ(report().expired_unread, 0);

  let_pass(7 * days);
  broker.restart();
  EXPECT_EQ(lite_topics(), 0);
  EXPECT_EQ(report().expired_unread, 39);
  EXPECT_EQ(broker->log.read()->lite_places.size(), 0);

  lite.send({"a-new"});
  lite.subscribe("one", {"a"});
  EXPECT_THAT(lite.drain("one"), ElementsAre("a-new"));
}

TEST_F(LiteProgress, AWildcardGroupLosesOnlyWhatExpiredAfterItBegan) {
  broker.setup.storage_settings = "retention = '72h'";
  broker.restart();
  lite.send({"a0"});
  let_pass(2 * days);
  lite.send({"a1", "b0"});
  let_pass(2 * days);
  lite.set_group({{"lite.sub.wildcard", "true"}});
  must(lite.change(LiteChange::Action::replace, "one", {}));
  lite.send({"a2"});
  let_pass(2 * days);
  EXPECT_THAT(lite.drain("one"), ElementsAre("a2"));
  EXPECT_EQ(report().expired_unread, 2);
}

TEST_F(LiteProgress, OnlyALiteTopicThatHasBeenReadToItsEndExpires) {
  broker.setup.topics["chats"] += "\nlite_expiration = '20m'";
  broker.restart();
  lite.subscribe("one", {"a"});
  lite.send({"a0", "b0", "z0"});
  lite.drain("one");
  lite.subscribe("two", {"b"});
  let_pass(19 * minutes);
  EXPECT_EQ(lite_topics(), 3);
  let_pass(3 * minutes);
  EXPECT_EQ(lite_topics(), 2);

  lite.send({"a1"});
  lite.subscribe("three", {"a", "b", "z"});
  EXPECT_THAT(lite.drain("three"), testing::UnorderedElementsAre("a1", "b0", "z0"));
}

TEST_F(LiteProgress, SendsAreRefusedByNameOnceTheIndexFillsItsShareOfMemory) {
  TestBroker::Setup setup = LiteClients::setup("memory");
  setup.memory = std::make_shared<MemoryBudget>(100'000);
  TestBroker small{setup};
  Result<Receipt> last = Receipt{};
  for (int i = 0; i < 1'000 && last; ++i) {
    last = small.send({"chats", 0}, "x", {{"__LITE_TOPIC", std::to_string(i)}});
  }
  EXPECT_TRUE(fails(last, Cause::limit_reached, "memory budget"));
}

TEST_F(LiteProgress, AWildcardGroupHasALagBeforeItsFirstUse) {
  lite.send({"a0", "b0"});
  lite.set_group({{"lite.sub.wildcard", "true"}}, {.start = GroupStart::last});
  EXPECT_THAT(broker->inspecting.topics_read_by("g"), IsEmpty());
  lite.set_group({{"lite.sub.wildcard", "true"}});
  EXPECT_THAT(broker->inspecting.topics_read_by("g"), ElementsAre("chats"));
  EXPECT_EQ(lite.counts().first, 2);
}

TEST_F(LiteProgress, AGroupWithANewParentOwesTheOldOneOnlyWhatItHadNotFinished) {
  lite.subscribe("one", {"a"});
  lite.send({"a0", "a1", "a2", "z0"});
  lite.ack(lite.pop("one", 1).lease());
  must(broker->catalog.put_group("g", {.attributes = {{"lite.bind.topic", "other"}}}));
  EXPECT_EQ(lite.counts().first, 2);
}

}  // namespace
}  // namespace keel::test
