// Runs the plugins of tests/abi.

#include "authoring/fixture.hpp"

namespace keel::test {
namespace {

TEST(FrozenHeaders, AVersion1FilterSeesAllOfAMessage) {
  TestBroker broker{{"filter.v1.library=" + sample("filter_v1"), "filter.v1.joiner=/"}};
  for (const char* body : {"one", "two"}) {
    broker.send({"orders", body, "paid", {"k1", "k2"}, {{"colour", "red"}}});
  }
  EXPECT_EQ(bodies(broker.read("orders", client::Filter::sql("v1: orders/paid/k1 k2/red/two/"))),
            Texts{"two"});
  EXPECT_THAT([&] { broker.read("orders", client::Filter::sql("v1: " + std::string(101, 'x'))); },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("write at most 100 bytes")));
}

TEST(FrozenHeaders, AVersion1AllocatorSeesAllOfAnAllocation) {
  const TestBroker broker{{"allocator.v1.library=" + sample("allocator_v1"),
                           "groups.billing.allocator=ODD", "topics.orders.queues=4"}};
  const auto first = join_billing(broker.connection(), "a");
  const auto last = join_billing(broker.connection(), "b");
  EXPECT_TRUE(comes_to_hold(first, {0, 2}));
  EXPECT_TRUE(comes_to_hold(last, {1, 3}));
}

}  // namespace
}  // namespace keel::test
