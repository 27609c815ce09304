// `keel dlq redrive`, as an operator meets it.

#include <future>
#include <keel/client/simple_consumer.hpp>

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

struct RedriveCommand : ::testing::Test {
  /// Sends so many messages, which "billing" gives up. Returns their ids.
  std::vector<json> bury(int count) {
    shell.keel({"send", "orders"}, numbered_lines(0, count));
    for (std::int64_t next = 0; next < count;) {
      const Frame pulled = client.pull("billing", "orders", 0, next);
      for (const Message& message : pulled.messages()) {
        client.call_ok(send_back("billing", message.position, -1));
        ++next;
      }
    }
    client.commit("billing", "orders", 0, count);
    return listed();
  }

  std::vector<json> listed() const {
    return column(shell.report({"dlq", "list", "billing"}), "id");
  }
  json described() const { return shell.report({"group", "describe", "billing"}); }

  BrokerProcess broker{node_toml()};
  RemotingClient client{broker.address("remoting")};
  const Shell shell{broker.address("nameserver")};
};

TEST_F(RedriveCommand, OneMessageLeavesEveryListAndCountAndDoesNotComeTwice) {
  const std::vector<json> ids = bury(3);
  EXPECT_EQ(shell.report({"dlq", "redrive", "billing", "--id", ids.at(1)})["redriven"], 1);
  EXPECT_TRUE(shell.exits(1, {"dlq", "redrive", "billing", "--id", ids[1]}, "no dead letter"));

  EXPECT_THAT(listed(), ElementsAre(ids[0], ids.at(2)));
  EXPECT_THAT(column(shell.report({"dlq", "list"}), "dead_letters"), ElementsAre(2));
  EXPECT_EQ(described()["dead_letters"], 2);
  EXPECT_EQ(described()["lag"], 1);
  const std::string api = broker.address("http") + "/api/";
  EXPECT_EQ(json::parse(fetch(api + "dead-letters?group=billing").text).size(), 2);
  EXPECT_THAT(column(shell.report({"message", "explain", ids[1]}), "state"),
              ElementsAre("being retried"));

  EXPECT_EQ(shell.report({"dlq", "redrive", "billing"})["redriven"], 2);
  EXPECT_THAT(client.pull("billing", "%RETRY%billing", 0, 0).bodies(), ElementsAre("1", "0", "2"));
}

TEST_F(RedriveCommand, WhatIsDiscardedIsExplainedSoAndNeverComes) {
  const std::vector<json> ids = bury(3);
  EXPECT_TRUE(shell.exits(2, {"dlq", "discard", "billing"}, "either --id or --all"));
  EXPECT_EQ(shell.report({"dlq", "discard", "billing", "--id", ids.at(1)})["discarded"], 1);
  EXPECT_THAT(column(shell.report({"message", "explain", ids[1]}), "state"),
              ElementsAre("discarded"));
  EXPECT_EQ(shell.report({"dlq", "discard", "billing", "--all"})["discarded"], 2);
  EXPECT_EQ(shell.report({"dlq", "redrive", "billing"})["redriven"], 0);
  EXPECT_EQ(described()["dead_letters"], 0);
}

TEST_F(RedriveCommand, TwoAtOnceReachAGroupThatPopsOnce) {
  constexpr int count = 30;
  const json id = bury(count).at(0);
  const auto redrive = [&] {
    return shell.report({"dlq", "redrive", "billing"})["redriven"].get<int>();
  };
  std::future<int> other = std::async(std::launch::async, redrive);
  const int own = redrive();
  EXPECT_EQ(own + other.get(), count);

  auto consumer =
      must(client::SimpleConsumer::create({{broker.address("nameserver")}, "billing", "orders"}));
  const auto taken = must(consumer.receive(32, std::chrono::hours{1}, std::chrono::seconds{10}));
  EXPECT_EQ(taken.size(), count);
  EXPECT_EQ(described()["lag"], count);
  for (const auto& message : taken) must(consumer.ack(message));
  EXPECT_EQ(described()["lag"], 0);
  EXPECT_THAT(column(shell.report({"message", "explain", id}), "state"), ElementsAre("consumed"));
}

TEST_F(RedriveCommand, ToTheTopicItReachesATransactionTopic) {
  bury(1);
  shell.keel({"topic", "update", "orders", "--message-type", "transaction"});
  EXPECT_EQ(shell.report({"dlq", "redrive", "billing", "--to-topic"})["redriven"], 1);
  EXPECT_THAT(client.pull("audit", "orders", 0, 0).bodies(), ElementsAre("0", "0"));
  EXPECT_THAT(listed(), ElementsAre());
}

TEST_F(RedriveCommand, ItFailsAndKeepsWhatItsTopicRefuses) {
  bury(1);
  shell.keel({"topic", "delete", "orders"});
  EXPECT_TRUE(shell.exits(1, {"dlq", "redrive", "billing", "--to-topic"}, "left 1"));
  EXPECT_EQ(listed().size(), 1);
}

TEST_F(RedriveCommand, ARefusalGivesItsReason) {
  bury(1);
  shell.keel({"topic", "delete", "orders"});
  EXPECT_TRUE(shell.exits(1, {"dlq", "redrive", "billing"}, "topic \"orders\" does not exist"));
}

}  // namespace
}  // namespace keel::test
