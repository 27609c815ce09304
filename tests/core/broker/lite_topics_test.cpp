// Subscribing to lite topics, and receiving from them.

#include "lite_clients.hpp"
#include "replica_pair.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::UnorderedElementsAre;
using Action = LiteChange::Action;

struct LiteDelivery : testing::TestWithParam<const char*> {
  /// Counts the wake-ups of a member whose pop has found nothing.
  std::shared_ptr<int> wait(const std::string& client) {
    auto wakes = std::make_shared<int>();
    const Popped nothing = lite.pop(client);
    EXPECT_THAT(nothing.messages, IsEmpty());
    broker->waiting.wait(nothing.wait_point, [wakes] { ++*wakes; });
    return wakes;
  }

  TestBroker broker{LiteClients::setup(GetParam())};
  LiteClients lite{&broker};
};
KEEL_ON_EACH_STORAGE(LiteDelivery);

TEST_P(LiteDelivery, AMemberGetsOnlyItsOwnLiteTopicsEachWithItsOwnOffsets) {
  lite.send({"a0", "b0", "c0", "a1"});
  lite.subscribe("one", {"a", "d"});
  lite.subscribe("two", {"b"});
  lite.send({"d0"});

  const Popped first = lite.pop("one");
  EXPECT_THAT(first.bodies(), ElementsAre("a0", "a1", "d0"));
  EXPECT_EQ(first.lease(1).offset, 1);
  EXPECT_EQ(first.lease(2).offset, 0);
  EXPECT_THAT(lite.drain("two"), ElementsAre("b0"));
  EXPECT_THAT(lite.drain("three"), IsEmpty());
}

TEST_P(LiteDelivery, ALongLiteTopicKeepsItsOrderWhileTheParentIsResized) {
  Texts sent;
  for (const std::int32_t queues : {2, 7, 1}) {
    must(
        broker->catalog.put_topic("chats", {queues, queues, 6, false, {{"message.type", "LITE"}}}));
    for (int i = 0; i < 50; ++i) {
      lite.send({sent.emplace_back(fmt::format("b{}", sent.size())), "other"});
    }
  }
  lite.subscribe("one", {"b"});
  EXPECT_EQ(lite.counts().first, 150);
  EXPECT_EQ(lite.drain("one"), sent);
}

TEST_P(LiteDelivery, ABatchCanHoldSeveralLiteTopicsAndMessagesOfOtherTopics) {
  must(broker->catalog.put_topic("plain", {1, 1}));
  const std::string in_a = to_properties({{"__LITE_TOPIC", "a"}});
  const std::string in_b = to_properties({{"__LITE_TOPIC", "b"}});
  std::vector<Outgoing> messages;
  Texts bodies(80);
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    bodies[i] = std::to_string(i);
    messages.push_back({{.topic = i % 4 == 3 ? "plain" : "chats",
                         .body = bodies[i],
                         .properties = i % 4 == 0 ? in_b : in_a}});
  }
  for (const Result<Receipt>& outcome : broker.send_all(messages)) must(outcome);
  std::erase_if(bodies, [](const std::string& body) { return std::stoi(body) % 4 % 3 == 0; });
  lite.subscribe("one", {"a"});
  EXPECT_EQ(lite.drain("one"), bodies);
  EXPECT_EQ(broker->log.read()->lite_topics.size(), 2);
}

TEST_P(LiteDelivery, LocksAttemptCountsAndSubscriptionsSurviveARestart) {
  lite.subscribe("one", {"a"});
  lite.subscribe("two", {"a"});
  lite.send({"a0", "a1", "a2"});
  const Popped held = lite.pop("one", 2);
  EXPECT_TRUE(lite.ack(held.lease(1)));
  broker.restart();
  EXPECT_THAT(lite.pop("two").messages, IsEmpty());

  broker.advance(10 * seconds);
  const Popped again = lite.pop("two");
  EXPECT_THAT(again.bodies(), ElementsAre("a0", "a1", "a2"));
  EXPECT_EQ(again.messages.at(0).numbers.reconsume_times, 1);
  EXPECT_FALSE(lite.ack(held.lease(0)));
}

TEST_P(LiteDelivery, AReplyCanBeKeptToOneLiteTopic) {
  lite.subscribe("one", {"a", "b"});
  lite.send({"a0", "b0", "a1"});
  EXPECT_THAT(lite.pop("one", 32, Order::one_message_group).bodies(), ElementsAre("a0", "a1"));
  EXPECT_THAT(lite.pop("one", 32, Order::one_message_group).bodies(), ElementsAre("b0"));
}

TEST_P(LiteDelivery, ABusyLiteTopicDoesNotStarveAnother) {
  lite.subscribe("one", {"a", "b"});
  lite.send({"a0", "a1", "a2", "b0"});
  broker.advance(1);
  const Popped first = lite.pop("one", 1);
  broker.advance(1);
  lite.ack(first.lease());
  EXPECT_THAT(lite.pop("one", 1).bodies(), ElementsAre("b0"));
}

TEST_P(LiteDelivery, AMessageWakesOnlyItsSubscribers) {
  lite.subscribe("one", {"a"});
  lite.subscribe("two", {"b"});
  const auto one = wait("one");
  const auto two = wait("two");
  lite.send({"a0"});
  broker.settle();
  EXPECT_EQ(*one, 1);
  EXPECT_EQ(*two, 0);
}

TEST_P(LiteDelivery, ASubscriptionAnAckAndTheEndOfALeaseEachWakeAMember) {
  lite.send({"a0", "a1"});
  lite.set_group({});
  const auto before_subscribing = wait("one");
  lite.subscribe("one", {"a"});
  EXPECT_EQ(*before_subscribing, 1);

  const Popped held = lite.pop("one", 1);
  const auto before_the_ack = wait("one");
  lite.ack(held.lease());
  EXPECT_EQ(*before_the_ack, 1);

  lite.pop("one");
  const auto before_the_end = wait("one");
  broker.advance((10 * seconds) - 1);
  EXPECT_EQ(*before_the_end, 0);
  broker.advance(1);
  EXPECT_EQ(*before_the_end, 1);
}

TEST_P(LiteDelivery, AWildcardGroupSharesEveryLiteTopic) {
  lite.set_group({{"lite.sub.wildcard", ""}});
  for (int i = 0; i < 600; ++i) lite.send_to(std::to_string(i), "x");
  EXPECT_EQ(lite.pop("one", 20).delivered, 20);
  EXPECT_EQ(lite.counts(), std::pair(600L, 20L));
  EXPECT_EQ(lite.drain("two").size(), 580);

  const auto wakes = wait("two");
  lite.send({"a0"});
  broker.settle();
  EXPECT_EQ(*wakes, 1);
  EXPECT_TRUE(
      fails(lite.change(Action::add, "one", {"a"}), Cause::invalid_argument, "every lite topic"));
}

TEST_P(LiteDelivery, InAnExclusiveGroupTheNewestSubscriberHasALiteTopicAlone) {
  lite.set_group({{"lite.sub.model", "Exclusive"}});
  const auto one = broker.connect({"one", {}, {{"g", false, {{"chats"}}, ConsumerStyle::pop}}});
  lite.subscribe("one", {"a", "b"});
  lite.subscribe("one", {"a"});
  EXPECT_THAT(one->lost_lite_topics, IsEmpty());

  lite.subscribe("two", {"a"});
  EXPECT_THAT(one->lost_lite_topics, ElementsAre("a"));
  // It has missed the notice, and so is told again.
  broker.advance(30 * seconds);
  must(lite.change(Action::replace, "one", {"a", "b"}));
  EXPECT_THAT(one->lost_lite_topics, ElementsAre("a", "a"));
  lite.send({"a0", "b0"});
  EXPECT_THAT(lite.drain("one"), ElementsAre("b0"));
  EXPECT_THAT(lite.drain("two"), ElementsAre("a0"));
}

TEST_P(LiteDelivery, AGroupCanRewindOnEvictionAndOnUnsubscribing) {
  lite.set_group({{"lite.sub.model", "Exclusive"},
                  {"lite.sub.reset.offset.exclusive", "true"},
                  {"lite.sub.reset.offset.unsubscribe", "true"}});
  lite.send({"a0"});
  for (const char* client : {"one", "two"}) {
    lite.subscribe(client, {"a"});
    EXPECT_THAT(lite.drain(client), ElementsAre("a0"));
  }
  must(lite.change(Action::remove, "two", {"a"}));
  EXPECT_THAT(lite.drain("two"), IsEmpty());
  lite.subscribe("two", {"a"});
  EXPECT_THAT(lite.drain("two"), ElementsAre("a0"));
}

TEST_P(LiteDelivery, ASubscriptionCanMoveTheGroup) {
  using enum LiteSeek::To;
  lite.send({"a0", "a1"});
  broker.advance(1 * seconds);
  lite.send({"a2", "a3"});
  const auto after = [&](LiteSeek seek) {
    lite.subscribe("one", {"a"}, seek);
    return lite.drain("one");
  };
  EXPECT_THAT(after({last}), IsEmpty());
  EXPECT_THAT(after({back, 1}), ElementsAre("a3"));
  EXPECT_THAT(after({offset, 1}), ElementsAre("a1", "a2", "a3"));
  EXPECT_THAT(after({offset, 99}), IsEmpty());
  EXPECT_THAT(after({LiteSeek::To::time, broker.now()}), ElementsAre("a2", "a3"));

  lite.subscribe("one", {"a"}, {first});
  const Popped held = lite.pop("one", 1);
  lite.subscribe("one", {"a"}, {first});
  EXPECT_EQ(lite.pop("one").delivered, 4);
  EXPECT_FALSE(lite.ack(held.lease()));
}

TEST_P(LiteDelivery, AGroupThatStartsLastGetsOnlyWhatComesAfterItsFirstRequest) {
  lite.set_group({}, {.start = GroupStart::last});
  lite.send({"a0", "b0"});
  lite.subscribe("one", {"a"});
  lite.send({"a1", "b1"});
  lite.subscribe("one", {"b"});
  EXPECT_THAT(lite.drain("one"), UnorderedElementsAre("a1", "b1"));
}

TEST_P(LiteDelivery, SuspendingHidesTheWholeBatchAndSparesItsAttempts) {
  lite.subscribe("one", {"a"});
  lite.send({"a0", "a1"});
  std::vector<std::int32_t> retries;
  for (int round = 0; round < 4; ++round) {
    const Popped batch = lite.pop("one");
    retries.push_back(batch.messages.at(1).numbers.reconsume_times);
    must(broker->leases.hide("g", "chats", batch.lease(0), 1 * seconds, LeaseChange::suspend));
    EXPECT_THAT(lite.pop("one").messages, IsEmpty());
    broker.advance(1 * seconds);
  }
  EXPECT_THAT(retries, ElementsAre(0, 1, 1, 1));
}

TEST_P(LiteDelivery, ADeadLetterIsRedrivenToItsSubscriberAloneAndOnce) {
  const LiteClients other{&broker, "other"};
  lite.set_group({}, {.max_retries = 0});
  lite.subscribe("one", {"a"});
  lite.subscribe("two", {"b"});
  other.subscribe("three", {"a"});
  lite.send({"a0", "a1"});
  lite.pop("one", 1);
  broker.advance(10 * seconds);
  EXPECT_THAT(lite.drain("one"), ElementsAre("a1"));
  EXPECT_THAT(broker.bodies({"%DLQ%g", 0}), ElementsAre("a0"));

  const auto wakes = wait("one");
  must(broker->redriving.redrive({.group = "g", .end = 1},
                                 [](std::string_view) { return Status{}; }));
  broker.settle();
  EXPECT_EQ(*wakes, 1);
  EXPECT_EQ(lite.counts("%RETRY%g").first, 1);
  EXPECT_THAT(lite.drain("two"), IsEmpty());
  EXPECT_THAT(lite.drain("one"), ElementsAre("a0"));
  EXPECT_EQ(lite.counts("%RETRY%g").first, 0);
  EXPECT_THAT(other.drain("three"), ElementsAre("a0", "a1"));
}

TEST_P(LiteDelivery, ADelayedMessageJoinsItsLiteTopicWhenItFallsDue) {
  must(broker->catalog.put_topic("chats", {2, 2, 6, false, {{"message.type", "LITE"}}}));
  lite.subscribe("one", {"a"});
  must(broker.send({"chats", 0}, "late", {{"__LITE_TOPIC", "a"}, {"TIMER_DELAY_SEC", "5"}}));
  lite.send({"a0"});
  broker.advance(5 * seconds);
  broker.settle();
  EXPECT_THAT(lite.drain("one"), ElementsAre("a0", "late"));
}

TEST_P(LiteDelivery, AListThatIsOlderThanTheLastChangeDoesNotUndoIt) {
  const auto names = [&] { return must(broker->lite_subscriptions.member("g", "one")).names; };
  lite.subscribe("one", {"a", "b"});
  must(lite.change(Action::remove, "one", {"b"}));
  must(lite.change(Action::replace, "one", {"b", "c"}));
  EXPECT_THAT(names(), ElementsAre("a", "c"));

  broker.advance(6 * seconds);
  must(lite.change(Action::replace, "one", {"b", "c"}));
  EXPECT_THAT(names(), ElementsAre("b", "c"));

  lite.subscribe("one", {"d"});
  must(lite.change(Action::remove_all, "one", {}));
  EXPECT_THAT(names(), IsEmpty());
}

TEST_P(LiteDelivery, SubscriptionsLapseThreeMinutesAfterTheLastWord) {
  const auto pass_minutes = [&](int count) {
    for (int i = 0; i < count; ++i) broker.advance(1 * minutes);
  };
  broker.settle();
  lite.subscribe("silent", {"a"});
  lite.subscribe("alive", {"b"});
  pass_minutes(2);
  const Position end = broker.storage().bounds().end;
  must(lite.change(Action::replace, "alive", {"b"}));
  EXPECT_EQ(broker.storage().bounds().end, end);
  pass_minutes(2);
  lite.send({"a0", "b0"});
  EXPECT_THAT(lite.drain("silent"), IsEmpty());
  EXPECT_THAT(lite.drain("alive"), ElementsAre("b0"));
}

TEST_P(LiteDelivery, AParentThatIsMadeAgainStartsAfreshForItsSubscribers) {
  lite.subscribe("one", {"a"});
  lite.send({"a0", "a1"});
  lite.pop("one");
  must(broker->deleting.delete_topic("chats"));
  must(broker->catalog.put_topic("chats", {1, 1, 6, false, {{"message.type", "LITE"}}}));
  lite.send({"a2"});
  EXPECT_THAT(lite.drain("one"), ElementsAre("a2"));
  broker.advance(1 * minutes);
  const auto state = broker->log.read();
  EXPECT_EQ(state->lite_topics.size(), 1);
  EXPECT_EQ(state->lite_places.size(), 1);
  EXPECT_EQ(state->leases.size(), 0);
}

TEST_P(LiteDelivery, WhatCannotWorkIsRefusedWithItsCause) {
  EXPECT_TRUE(fails(broker.send({"chats", 0}, "x", {{"__LITE_TOPIC", "a b"}}),
                    Cause::invalid_argument, "a b"));
  EXPECT_TRUE(fails(broker.send({"chats", 0}, "x"), Cause::invalid_message, "__LITE_TOPIC"));
  EXPECT_TRUE(fails(lite.change(Action::add, "one", {"*"}), Cause::invalid_argument, "*"));

  lite.set_group({{"lite.sub.client.quota", "2"}});
  EXPECT_TRUE(
      fails(lite.change(Action::add, "one", {"a", "b", "c"}), Cause::over_lite_quota, "at most 2"));
  lite.set_group({{"lite.sub.client.quota", "200"}});
  Texts many;
  for (int i = 0; i < 201; ++i) many.push_back(std::to_string(i));
  EXPECT_TRUE(fails(lite.change(Action::add, "one", many), Cause::over_lite_quota, "at most 200"));
  EXPECT_THAT(must(broker->lite_subscriptions.member("g", "one")).names, IsEmpty());
  EXPECT_TRUE(
      fails(broker.pop({.group = "g", .queue = {"chats", 0}}), Cause::forbidden, "lite consumer"));
  must(broker->catalog.put_group("g", {}));
  EXPECT_TRUE(
      fails(lite.change(Action::add, "one", {"a"}), Cause::not_a_lite_group, "--lite-parent"));
  must(broker->catalog.put_group("g", {.attributes = {{"lite.bind.topic", "mail"}}}));
  EXPECT_TRUE(fails(lite.change(Action::add, "one", {"a"}), Cause::other_parent_topic, "mail"));
  EXPECT_TRUE(fails(broker->catalog.put_group("g", {.attributes = {{"lite.sub.model", "Mine"}}}),
                    Cause::invalid_argument, "Shared or Exclusive"));
}

TEST(LiteFailover, TheNewLeaderGoesOnWithoutAWordFromTheMembers) {
  ReplicaPair pair;
  must(pair.leader->catalog.put_topic("chats", {2, 2, 6, false, {{"message.type", "LITE"}}}));
  LiteClients lite{&pair.leader};
  lite.subscribe("one", {"a", "b"});
  lite.send({"a0", "a1", "b0"});
  const Popped held = lite.pop("one", 1);
  pair.copy();
  pair.fail_over();

  lite.broker = &pair.follower;
  EXPECT_THAT(lite.drain("one"), ElementsAre("b0"));
  EXPECT_TRUE(lite.ack(held.lease()));
  EXPECT_THAT(lite.drain("one"), ElementsAre("a1"));
}

TEST_P(LiteDelivery, AWaitingPopEndsWhenItsParentIsDeleted) {
  lite.subscribe("one", {"a"});
  const auto wakes = wait("one");
  must(broker->deleting.delete_topic("chats"));
  EXPECT_EQ(*wakes, 1);
}

TEST(LiteDeclarations, SettingsThatWouldHaveNoEffectAreRefused) {
  const auto refusal = [](const char* topic, const char* group) -> std::string {
    try {
      const TestBroker broker{{.topics = {{"chats", topic}}, .groups = {{"g", group}}}};
    } catch (const std::exception& error) {
      return error.what();
    }
    return "none";
  };
  using testing::HasSubstr;
  EXPECT_THAT(refusal("lite_expiration = '1h'", ""), HasSubstr("under [topics.chats] needs"));
  EXPECT_THAT(refusal("", "lite_model = 'wildcard'"), HasSubstr("needs lite_parent"));
  EXPECT_THAT(refusal("", "lite_parent = 'a b'"),
              HasSubstr(R"(lite_parent "a b" under [groups.g])"));
  EXPECT_THAT(refusal("", "lite_parent = 'chats'"), HasSubstr("a topic of another type"));
  EXPECT_EQ(refusal("message_type = 'lite'", "lite_parent = 'chats'"), "none");
}

TEST(LiteDeclarations, ADeclaredGroupThatWasMadeALiteGroupKeepsItsOrderAfterARestart) {
  TestBroker broker{{.groups = {{"g", ""}}}};
  must(broker->catalog.put_group("g",
                                 {.ordered = true, .attributes = {{"lite.bind.topic", "chats"}}}));
  broker.restart();
  EXPECT_TRUE(broker->catalog.find_group("g").value_or(GroupConfig{}).ordered);
}

}  // namespace
}  // namespace keel::test
