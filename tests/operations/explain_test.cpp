// `keel message explain`

#include <keel/client/simple_consumer.hpp>

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

struct Explain : ::testing::Test {
  using States = std::map<std::string, std::string>;

  States states_of(const std::string& id) const {
    States states;
    for (const json& row : shell.report({"message", "explain", id}))
      states[row["group"]] = row["state"];
    return states;
  }

  BrokerProcess broker{node_toml()};
  RemotingClient client{broker.address("remoting")};
  const Shell shell{broker.address("nameserver")};
  client::Producer producer = must(
      client::Producer::create({.connection = {broker.address("nameserver")},
                                .checker = [](const auto&) { return client::Verdict::unknown; }}));
};

TEST_F(Explain, FollowsAPulledMessageThroughEveryState) {
  client.call_ok(heartbeat("one", "billing"));
  const std::string id =
      must(producer.send({.topic = "orders", .tag = "paid", .delay = std::chrono::hours{1}})).id;
  const auto expect = [&](const char* state) {
    EXPECT_EQ(states_of(id), (States{{"billing", state}}));
  };
  expect("scheduled");
  shell.keel({"clock", "advance", "1h"});
  expect("waiting");
  const Frame first = client.pull("billing", "orders", 0, 0);
  expect("in flight");

  client.call_ok(send_back("billing", first.messages().at(0).position, 0));
  client.commit("billing", "orders", 0, 1);
  expect("being retried");
  shell.keel({"clock", "advance", "1h"});
  const Frame second = client.pull("billing", "%RETRY%billing", 0, 0);
  expect("being retried");
  client.call_ok(send_back("billing", second.messages().at(0).position, -1));
  client.commit("billing", "%RETRY%billing", 0, 1);
  expect("dead");

  shell.keel({"dlq", "redrive", "billing"});
  shell.keel({"clock", "advance", "1h"});
  expect("being retried");
  client.pull("billing", "%RETRY%billing", 0, 1);
  client.commit("billing", "%RETRY%billing", 0, 2);
  expect("consumed");
}

TEST_F(Explain, TellsGroupsApart) {
  const std::string id = must(producer.send({.topic = "orders", .tag = "paid"})).id;
  client.call(requests::pull("shipping", "orders", 0, 0).with("subscription", "shipped"));
  client.commit("shipping", "orders", 0, 1);
  auto popper = must(client::SimpleConsumer::create(
      {{broker.address("nameserver")}, "audit", "orders", {}, true}));
  const auto taken = must(popper.receive(1, std::chrono::hours{1}, std::chrono::seconds{10}));
  EXPECT_EQ(states_of(id), (States{{"audit", "in flight"}, {"shipping", "filtered out"}}));
  shell.keel({"clock", "advance", "1h"});
  EXPECT_EQ(states_of(id).at("audit"), "being retried");
  must(popper.ack(taken.at(0)));
  EXPECT_EQ(states_of(id).at("audit"), "consumed");
}

TEST_F(Explain, DoesNotWaitForABroadcastingGroupToCommit) {
  json body = json::parse(heartbeat("one", "caches").body);
  body["consumerDataSet"][0]["messageModel"] = "BROADCASTING";
  client.call_ok({RequestCode::heartbeat, {}, body.dump()});
  const std::string id = must(producer.send({.topic = "orders"})).id;
  client.pull("caches", "orders", 0, 0);
  EXPECT_EQ(states_of(id), (States{{"caches", "consumed"}}));
}

TEST_F(Explain, KnowsHalfMessagesAndTheBrokersIds) {
  const client::Transaction open = must(producer.prepare({.topic = "orders"}));
  EXPECT_EQ(states_of(open.half.id), (States{{"", "scheduled"}}));
  must(producer.roll_back(open));
  EXPECT_EQ(states_of(open.half.id), (States{{"", "withdrawn"}}));
  EXPECT_TRUE(shell.exits(1, {"message", "explain", "unknown-id"}, "unknown-id"));
  EXPECT_EQ(states_of(client.call_ok(requests::send("orders", 0, "x")).fields.at("msgId")),
            (States{{"", "waiting"}}));
}

TEST_F(Explain, SaysThatNobodyCanReadARemovedQueue) {
  client.create_topic("shrunk", 2);
  client.commit("billing", "shrunk", 1, 0);
  client.send("shrunk", 1, "left", "UNIQ_KEY\1LEFT\2");
  client.create_topic("shrunk", 1);
  EXPECT_THAT(shell.report({"message", "explain", "LEFT"}).at(0)["detail"].get<std::string>(),
              HasSubstr("has been removed"));
}

}  // namespace
}  // namespace keel::test
