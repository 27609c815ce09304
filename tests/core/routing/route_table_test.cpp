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

Registration master(std::string address, Epoch epoch, std::uint64_t connection = 1) {
  Registration registration = broker(0, std::move(address), connection);
  registration.epoch = epoch;
  return registration;
}

struct Routes : testing::Test {
  PluginRig rig;
  routing::RouteTable table{rig.host(std::span<const keel_setting>{})};

  void add_own_broker(OwnRole role) {
    table.add_own_broker({"b", "c"});
    table.put_own_topic("orders", {});
    table.announce("own:1");
    table.set_own_role(role);
  }

  std::map<std::int64_t, std::string> addresses() {
    return table.route("orders").at(0).brokers.addresses;
  }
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

TEST_F(Routes, AStepOfTheWallClockNeitherEndsNorExtendsARegistration) {
  must(table.register_broker(broker(0, "master:1")));
  rig.step_wall_clock(3'600'000);
  EXPECT_THAT(table.route("orders"), SizeIs(1));
  rig.step_wall_clock(-7'200'000);
  rig.advance(120'001);
  EXPECT_THAT(table.route("orders"), IsEmpty());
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

  EXPECT_TRUE(fails(table.register_broker(broker(0, "other:1")), Cause::too_late, "another name"));
  table.unregister_broker(broker(0, "own:1").broker);
  table.disconnected(0);
  rig.advance(1'000'000);
  EXPECT_THAT(table.route("orders").at(0).brokers.addresses, ElementsAre(Pair(0, "own:1")));
}

TEST_F(Routes, APromotedFollowerReplacesAMasterThatIsStillConnected) {
  must(table.register_broker(master("old:1", 4, 1)));
  must(table.register_broker(broker(2, "new:1", 2)));
  must(table.register_broker(master("new:1", 5, 2)));
  EXPECT_THAT(addresses(), ElementsAre(Pair(0, "new:1")));

  EXPECT_FALSE(table.renew(master("old:1", 4).broker, "1"));
  EXPECT_TRUE(fails(table.register_broker(master("old:1", 4)), Cause::busy, "is at new:1"));
  table.unregister_broker(master("old:1", 4).broker);
  table.disconnected(1);
  EXPECT_THAT(addresses(), ElementsAre(Pair(0, "new:1")));
}

TEST_F(Routes, TwoNewBrokersWithOneNameDoNotTakeTurns) {
  must(table.register_broker(master("first:1", 1, 1)));
  EXPECT_TRUE(fails(table.register_broker(master("second:1", 1, 2)), Cause::busy, "name"));
  EXPECT_THAT(addresses(), ElementsAre(Pair(0, "first:1")));
}

TEST_F(Routes, AWipedMasterIsNotLockedOut) {
  must(table.register_broker(master("same:1", 9)));
  must(table.register_broker(master("same:1", 2)));

  EXPECT_TRUE(fails(table.register_broker(master("moved:1", 1)), Cause::busy));
  rig.advance(120'001);
  must(table.register_broker(master("moved:1", 1)));
  EXPECT_THAT(addresses(), ElementsAre(Pair(0, "moved:1")));
}

TEST_F(Routes, ASlaveAloneIsRoutedButNeverOverridesItsMaster) {
  Registration slave = broker(1, "slave:1", 2);
  slave.topics[0].second.read_queues = 1;
  must(table.register_broker(slave));
  EXPECT_THAT(addresses(), ElementsAre(Pair(1, "slave:1")));

  must(table.register_broker(broker(0, "master:1")));
  must(table.register_broker(slave));
  table.disconnected(1);
  must(table.register_broker(slave));
  EXPECT_EQ(table.route("orders").at(0).read_queues, 4);
}

TEST_F(Routes, AFollowerListsItsMasterUntilItIsPromoted) {
  add_own_broker({2, 4});
  EXPECT_THAT(addresses(), ElementsAre(Pair(2, "own:1")));
  must(table.register_broker(master("old:1", 4)));
  EXPECT_THAT(addresses(), ElementsAre(Pair(0, "old:1"), Pair(2, "own:1")));
  EXPECT_EQ(table.route("orders").at(0).read_queues, 4);

  table.set_own_role(OwnRole{0, 5});
  EXPECT_THAT(addresses(), ElementsAre(Pair(0, "own:1")));
  EXPECT_EQ(table.route("orders").at(0).read_queues, 8);
  EXPECT_TRUE(fails(table.register_broker(master("old:1", 4)), Cause::too_late));
}

TEST_F(Routes, TheOwnBrokerYieldsToAHigherEpoch) {
  add_own_broker({0, 4});
  must(table.register_broker(master("new:1", 5)));
  EXPECT_THAT(addresses(), ElementsAre(Pair(0, "new:1")));
}

TEST_F(Routes, ABrokerWithNoRoleIsListedNowhere) {
  add_own_broker({0, 4});
  const Registration own = table.uplinks().own_registration().value_or(Registration{});
  EXPECT_EQ(own.epoch, 4);
  must(table.register_broker(own));  // As when it names its own name server.
  const std::uint64_t seen = table.uplinks().await_own_change(0, {}, {});

  table.set_own_role(std::nullopt);

  EXPECT_NE(table.uplinks().await_own_change(seen, {}, {}), seen);
  EXPECT_FALSE(table.uplinks().own_registration());
  EXPECT_THAT(table.route("orders"), IsEmpty());
  EXPECT_THAT(table.brokers(), IsEmpty());
}

TEST_F(Routes, WhatTheOwnBrokerWithholdsIsLeftOutOfItsRegistration) {
  add_own_broker({});
  table.withhold_own(permission::write);
  const Registration own = table.uplinks().own_registration().value_or(Registration{});
  EXPECT_EQ(own.topics.at(0).second.permissions, permission::read);
}

TEST_F(Routes, ABrokerGroupIsUnwritableUntilItsMasterComesBack) {
  must(table.register_broker(broker(0, "master:1")));
  EXPECT_EQ(table.set_writable("b", false), 2);
  must(table.register_broker(broker(0, "master:1")));
  EXPECT_EQ(table.route("orders").at(0).permissions, permission::read);

  table.disconnected(1);
  must(table.register_broker(broker(0, "master:1")));
  EXPECT_EQ(table.route("orders").at(0).permissions, permission::read | permission::write);
  EXPECT_EQ(table.set_writable("unknown", false), 0);
}

}  // namespace
}  // namespace keel::test
