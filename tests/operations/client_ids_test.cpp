// A client id belongs to its user.

#include <keel/properties.hpp>

#include "operations/users_fixture.hpp"

namespace keel::test {
namespace {

struct ClientIds : ::testing::Test {
  static std::string tables() {
    std::string text = root_table;
    for (const char* name : {"alice", "bob", "server"}) {
      text += fmt::format(
          "[users.{0}]\nsecret = '{0}-secret'\npublish = ['*']\nsubscribe = ['*']\ngroups = "
          "['*']\n",
          name);
    }
    return text;
  }

  RemotingClient connect_as(const std::string& user, const std::string& id = "shared-id") const {
    RemotingClient client = logged_in(address, user);
    client.call_ok({RequestCode::heartbeat, {}, json{{"clientID", id}}.dump()});
    return client;
  }

  /// The server replies as Apache's clients do, to the client that the stored request names.
  ResponseCode ask_and_answer(RemotingClient& requester, const std::string& answer,
                              const std::string& id = "shared-id") const {
    const std::int64_t offset = requester.send("orders", 0, "ask", "REPLY_TO_CLIENT\1" + id + "\2");
    RemotingClient server = logged_in(address, "server");
    const Frame pulled = server.pull("billing", "orders", 0, offset);
    std::string properties;
    append_property(properties, "REPLY_TO_CLIENT",
                    find_property(pulled.messages().at(0).properties, "REPLY_TO_CLIENT"));
    Request reply = requests::send("DefaultCluster_REPLY_TOPIC", 0, answer, properties);
    reply.code = RequestCode::send_reply_v2;
    return server.call(reply).response_code();
  }

  static std::string next_reply(RemotingClient& client) {
    return client.await_request(RequestCode::push_reply).body;
  }

  ReloadableBroker broker{node_toml("", tables())};
  const std::string address = broker.address("remoting");
};

TEST_F(ClientIds, EachUserGetsItsOwnRepliesWhoeverGaveTheIdFirst) {
  RemotingClient early = connect_as("bob");
  RemotingClient alice = connect_as("alice");
  RemotingClient bob = connect_as("bob");
  RemotingClient forger = connect_as("bob", "alice/shared-id");
  ASSERT_EQ(ask_and_answer(alice, "for alice"), ResponseCode::success);
  ASSERT_EQ(ask_and_answer(bob, "for bob"), ResponseCode::success);
  ASSERT_EQ(ask_and_answer(forger, "for the forger", "alice/shared-id"), ResponseCode::success);
  EXPECT_EQ(next_reply(bob), "for bob");
  EXPECT_EQ(next_reply(forger), "for the forger");
  EXPECT_EQ(next_reply(alice), "for alice");
}

TEST_F(ClientIds, AReplyForAClientThatHasGoneReachesNoOtherUser) {
  const RemotingClient bob = connect_as("bob");
  RemotingClient alice = logged_in(address, "alice");
  EXPECT_NE(ask_and_answer(alice, "for alice"), ResponseCode::success);
}

TEST_F(ClientIds, TwoUsersMayShareOneConnection) {
  RemotingClient both = connect_as("alice");
  both.credentials = {"bob", "bob-secret"};
  both.call_ok({RequestCode::heartbeat, {}, R"({"clientID":"shared-id"})"});
  for (const std::string user : {"alice", "bob"}) {
    both.credentials = {user, user + "-secret"};
    ASSERT_EQ(ask_and_answer(both, user), ResponseCode::success);
    EXPECT_EQ(next_reply(both), user);
  }
}

TEST_F(ClientIds, AnotherUserNeitherRenewsNorEndsAQueueLock) {
  const json queue{{"topic", "orders"}, {"brokerName", "broker-a"}, {"queueId", 0}};
  const std::string body =
      json{{"consumerGroup", "billing"}, {"clientId", "shared-id"}, {"mqSet", json::array({queue})}}
          .dump();
  const auto locks = [&](const std::string& user) {
    const Frame reply = logged_in(address, user).call_ok({RequestCode::lock_queues, {}, body});
    return !json::parse(reply.body)["lockOKMQSet"].empty();
  };
  ASSERT_TRUE(locks("alice"));
  EXPECT_FALSE(locks("bob"));
  logged_in(address, "bob").call_ok({RequestCode::unlock_queues, {}, body});
  EXPECT_FALSE(locks("bob"));
  EXPECT_TRUE(locks("alice"));
  logged_in(address, "alice").call_ok({RequestCode::unlock_queues, {}, body});
  EXPECT_TRUE(locks("bob"));
}

TEST_F(ClientIds, AnotherUserCannotUnregisterAMember) {
  RemotingClient alice = logged_in(address, "alice");
  alice.call_ok(heartbeat("shared-id", "billing"));
  RemotingClient bob = logged_in(address, "bob");
  bob.call_ok(heartbeat("shared-id", "billing"));
  bob.call_ok(
      {RequestCode::unregister_client, {{"clientID", "shared-id"}, {"consumerGroup", "billing"}}});
  EXPECT_THAT(bob.call_ok({RequestCode::consumer_list, {{"consumerGroup", "billing"}}}).body,
              HasSubstr("shared-id"));
}

TEST_F(ClientIds, AnotherUserCannotEndLiteSubscriptions) {
  RemotingClient root = logged_in(address, "root");
  root.call_ok(requests::create_topic("chats", 1).with("attributes", "+message.type=LITE"));
  const auto change = [&](const std::string& user, int action, const std::string& id) {
    const json body{{"action", action},
                    {"group", "agents"},
                    {"parent", "chats"},
                    {"clientID", id},
                    {"names", json::array({"room"})}};
    logged_in(address, user).call_ok({RequestCode::keel_change_lite, {}, body.dump()});
  };
  const auto subscribed = [&] {
    return root
        .call_ok({RequestCode::lite_member,
                  {{"parentTopic", "chats"}, {"group", "agents"}, {"clientId", "alice/shared-id"}}})
        .body;
  };
  change("alice", 0, "shared-id");
  change("bob", 3, "shared-id");
  change("bob", 3, "alice/shared-id");
  EXPECT_THAT(subscribed(), HasSubstr("room"));
  change("alice", 3, "shared-id");
  EXPECT_THAT(subscribed(), Not(HasSubstr("room")));
}

TEST_F(ClientIds, ARemovedUsersConnectionGetsNoMoreReplies) {
  RemotingClient alice = connect_as("alice");
  std::string without = tables();
  without.replace(without.find("users.alice"), 11, "users.carol");
  broker.reload(node_toml("", without));
  Request reply =
      requests::send("DefaultCluster_REPLY_TOPIC", 0, "late", "REPLY_TO_CLIENT\1alice/shared-id\2");
  reply.code = RequestCode::send_reply_v2;
  logged_in(address, "server").call(reply);
  EXPECT_EQ(alice.call(heartbeat("shared-id", "billing")).response_code(),
            ResponseCode::no_permission);
  EXPECT_TRUE(alice.unclaimed().empty());
}

}  // namespace
}  // namespace keel::test
