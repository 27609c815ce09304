#include <keel/allocator.hpp>

#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;
using testing::SizeIs;

Heartbeat consumer(std::string id, std::string tags = "*", std::int64_t version = 1) {
  return {.client_id = std::move(id),
          .consumers = {
              {.group = "g", .subscriptions = {{"orders", {.text = std::move(tags)}, version}}}}};
}

struct Groups : testing::Test {
  Result<Assignment> assign(std::string_view id, std::string_view allocator = "AVG") {
    return answer_of<Result<Assignment>>(
        [&](const auto& done) { broker->assigning.assign({"g", "orders", id, allocator}, done); });
  }

  TestBroker broker{{.storage = "memory"}};
};

TEST_F(Groups, MembersHearOfEachJoinAndLeave) {
  const auto first = broker.connect(consumer("a"));
  must(broker->membership.heartbeat(first->session, consumer("a")));
  EXPECT_THAT(first->rebalances, ElementsAre("g"));

  const auto second = broker.connect(consumer("b"));
  const auto third = broker.connect(consumer("c"));
  EXPECT_THAT(broker->membership.members("g"), ElementsAre("a", "b", "c"));
  broker->membership.close_session(second->session);
  broker->membership.leave_consumer_group(third->session, "g");

  EXPECT_THAT(first->rebalances, SizeIs(5));
  EXPECT_THAT(broker->membership.members("g"), ElementsAre("a"));
}

TEST_F(Groups, MembersHearWhenTheirTopicsQueuesChange) {
  const auto client = broker.connect(consumer("a"));
  must(broker->catalog.put_topic("other", {}));
  EXPECT_THAT(client->rebalances, SizeIs(1));
  must(broker->catalog.put_topic("orders", {4, 4}));
  EXPECT_THAT(client->rebalances, SizeIs(2));
}

TEST_F(Groups, ASilentMemberLapsesAfterTwoMinutes) {
  const auto silent = broker.connect(consumer("a"));
  const auto live = broker.connect(consumer("b"));
  broker.advance(115 * seconds);
  must(broker->membership.heartbeat(live->session, consumer("b")));
  EXPECT_THAT(broker->membership.members("g"), SizeIs(2));

  broker.advance(5 * seconds);
  EXPECT_THAT(broker->membership.members("g"), ElementsAre("b"));
  EXPECT_THAT(live->rebalances, SizeIs(2));
}

TEST_F(Groups, ALateHeartbeatDoesNotReviveAClosedSession) {
  const auto client = broker.connect(consumer("a"));
  broker->membership.close_session(client->session);
  EXPECT_FALSE(broker->membership.heartbeat(client->session, consumer("a")).ok());
  EXPECT_THAT(broker->membership.members("g"), IsEmpty());
}

TEST_F(Groups, AClientPastItsShareOfMemoryCreatesNoMoreGroups) {
  const auto client = broker.connect(consumer("a"));
  Heartbeat greedy = consumer("a");
  greedy.consumers.push_back({"big", false, {{"orders", {.text = std::string(16 << 20, 'x')}}}});

  EXPECT_TRUE(fails(broker->membership.heartbeat(client->session, greedy), Cause::limit_reached));
  EXPECT_EQ(broker->catalog.find_group("big"), std::nullopt);
}

TEST_F(Groups, IdsAreDistinctAndSortedAsJavaSortsThem) {
  for (const char* id : {"\uFF21", "\U0001F600", "b", "B", "b"}) broker.connect(consumer(id));
  EXPECT_THAT(broker->membership.members("g"), ElementsAre("B", "b", "\U0001F600", "\uFF21"));
}

TEST_F(Groups, TheFirstHeartbeatGivesTheGroupARetryTopic) {
  broker.connect(consumer("a"));
  EXPECT_EQ(broker.routes().route("%RETRY%g").at(0).read_queues, 1);
}

TEST_F(Groups, APullUsesTheHeartbeatsSubscription) {
  must(broker.send(orders, "1", {{"TAGS", "A"}}));
  must(broker.send(orders, "2", {{"TAGS", "B"}}));
  PullRequest request{.group = "g", .queue = orders, .subscription_version = 5};
  EXPECT_TRUE(fails(broker.pull(request), Cause::no_subscription));

  request.session = broker.connect(consumer("a", "A", 4))->session;
  EXPECT_TRUE(fails(broker.pull(request), Cause::stale_subscription));

  must(broker->membership.heartbeat(request.session, consumer("a", "B", 5)));
  EXPECT_THAT(must(broker.pull(request)).bodies(), ElementsAre("2"));
  request.session = 0;
  EXPECT_THAT(must(broker.pull(request)).bodies(), ElementsAre("2"));
}

TEST_F(Groups, AMemberWithTheSameFilterVouchesForANewerVersion) {
  const PullRequest request{.session = broker.connect(consumer("a", "A", 1))->session,
                            .group = "g",
                            .queue = orders,
                            .subscription_version = 2};
  broker.connect(consumer("b", "B", 2));
  EXPECT_TRUE(fails(broker.pull(request), Cause::stale_subscription));
  broker.connect(consumer("c", "A", 2));
  EXPECT_TRUE(broker.pull(request).ok());
}

TEST_F(Groups, AClientWhoseHeartbeatNeverComesIsServedUnfilteredIfItChecksTags) {
  must(broker.send(orders, "x", {{"TAGS", "B"}}));
  PullRequest request{.session = broker.connect(consumer("a", "A", 1))->session,
                      .group = "g",
                      .queue = orders,
                      .subscription_version = 2,
                      .client_checks_tags = true};
  EXPECT_TRUE(fails(broker.pull(request), Cause::stale_subscription));
  broker.advance(1 * seconds);
  EXPECT_THAT(must(broker.pull(request)).bodies(), ElementsAre("x"));
  request.client_checks_tags = false;
  EXPECT_TRUE(fails(broker.pull(request), Cause::stale_subscription));

  must(broker->offsets.commit("g", orders, 1));
  broker.restart();
  must(broker.pull({.session = broker.connect(consumer("a", "A", 2))->session,
                    .group = "g",
                    .queue = orders,
                    .offset = 1}));
  EXPECT_EQ(must(broker->explaining.by_offset("g", orders, 0)).fate, Fate::passed);
}

TEST_F(Groups, RetryTopicsMakeNoConflict) {
  broker.connect(consumer("a"));
  Heartbeat with_retries = consumer("b");
  with_retries.consumers[0].subscriptions.push_back({"%RETRY%g_orders"});
  broker.connect(with_retries);
  EXPECT_EQ(broker.rig.counter("subscription_conflicts"), 0);
}

TEST_F(Groups, AnAssignmentCoversEveryBrokerOfTheTopic) {
  must(
      broker.routes().register_broker({.broker = {{"broker-b", "DefaultCluster"}, 0, "127.0.0.1:1"},
                                       .topics = {{"orders", {3, 3}}}}));
  broker.connect(consumer("a"));
  broker.connect(consumer("b"));

  using Queue = AssignedQueue;
  EXPECT_THAT(must(assign("a")), Optional(ElementsAre(Queue{"broker-a", 0}, Queue{"broker-a", 1},
                                                      Queue{"broker-b", 0})));
  EXPECT_THAT(must(assign("b", "average")),
              Optional(ElementsAre(Queue{"broker-b", 1}, Queue{"broker-b", 2})));
  EXPECT_EQ(must(assign("stranger")), std::nullopt);
  EXPECT_TRUE(fails(assign("a", "MAGIC"), Cause::unsupported, "MAGIC"));
}

TEST_F(Groups, MembersThatDifferEachGetTheirOwnAndAreReported) {
  must(broker.send(orders, "1", {{"TAGS", "A"}}));
  must(broker.send(orders, "2", {{"TAGS", "B"}}));
  const auto first = broker.connect(consumer("a", "A", 1));
  const auto second = broker.connect(consumer("b", "B", 2));
  must(broker->membership.heartbeat(first->session, consumer("a", "A", 1)));

  EXPECT_THAT(must(broker.pull({first->session, "g", orders})).bodies(), ElementsAre("1"));
  EXPECT_THAT(must(broker.pull({second->session, "g", orders})).bodies(), ElementsAre("2"));
  EXPECT_EQ(broker.rig.counter("subscription_conflicts"), 1);
  EXPECT_THAT(broker.rig.log(), HasSubstr(R"("b" takes orders (B), but "a" takes orders (A))"));
}

TEST_F(Groups, AMemberOfAnotherTopicIsGivenNoneOfThisOnesQueues) {
  broker.connect(consumer("a"));
  broker.connect({"b", {}, {{"g", false, {{"other"}}}}});
  EXPECT_THAT(must(assign("a")), Optional(SizeIs(2)));
}

TEST_F(Groups, MembersThatPopShareQueuesAsTheModeSays) {
  using Queue = AssignedQueue;
  must(broker->catalog.put_topic("orders", {4, 4}));
  must(broker->assigning.set_mode("g", "orders", {.pop = true}));
  broker.restart();  // The configuration narrows the topic again.
  must(broker->catalog.put_topic("orders", {4, 4}));
  for (const char* id : {"a", "b", "c", "d"}) broker.connect(consumer(id));
  EXPECT_THAT(must(assign("a")), Optional(ElementsAre(Queue{"broker-a", -1, true})));

  must(broker->assigning.set_mode("g", "orders", {.pop = true, .shared_members = 1}));
  EXPECT_THAT(must(assign("d")),
              Optional(ElementsAre(Queue{"broker-a", 0, true}, Queue{"broker-a", 3, true})));
  broker.connect(consumer("e"));
  EXPECT_THAT(must(assign("e")), Optional(ElementsAre(Queue{"broker-a", 0, true})));

  must(broker->assigning.set_mode("g", "orders", {}));
  EXPECT_THAT(must(assign("b")), Optional(ElementsAre(Queue{"broker-a", 1, false})));
  EXPECT_TRUE(fails(broker->assigning.set_mode("g", "%RETRY%g", {true}), Cause::forbidden));
}

TEST_F(Groups, ABoundAllocatorOverridesTheClientsAndMustBeLoaded) {
  broker.setup.groups["g"] = "allocator = 'average'";
  broker.restart();
  broker.connect(consumer("a"));
  EXPECT_THAT(must(assign("a", "MAGIC")), Optional(SizeIs(2)));

  broker.setup.groups["g"] = "allocator = 'magic'";
  EXPECT_THAT([&] { broker.restart(); },
              testing::ThrowsMessage<std::exception>(HasSubstr("[allocator.magic]")));
}

TEST_F(Groups, ABindingWaitsWhileAMemberStillAllocatesForItself) {
  broker.setup.topics["orders"] = "queues = 4";
  broker.setup.plugins = {&PluginRig::load("allocator.circle")};
  broker.setup.groups["g"] = "allocator = 'circle'";
  broker.restart();
  const auto queues_of_a = [&] {
    std::vector<int> ids;
    for (const AssignedQueue& queue : must(assign("a")).value_or(std::vector<AssignedQueue>{}))
      ids.push_back(queue.queue_id);
    return ids;
  };
  broker.connect(consumer("a"));
  const auto old = broker.connect(consumer("b"));
  EXPECT_EQ(must(assign("a")), std::nullopt);
  broker.advance(3 * seconds);
  EXPECT_THAT(queues_of_a(), ElementsAre(0, 1));

  broker->membership.close_session(old->session);
  broker.connect(consumer("b"));
  must(assign("b"));
  EXPECT_THAT(queues_of_a(), ElementsAre(0, 2));
}

TEST_F(Groups, AReplyReachesTheClientThatItNames) {
  const auto requester = broker.connect({"asks"});
  const std::string properties = to_properties({{"REPLY_TO_CLIENT", "asks"}});
  const Message reply{.body = "answer", .properties = properties};
  must(broker->membership.pass_reply(reply));
  EXPECT_EQ(requester->replies.at(0).body, "answer");

  broker->membership.close_session(requester->session);
  EXPECT_TRUE(fails(broker->membership.pass_reply(reply), Cause::internal, "not connected"));
}

TEST_F(Groups, TheNameServersSettingsSurviveARestart) {
  must(broker.routes().settings().put("order", "kept", "broker-a:8"));
  must(broker.routes().settings().put("order", "erased", "x"));
  must(broker.routes().settings().put("order", "erased", ""));
  broker.restart();
  EXPECT_EQ(broker.routes().settings().list("order"), (PropertyMap{{"kept", "broker-a:8"}}));
}

struct Forgetful {
  static Result<Forgetful> create(Host /*host*/) { return Forgetful{}; }
  static Status allocate(const Allocation& /*allocation*/, std::span<std::uint32_t> owners) {
    owners[0] = 0;
    return {};
  }
};

TEST_F(Groups, OnABadAllocationMembersKeepTheirQueues) {
  broker.setup.plugins = {allocator_plugin<Forgetful>({"forgetful", "1", "A test allocator."})};
  broker.restart();
  broker.connect(consumer("a"));

  EXPECT_EQ(must(assign("a", "forgetful")), std::nullopt);
  EXPECT_EQ(broker.rig.counter("allocator_failures"), 1);
  EXPECT_THAT(broker.rig.log(), HasSubstr("no owner"));
}

}  // namespace
}  // namespace keel::test
