#include <gtest/gtest.h>

#include <keel/testing/test_broker.hpp>

TEST(Filter, DeliversOnlyWhatMatches) {
  keel::testing::TestBroker broker{{"filter.my_plugin.library=" PLUGIN_LIBRARY}};
  broker.send({.topic = "orders", .body = "Lyon", .properties = {{"region", "eu"}}});
  broker.send({.topic = "orders", .body = "Lima", .properties = {{"region", "sa"}}});

  const auto delivered = broker.read("orders", keel::client::Filter::sql("my_plugin: region=eu"));

  ASSERT_EQ(delivered.size(), 1U);
  EXPECT_EQ(delivered[0].body, "Lyon");
}
