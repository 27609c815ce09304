// `keel topic`, `group`, `message`, `dlq`, `cluster` and `plugin list`.

#include <fmt/core.h>

#include "e2e/commands/fixture.hpp"
#include "support/remoting_client.hpp"

namespace keel::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::Not;
using Admin = WithShell;
using OwnBrokerAdmin = WithShell;

TEST_F(Admin, ATopicIsCreatedChangedAndDeleted) {
  fill(topic, 4, 8);
  EXPECT_THAT(keel({"topic", "create", topic, "--queues", "4"}), HasSubstr("exists already"));
  EXPECT_TRUE(exits(1, {"topic", "create", topic, "--queues", "5"}, "keel topic update"));
  EXPECT_THAT(column(report({"topic", "describe", topic})["queues"], "end"),
              ElementsAre(2, 2, 2, 2));
  EXPECT_THAT(column(report({"topic", "list"}), "topic"),
              testing::AllOf(Contains(topic), Not(Contains("TBW102"))));

  EXPECT_TRUE(exits(1, {"topic", "update", topic, "--queues", "2"}, "nobody could read queue 2"));
  keel({"topic", "update", topic, "--queues", "6", "--message-type", "fifo"});
  keel({"topic", "update", topic, "--access", "read"});
  EXPECT_TRUE(exits(1, {"topic", "update", topic, "--write-queues", "8"}, "nobody could read 2"));
  const json share = report({"topic", "describe", topic})["settings"][0];
  EXPECT_THAT((std::vector{share["read_queues"], share["message_type"], share["access"]}),
              ElementsAre(6, "fifo", "read"));

  keel({"topic", "delete", topic});
  EXPECT_TRUE(exits(1, {"topic", "describe", topic}, "\"" + topic + "\" does not exist"));
  EXPECT_TRUE(exits(1, {"topic", "delete", topic}, "does not exist"));
}

TEST_F(OwnBrokerAdmin, QueuesThatOnlyLiteGroupsReadAreRemovedWithoutForce) {
  keel({"topic", "create", topic, "--queues", "8", "--message-type", "lite"});
  for (const std::string name : {"a", "b", "c"})
    keel({"send", topic, "--property", "__LITE_TOPIC=" + name}, "x\n");
  EXPECT_TRUE(exits(1, {"topic", "update", topic, "--queues", "1"}, "nobody could read"));

  keel({"group", "set", group, "--lite-parent", topic, "--lite-model", "wildcard"});
  keel({"group", "reset", group, "--topic", topic, "--to", "first"});
  keel({"topic", "update", topic, "--queues", "1"});
  EXPECT_THAT(column(report({"group", "describe", group})["queues"], "lag"), Contains(3));
}

TEST_F(OwnBrokerAdmin, ALiteGroupNeedsAParentOfTypeLite) {
  keel({"topic", "create", topic});
  EXPECT_TRUE(exits(1, {"group", "set", group, "--lite-parent", topic}, "of type lite"));
  EXPECT_TRUE(exits(1, {"group", "set", group, "--lite-model", "wildcard"}, "(--lite-parent "));
}

TEST_F(OwnBrokerAdmin, AResetShowsWhatItSkipsInLiteTopicsWithoutASubscriber) {
  keel({"topic", "create", topic, "--queues", "1", "--message-type", "lite"});
  keel({"send", topic, "--property", "__LITE_TOPIC=a"}, "x\ny\n");
  keel({"group", "set", group, "--lite-parent", topic});
  const json row =
      report({"group", "reset", group, "--topic", topic, "--to", "last", "--dry-run"}).at(0);
  EXPECT_THAT((std::vector{row["unsubscribed_from"], row["to"]}), ElementsAre(0, 2));
}

TEST_F(OwnBrokerAdmin, AKeyWithASpaceIsFound) {
  keel({"topic", "create", topic});
  keel({"send", topic, "--key", "a", "--key", "b"}, "x\n");
  EXPECT_THAT(keel({"message", "find", topic, "--key", "a b"}), HasSubstr(topic));
}

TEST_F(Admin, ATopicWithNoTypeIsNotShownAsMixed) {
  keel({"topic", "create", topic});
  const json type = report({"topic", "describe", topic})["settings"][0]["message_type"];
  EXPECT_TRUE(type.is_null() || type == "normal") << type;
}

TEST_F(Admin, ChangingTheQueuesDoesNotUndoADrain) {
  const auto write_queues_after = [&](const char* option, const char* count) {
    keel({"topic", "update", topic, option, count});
    return report({"topic", "describe", topic})["settings"][0]["write_queues"];
  };
  keel({"topic", "create", topic, "--queues", "8"});
  EXPECT_EQ(write_queues_after("--write-queues", "2"), 2);
  EXPECT_EQ(write_queues_after("--queues", "6"), 2);
  EXPECT_EQ(write_queues_after("--queues", "2"), 2);
  EXPECT_EQ(write_queues_after("--queues", "4"), 4);
}

TEST_F(OwnBrokerAdmin, RemovingAQueueTellsHowManyOfItsMessagesAreUnread) {
  fill(topic, 2, 10);
  const Arguments shrink{"topic", "update", topic, "--queues", "1"};
  EXPECT_TRUE(exits(1, shrink, "has 5 unread of its 5 messages."));

  RemotingClient client{
      report({"topic", "describe", topic})["settings"][0]["address"].get<std::string>()};
  client.commit("quick", topic, 1, 5);
  EXPECT_TRUE(exits(1, shrink, "has 0 unread of its 5 messages."));
  client.commit("slow", topic, 1, 2);
  EXPECT_TRUE(exits(1, shrink, "has 3 unread of its 5 messages (group \"slow\")."));
  EXPECT_THAT(keel({"topic", "update", topic, "--queues", "1", "--force"}),
              HasSubstr("had 3 unread messages"));
}

TEST(OwnBrokerCluster, ATopicThatNoReplicaHasIsNotReportedAsCreated) {
  const BrokerProcess master{R"(
      transport.remoting = { listen = "127.0.0.1:0", nameserver_listen = "127.0.0.1:0" }
      storage.memory = {}
      replication.master_slave.listen = "127.0.0.1:0"
      topics.orders.queues = 2)"};
  EXPECT_TRUE(Shell{master.address("nameserver")}.exits(
      1, {"topic", "create", "orders", "--queues", "2"}, "fewer than 2 replicas"));
}

TEST_F(OwnBrokerAdmin, ACopyOfAFifoTopicIsOneToo) {
  const std::string wide = name("wide");
  keel({"topic", "create", topic, "--message-type", "fifo"});
  keel({"send", topic, "--message-group", "user-3"}, "paid");
  EXPECT_THAT(keel({"topic", "copy", topic, wide, "--queues", "2"}), HasSubstr("1 message from"));
  EXPECT_EQ(report({"topic", "describe", wide})["settings"][0]["message_type"], "fifo");
}

TEST_F(OwnBrokerAdmin, AFindThatLeavesMessagesOutSaysSo) {
  keel({"send", topic, "--key", "common"}, numbered_lines(0, 101));
  EXPECT_TRUE(exits(0, {"message", "find", topic, "--key", "common"}, "oldest 100"));
}

TEST_F(Admin, ACopySpreadsWhatAGroupHasNotReadAndKeepsMessageGroupsInOrder) {
  const std::string wide = name("wide");
  fill(topic, 1, 44);
  keel({"send", topic, "--message-group", "user-3", "--tag", "kept"}, numbered_lines(100, 110));
  await_messages(topic, 54);
  keel({"consume", topic, "--group", group, "--count", "4"});

  EXPECT_EQ(report({"topic", "copy", topic, wide, "--queues", "4", "--group", group,
                    "--commit"})["copied"],
            50);
  await_messages(wide, 50);
  EXPECT_THAT(column(report({"topic", "describe", wide})["queues"], "end"),
              testing::UnorderedElementsAre(10, 10, 10, 20));
  EXPECT_EQ(keel({"consume", wide, "--tag", "kept", "--until-end"}), numbered_lines(100, 110));
  EXPECT_EQ(report({"topic", "copy", topic, wide, "--group", group})["copied"], 0);
  EXPECT_TRUE(exits(1, {"topic", "copy", topic, topic}, "itself"));
}

TEST_F(Admin, AGroupShowsItsMembersOwnersAndLag) {
  fill(topic, 2, 10);
  keel({"consume", topic, "--group", group, "--count", "3"});
  const json groups = report({"group", "list"});
  const auto listed = std::find_if(groups.begin(), groups.end(),
                                   [&](const json& one) { return one["group"] == group; });
  ASSERT_NE(listed, groups.end());
  EXPECT_EQ((*listed)["member_count"], 0);
  EXPECT_EQ((*listed)["lag"], 7);

  KeelProcess member = start({"consume", topic, "--group", group});
  member.read_line();
  const json described = report({"group", "describe", group});
  ASSERT_EQ(described["members"].size(), 1U);
  EXPECT_EQ(described["queues"].back()["owners"],
            json::array({described["members"][0]["client_id"]}));
  EXPECT_THAT(column(described["subscriptions"], "topic"), ElementsAre(topic));
  EXPECT_TRUE(exits(1, {"group", "delete", group}, "running members"));

  EXPECT_TRUE(exits(1, {"topic", "copy", topic, name("wide"), "--group", group, "--commit"},
                    "running members"));

  member.stop(SIGTERM);
  keel({"group", "delete", group});
  EXPECT_TRUE(exits(1, {"group", "describe", group}, "does not exist"));
}

TEST_F(Admin, SettingOneThingLeavesTheRest) {
  keel({"group", "set", group, "--max-retries", "3"});
  keel({"group", "set", group, "--fifo", "true", "--broadcast", "false"});
  const json settings = report({"group", "describe", group})["settings"][0];
  EXPECT_EQ(settings["max_retries"], 3);
  EXPECT_EQ(settings["fifo"], true);
  EXPECT_EQ(settings["broadcast"], false);
}

TEST_F(Admin, AResetMovesAStoppedGroupUnlessItIsADryRun) {
  fill(topic, 1, 5);
  keel({"consume", topic, "--group", group, "--count", "3"});
  EXPECT_THAT(column(report({"group", "reset", group, "--to", "last", "--dry-run"}), "to"),
              ElementsAre(5));
  EXPECT_THAT(column(report({"group", "reset", group, "--to", "first"}), "from"), ElementsAre(3));
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--until-end"}), numbered_lines(0, 5));
  EXPECT_TRUE(exits(1, {"group", "reset", name("absent"), "--to", "first"}, "does not exist"));
}

TEST_F(Admin, AMessageIsFoundByKeyAndById) {
  fill(topic, 1, 3);
  const json sent = report({"send", topic, "--key", "order-7"}, "wanted");
  await_messages(topic, 4);
  EXPECT_THAT(column(report({"message", "find", topic, "--key", "order-7"}), "body"),
              ElementsAre("wanted"));
  EXPECT_THAT(column(report({"message", "find", "--id", sent["id"]}), "body"),
              ElementsAre("wanted"));
  EXPECT_TRUE(exits(1, {"message", "find", topic, "--key", "order-8"}, "order-8"));
  EXPECT_TRUE(exits(2, {"message", "find", topic}, "--id or --key"));
}

TEST_F(Admin, DeadLettersAreListedAndRedrivenOnce) {
  fill(topic, 1, 2);
  bury(topic, group, 2);
  EXPECT_THAT(column(report({"dlq", "list", group}), "body"), ElementsAre("0", "1"));
  EXPECT_TRUE(exits(2, {"dlq", "redrive", group, "--id", ""}, "Give a value"));
  EXPECT_THAT(column(report({"dlq", "list", group}), "topic"), Each(topic));
  EXPECT_THAT(report({"dlq", "list"}), Contains(json{{"group", group}, {"dead_letters", 2}}));
  EXPECT_TRUE(exits(1, {"group", "delete", group}, "2 dead letters"));

  const json second = report({"dlq", "list", group})[1];
  EXPECT_EQ(report({"dlq", "redrive", group, "--id", second["id"], "--to-topic"})["redriven"], 1);
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--count", "1"}), "1\n");

  // Apache's brokers cannot record that a single message was redriven.
  const int left = static_cast<int>(report({"dlq", "list", group}).size());
  EXPECT_EQ(report({"dlq", "redrive", group})["redriven"], left);
  EXPECT_EQ(keel({"consume", topic, "--group", group, "--count", std::to_string(left)}),
            numbered_lines(0, left));
  EXPECT_EQ(report({"dlq", "redrive", group})["redriven"], 0);
  EXPECT_EQ(report({"topic", "describe", topic})["messages"], 3);
}

TEST_F(OwnBrokerAdmin, AGroupIsNotDeletedWhileItHasRedrivenMessagesToRead) {
  fill(topic, 1, 2);
  bury(topic, group, 2);
  keel({"dlq", "redrive", group});
  EXPECT_TRUE(exits(1, {"group", "delete", group}, "2 retries or redriven messages"));
  keel({"consume", topic, "--group", group, "--until-end"});
  keel({"group", "delete", group});
}

TEST_F(Admin, ClusterStatusShowsTheBroker) {
  EXPECT_THAT(column(report({"cluster", "status"}), "state"), ElementsAre("up"));
}

TEST_F(OwnBrokerAdmin, PluginsAreListedInAlignedColumns) {
  EXPECT_THAT(column(report({"plugin", "list"}), "name"), Contains("circle"));
  const std::string table = keel({"plugin", "list"});
  const std::size_t row = table.rfind('\n', table.find(" circle ")) + 1;
  EXPECT_EQ(table.find("circle", row) - row, table.find("NAME"));
}

TEST_F(OwnBrokerAdmin, AGroupIsBoundOnlyToAnAllocatorThatIsLoaded) {
  keel({"group", "set", group, "--allocator", "circle"});
  EXPECT_TRUE(exits(1, {"group", "set", group, "--allocator", "absent"}, "absent"));
  EXPECT_EQ(report({"group", "describe", group})["settings"][0]["allocator"], "circle");
  keel({"group", "set", group, "--allocator", ""});
  EXPECT_EQ(report({"group", "describe", group})["settings"][0]["allocator"], nullptr);
}

TEST(OwnBrokerCluster, ChangesReachEveryBrokerAndASilentOneIsNamed) {
  const BrokerProcess name_server{"[transport.remoting]\nnameserver_listen = '127.0.0.1:0'"};
  const auto toml = [&](std::string_view name) {
    return fmt::format(
        "broker = {{name = '{}', nameservers = ['{}']}}\n"
        "transport.remoting.listen = '127.0.0.1:0'\nstorage.memory = {{}}\nreplication.standalone "
        "= {{}}",
        name, name_server.address("nameserver"));
  };
  const BrokerProcess one{toml("one")};
  const BrokerProcess two{toml("two")};
  const Shell shell{name_server.address("nameserver")};
  ASSERT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).output; },
                      testing::AllOf(HasSubstr("one"), HasSubstr("two"))));

  shell.fill("orders", 2, 8);
  EXPECT_THAT(column(shell.report({"topic", "describe", "orders"})["queues"], "end"),
              ElementsAre(2, 2, 2, 2));
  shell.keel({"group", "set", "billing", "--max-retries", "2"});
  EXPECT_THAT(column(shell.report({"group", "describe", "billing"})["settings"], "max_retries"),
              ElementsAre(2, 2));
  shell.keel({"topic", "delete", "orders"});
  EXPECT_EQ(shell.report({"topic", "list"}), json::array());

  freeze(two.pid());
  EXPECT_TRUE(shell.exits(1, {"cluster", "status", "--timeout", "500ms"}, two.address("remoting")));
}

TEST(OwnBrokerDeletion, ANewTopicOfTheSameNameInheritsNothingEvenAfterAKill) {
  const TempDir store;
  const std::string toml = fmt::format(
      "transport.remoting = {{listen = '127.0.0.1:0', nameserver_listen = '127.0.0.1:0'}}\n"
      "storage.commitlog.path = '{}'\nreplication.standalone = {{}}",
      store.path().string());
  {
    const BrokerProcess broker{toml};
    const Shell shell{broker.address("nameserver")};
    shell.fill("orders", 1, 5);
    shell.keel({"consume", "orders", "--group", "billing", "--count", "3"});
    shell.keel({"send", "orders", "--delay", "1s", "--key", "old"}, "pending");
    shell.keel({"send", "orders", "--key", "old"}, "stored");
    shell.keel({"topic", "delete", "orders"});
    shell.fill("orders", 1, 1);
    shell.keel({"send", "orders", "--delay", "1s"}, "due after the old one");
  }
  const BrokerProcess broker{toml};
  const Shell shell{broker.address("nameserver")};
  EXPECT_EQ(shell.keel({"consume", "orders", "--group", "billing", "--count", "2"}),
            "0\ndue after the old one\n");
  EXPECT_TRUE(shell.exits(1, {"message", "find", "orders", "--key", "old"}, "no message"));
}

}  // namespace
}  // namespace keel::test
