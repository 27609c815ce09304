#include <gtest/gtest.h>

#include <keel/testing/test_broker.hpp>

TEST(Interceptor, StampsSmallMessagesAndRefusesLargeOnes) {
  keel::testing::TestBroker broker{
      {"interceptor.my_plugin.library=" PLUGIN_LIBRARY, "interceptor.my_plugin.max_size=1KiB"}};

  broker.send({.topic = "orders", .body = "paid", .properties = {{"sent_from", "elsewhere"}}});
  EXPECT_THROW(broker.send({.topic = "orders", .body = std::string(2'000, 'x')}),
               std::runtime_error);

  const auto stored = broker.read("orders");
  ASSERT_EQ(stored.size(), 1U);
  EXPECT_EQ(stored[0].properties.at("sent_from"), "127.0.0.1");
}
