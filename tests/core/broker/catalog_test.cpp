// What operators set on topics, groups and the whole broker.

#include "test_broker.hpp"

namespace keel::test {
namespace {

struct CatalogChanges : testing::Test {
  std::int32_t routed_permissions() { return broker.routes().route("orders").at(0).permissions; }

  TestBroker broker{{.groups = {{"declared", ""}}}};
};

TEST_F(CatalogChanges, TheClusterAndTheBrokerEachHaveATopic) {
  for (const char* name : {"DefaultCluster", "broker-a"}) {
    EXPECT_THAT(broker.routes().route(name), testing::SizeIs(1)) << name;
  }
}

TEST_F(CatalogChanges, ADrainedBrokerStaysDrainedAcrossARestartAndLosesNoLateSend) {
  must(broker->catalog.set_permissions(permission::read));
  broker.restart();
  EXPECT_EQ(routed_permissions(), permission::read);
  must(broker.send(orders, "on an old route"));
  EXPECT_THAT(broker.bodies(orders), testing::ElementsAre("on an old route"));

  must(broker->catalog.set_permissions(permission::write));
  EXPECT_TRUE(fails(broker.pull(orders, 0), Cause::forbidden, "brokerPermission"));
  must(broker->catalog.set_permissions(6));
  EXPECT_EQ(routed_permissions(), 6);
  EXPECT_TRUE(fails(broker->catalog.set_permissions(8), Cause::invalid_argument));
}

TEST_F(CatalogChanges, AListWithOneBadEntryChangesNothing) {
  EXPECT_TRUE(
      fails(broker->catalog.put_topics({{"good", {}}, {"bad name", {}}}), Cause::invalid_argument));
  EXPECT_TRUE(fails(broker->catalog.put_groups({{"good", {}}, {"bad", {.max_retries = -1}}}),
                    Cause::invalid_argument));
  EXPECT_FALSE(broker->catalog.find_topic("good"));
  EXPECT_FALSE(broker->catalog.find_group("good"));
}

TEST_F(CatalogChanges, ADeclaredGroupKeepsWhatItsFileCannotSay) {
  const GroupConfig config{.retry_policy = {{100, 9'000}, 3}, .attributes = {{"team", "tax"}}};
  must(broker->catalog.put_group("declared", config));
  broker.restart();
  EXPECT_EQ(broker->catalog.find_group("declared"), config);
}

TEST_F(CatalogChanges, ARetryPolicyThatNoClientCouldFollowIsRefused) {
  for (const RetryPolicy& policy :
       {RetryPolicy{{-1}}, RetryPolicy{{13 * hours}}, RetryPolicy{std::vector<TimeMs>(257, 1)},
        RetryPolicy{{0, 9}, 2}, RetryPolicy{{9, 1}, 2}, RetryPolicy{{1}, 2}}) {
    EXPECT_TRUE(fails(broker->catalog.put_group("g", {.retry_policy = policy}),
                      Cause::invalid_argument, "retry policy"));
  }
}

}  // namespace
}  // namespace keel::test
