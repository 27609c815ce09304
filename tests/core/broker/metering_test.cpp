#include <keel/services/deleting.hpp>
#include <keel/services/metering.hpp>

#include "core/broker/test_broker.hpp"

namespace keel::test {
namespace {

TEST(Metering, EachWindowHoldsWhatWasSentInIt) {
  TestBroker broker{{.storage = "memory"}};
  const auto sent_within = [&](TimeMs time) {
    return broker->metering.rate(Direction::in, "orders", {}, broker.now() - time).value();
  };
  for (const TimeMs pause : {2 * days, 3 * hours, 10 * minutes, 20 * seconds}) {
    must(broker.send(orders, "paid"));
    broker.advance(pause);
  }
  EXPECT_EQ(sent_within(10 * seconds).messages, 0U);
  EXPECT_EQ(sent_within(minutes).messages, 1U);
  EXPECT_NEAR(sent_within(minutes).per_second, 1.0 / 60, 0.002);
  EXPECT_EQ(sent_within(hours).messages, 2U);
  EXPECT_EQ(sent_within(days).messages, 3U);
  EXPECT_EQ(broker->metering.total(Direction::in), 4U);

  must(broker->deleting.delete_topic("orders"));
  EXPECT_TRUE(broker->metering.flows().empty());
}

}  // namespace
}  // namespace keel::test
