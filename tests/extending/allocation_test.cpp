// Allocation across broker groups, and queues that are left without an owner.

#include <sys/wait.h>

#include "extending/fixture.hpp"

namespace keel::test {
namespace {

struct Member {
  Member(const std::string& name, const BrokerProcess& first, const BrokerProcess& second)
      : id(name), to_first(first.address("remoting")), to_second(second.address("remoting")) {
    to_first.call_ok(heartbeat(id, "g"));
    to_second.call_ok(heartbeat(id, "g"));
  }

  /// Null if it is told to keep its queues.
  json ask(RemotingClient& broker) const {
    const json query{{"topic", "orders"},
                     {"consumerGroup", "g"},
                     {"clientId", id},
                     {"strategyName", "sticky"},
                     {"messageModel", "CLUSTERING"}};
    return json::parse(broker.call_ok({RequestCode::query_assignment, {}, query.dump()}).body)
        .value("messageQueueAssignments", json{});
  }

  std::string id;
  RemotingClient to_first;
  RemotingClient to_second;
};

TEST(StickyAllocation, TheFirstBrokerGroupDecidesAndMembersKeepTheirQueuesWithoutIt) {
  const BrokerProcess second{node_toml("name = 'broker-b'", "[allocator.sticky]")};
  BrokerProcess first{node_toml(fmt::format("nameservers = ['{}']", second.address("nameserver")),
                                "[allocator.sticky]")};
  const Shell shell{second.address("nameserver")};
  ASSERT_TRUE(becomes(
      [&] { return json::parse(shell.run({"cluster", "status", "--json"}).output).size(); }, 2U));
  shell.keel({"topic", "update", "orders", "--queues", "3"});

  // Only the first broker hears these questions, so the second could not know the previous owners.
  Member z{"z", first, second};
  ASSERT_TRUE(becomes([&] { return z.ask(z.to_first).size(); }, 6U));
  Member m{"m", first, second};
  const json half = m.ask(m.to_first);
  ASSERT_EQ(half.size(), 3U);
  Member a{"a", first, second};
  const json third = m.ask(m.to_first);
  EXPECT_EQ(third.size(), 2U);
  EXPECT_THAT(std::vector<json>(third), ::testing::IsSubsetOf(std::vector<json>(half)));
  EXPECT_TRUE(becomes([&] { return m.ask(m.to_second); }, third));

  kill(first.pid(), SIGSTOP);
  // The signal takes a moment to stop all of its threads.
  siginfo_t stopped{};
  ASSERT_EQ(waitid(P_PID, first.pid(), &stopped, WSTOPPED | WNOWAIT), 0);
  EXPECT_TRUE(m.ask(m.to_second).is_null());
  first.kill();
}

TEST(Owners, TheDoctorNamesQueuesThatMembersWithDifferentStrategiesLeaveOut) {
  TestBroker broker{{"topics.orders.queues=4"}};
  const auto join = [&](const char* id, const char* allocator) {
    client::Connection connection = broker.connection();
    connection.client_id = id;
    return must(
        client::PushConsumer::start({.connection = connection,
                                     .group = "billing",
                                     .subscriptions = {{"orders", {}}},
                                     .allocator = allocator},
                                    [](auto /*messages*/) { return client::Outcome::done; }));
  };
  const auto one = join("a", "average");
  const auto other = join("b", "circle");
  ASSERT_TRUE(comes_to_hold(one, {0, 1}));
  ASSERT_TRUE(comes_to_hold(other, {1, 3}));
  EXPECT_THAT(
      Shell{broker.address("nameserver")}.run({"doctor", "--watch", "1ms", "--json"}).output,
      HasSubstr("No member reads these queues: 2."));
}

}  // namespace
}  // namespace keel::test
