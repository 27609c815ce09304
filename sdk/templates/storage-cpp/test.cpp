#include <gtest/gtest.h>

#include <keel/testing/test_broker.hpp>

TEST(Storage, GivesBackWhatWasSent) {
  keel::testing::TestBroker broker{
      {"storage.my_plugin.library=" PLUGIN_LIBRARY, "storage.faulty.wraps=my_plugin"}};
  broker.send({.topic = "orders", .body = "paid"});

  const auto stored = broker.read("orders");

  ASSERT_EQ(stored.size(), 1U);
  EXPECT_EQ(stored[0].body, "paid");
}
