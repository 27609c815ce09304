#include "routing/route_table.hpp"

#include <gmock/gmock.h>

#include "support/plugin_rig.hpp"
#include "support/results.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Pair;
using testing::SizeIs;

Registration broker(std::int64_t id, std::string address, std::uint64_t connection = 1) {
  return {.broker = {{"b", "c"}, id, std::move(address)},
          .replication_address = "ha",
          .version = "1",
          .topics = {{"orders", {4, 2}}, {"other", {}}},
          .connection = connection};
}

struct Routes : testing::Test {
  PluginRig rig;
  routing::RouteTable table{rig.host(std::span<const keel_setting>{})};
};

TEST_F(Routes, ASlaveIsListedWithItsMasterAndLearnsWhereItIs) {
  must(table.register_broker(broker(0, "master:1")));
  const MasterAddresses master = must(table.register_broker(broker(1, "slave:1")));

  EXPECT_EQ(master.address, "master:1");
  EXPECT_EQ(master.replication_address, "ha");
  const RoutePart part = table.route("orders").at(0);
  EXPECT_THAT(part.brokers.addresses, ElementsAre(Pair(0, "master:1"), Pair(1, "slave:1")));
  EXPECT_EQ(part.read_queues, 4);
  EXPECT_EQ(part.write_queues, 2);
}

TEST_F(Routes, APromotedSlaveIsListedOnce) {
  must(table.register_broker(broker(1, "slave:1")));
  must(table.register_broker(broker(0, "slave:1")));
  EXPECT_THAT(table.brokers().at(0).addresses, ElementsAre(Pair(0, "slave:1")));
}

TEST_F(Routes, ARegistrationExpiresUnlessItIsRenewed) {
  const Registration registration = broker(0, "master:1");
  must(table.register_broker(registration));
  rig.advance(120'000);
  EXPECT_TRUE(table.renew(registration.broker, "1"));
  EXPECT_FALSE(table.renew(registration.broker, "2"));
  rig.advance(120'000);
  EXPECT_THAT(table.route("orders"), SizeIs(1));
  rig.advance(1);
  EXPECT_THAT(table.route("orders"), IsEmpty());
  EXPECT_FALSE(table.renew(registration.broker, "1"));
}

TEST_F(Routes, OnlyTheLatestConnectionOfABrokerTakesItAway) {
  must(table.register_broker(broker(0, "master:1", 1)));
  must(table.register_broker(broker(0, "master:1", 2)));
  table.disconnected(1);
  EXPECT_THAT(table.brokers(), SizeIs(1));
  table.disconnected(2);
  EXPECT_THAT(table.brokers(), IsEmpty());
}

TEST_F(Routes, ALoneTopicDoesNotPassForAWholeRegistration) {
  Registration registration = broker(0, "master:1");
  registration.topics.pop_back();
  must(table.register_broker(registration));
  EXPECT_FALSE(table.renew(registration.broker, "1"));
}

TEST_F(Routes, TheOwnBrokerCannotBeReplacedRemovedOrExpired) {
  table.add_own_broker({"b", "c"});
  table.put_own_topic("orders", {});
  table.announce("own:1");

  EXPECT_TRUE(fails(table.register_broker(broker(0, "other:1")), Cause::forbidden, "another name"));
  table.unregister_broker(broker(0, "own:1").broker);
  table.disconnected(0);
  rig.advance(1'000'000);
  EXPECT_THAT(table.route("orders").at(0).brokers.addresses, ElementsAre(Pair(0, "own:1")));
}

}  // namespace
}  // namespace keel::test
