#include <keel/services/deleting.hpp>
#include <keel/services/metering.hpp>

#include "core/broker/test_broker.hpp"

namespace keel::test {
namespace {

TEST(Metering, EachWindowHoldsWhatWasSentInIt) {
  TestBroker broker{{.storage = "memory"}};
  const auto sent_within = [&](TimeMs time) {
    return broker->metering.rate(Measure::sent, "orders", {}, broker.now() - time).value();
  };
  for (const TimeMs pause : {2 * days, 3 * hours, 10 * minutes, 20 * seconds}) {
    must(broker.send(orders, "paid"));
    broker.advance(pause);
  }
  EXPECT_EQ(sent_within(10 * seconds).count, 0U);
  EXPECT_EQ(sent_within(minutes).count, 1U);
  EXPECT_NEAR(sent_within(minutes).per_second(), 1.0 / 60, 0.002);
  EXPECT_EQ(sent_within(hours).count, 2U);
  EXPECT_EQ(sent_within(days).count, 3U);
  EXPECT_EQ(broker->metering.total(Measure::sent).count, 4U);

  must(broker->deleting.delete_topic("orders"));
  EXPECT_TRUE(broker->metering.flows().empty());
}

TEST(Metering, ABatchIsCountedUnderTheTypeOfItsMessages) {
  TestBroker broker{{.storage = "memory"}};
  const std::string grouped = to_properties({{"__SHARDINGKEY", "user-1"}});
  const Message message{.topic = "orders", .body = "paid", .properties = grouped};
  broker.send_all(std::array{Outgoing{message}, Outgoing{message, /*continues_batch=*/true}});
  const std::vector<Flow> flows = broker->metering.flows();
  ASSERT_EQ(flows.size(), 1U);
  EXPECT_EQ(flows[0].type, "fifo");
  EXPECT_EQ(flows[0].messages, 2U);
}

TEST(Metering, ADeadLetterThatTheDiskRefusesIsNotCounted) {
  TestBroker broker{{}};
  const RetryRequest giving_up{
      .group = "g", .position = must(broker.send(orders, "bad")).position, .delay_level = -1};
  must(broker.retry(giving_up));
  broker.setup.storage_settings = R"(reserve = "900000GiB")";
  broker.restart();
  EXPECT_TRUE(fails(broker.retry(giving_up), Cause::no_space, "too full"));
  EXPECT_EQ(broker.rig.counter("dead_letters"), 1U);
}

}  // namespace
}  // namespace keel::test
