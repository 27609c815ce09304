#include <gtest/gtest.h>

#include <keel/client/push_consumer.hpp>
#include <keel/testing/test_broker.hpp>

TEST(Allocator, GivesAnOnlyMemberEveryQueue) {
  const keel::testing::TestBroker broker{
      {"allocator.my_plugin.library=" PLUGIN_LIBRARY, "topics.orders.queues=3"}};

  const auto member = keel::client::PushConsumer::start(
      {.connection = broker.connection(),
       .group = "billing",
       .subscriptions = {{"orders", {}}},
       .allocator = "my_plugin"},
      [](auto /*messages*/) { return keel::client::Outcome::done; });

  ASSERT_TRUE(member.ok()) << member.error().message;
  const auto is_order = [](const auto& held) { return held.queue.topic == "orders"; };
  EXPECT_EQ(std::ranges::count_if(member->progress(), is_order), 3);
}
