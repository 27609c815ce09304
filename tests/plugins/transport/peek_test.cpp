// The two requests that look at what a pop would give.

#include "served_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;

struct Looking : ServedBroker {
  static Request asking(RequestCode code) {
    return {code,
            {{"consumerGroup", "workers"},
             {"topic", "orders"},
             {"queueId", "-1"},
             {"maxMsgNums", "2"},
             {"invisibleTime", "60000"}}};
  }

  const Request pop = asking(RequestCode::pop);
  const Request peek = asking(RequestCode::peek);
  const Request notification = asking(RequestCode::notification);
};

TEST_F(Looking, APeekHidesNothingAndFollowsThePops) {
  EXPECT_EQ(client.call(peek).response_code(), ResponseCode::pull_nothing_new);
  for (const char* body : {"a", "b", "c"}) client.send("orders", 0, body);
  EXPECT_THAT(client.call_ok(peek).bodies(), ElementsAre("a", "b"));
  EXPECT_THAT(client.call_ok(pop).bodies(), ElementsAre("a", "b"));
  EXPECT_THAT(client.call_ok(peek).bodies(), ElementsAre("c"));
  EXPECT_THAT(client.call_ok(pop).bodies(), ElementsAre("c"));
}

TEST_F(Looking, ANotificationWaitsForAMessageAndLeavesItToAWaitingPop) {
  EXPECT_EQ(client.call_ok(notification).fields.at("hasMsg"), "false");
  const std::int32_t notified = client.start(notification.with("pollTime", "20000"));
  RemotingClient other{broker.address("remoting")};
  other.send("orders", 1, "a");
  EXPECT_EQ(client.await_reply(notified).fields.at("hasMsg"), "true");
  EXPECT_THAT(client.call_ok(pop).bodies(), ElementsAre("a"));

  // The notification is first in line, and must wake the pop behind it.
  client.start(notification.with("pollTime", "60000"));
  const std::int32_t popped = client.start(pop.with("pollTime", "60000"));
  client.send("orders", 1, "b");
  EXPECT_THAT(client.await_reply(popped).bodies(), ElementsAre("b"));
}

TEST_F(Looking, ANotificationKnowsOfAnOrderedPopsLock) {
  for (const char* body : {"a", "b", "c"}) client.send("orders", 0, body);
  client.call_ok(pop.with("order", "true"));
  EXPECT_EQ(client.call_ok(notification.with("order", "true")).fields.at("hasMsg"), "false");
  EXPECT_EQ(client.call_ok(notification).fields.at("hasMsg"), "true");
}

}  // namespace
}  // namespace keel::test
