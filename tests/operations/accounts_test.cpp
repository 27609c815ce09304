// ACL 2.0: the users in the log, and their rules.

#include "operations/fixture.hpp"
#include "support/becomes.hpp"

namespace keel::test {
namespace {

using ::testing::AllOf;

constexpr std::string_view file_users = R"(
    [users.root]
    secret = "root-secret"
    admin = true
    [users.copier]
    secret = "copier-secret"
    observe = true
    read_secrets = true)";

RemotingClient client_of(const std::string& address, const std::string& user) {
  RemotingClient client{address};
  client.credentials = {user, user + "-secret"};
  return client;
}

Request create_user(const std::string& name, const std::string& type = "Normal") {
  return {RequestCode::create_user,
          {{"username", name}},
          json{{"password", name + "-secret"}, {"userType", type}}.dump()};
}

json rule(const std::string& resource, const std::string& action,
          const std::string& decision = "Allow") {
  return {{"resource", resource}, {"actions", {action}}, {"decision", decision}};
}

Request put_rules(const std::string& user, const std::vector<json>& rules,
                  const std::string& type = "Custom") {
  const json policy{{"policyType", type}, {"entries", rules}};
  return {RequestCode::create_acl,
          {{"subject", "User:" + user}},
          json{{"policies", json::array({policy})}}.dump()};
}

bool may_send(const std::string& address, const std::string& topic) {
  const Frame reply = client_of(address, "shop").call(requests::send(topic, 0, "text"));
  return reply.response_code() == ResponseCode::success;
}

struct LogUsers : ::testing::Test {
  LogUsers() { root.call_ok(create_user("shop")); }

  RemotingClient as(const std::string& user) const { return client_of(address, user); }
  bool shop_may_send(const std::string& topic) const { return may_send(address, topic); }

  BrokerProcess broker{node_toml("secret = 'shared'", file_users)};
  const std::string address = broker.address("remoting");
  RemotingClient root = as("root");
};

TEST_F(LogUsers, TheMostSpecificRuleWinsAndNoRuleDenies) {
  EXPECT_FALSE(shop_may_send("orders"));
  root.call_ok(put_rules("shop", {rule("*", "All", "Deny"), rule("Topic:or*", "Pub"),
                                  rule("topic:ord*", "pub", "deny"), rule("Topic:orders", "Pub"),
                                  rule("Topic:origins", "Sub", "Deny")}));
  EXPECT_TRUE(shop_may_send("orders"));
  EXPECT_FALSE(shop_may_send("ordinals"));
  EXPECT_TRUE(shop_may_send("origins")) << "the denial is of another action";
  EXPECT_FALSE(shop_may_send("salaries"));
}

TEST_F(LogUsers, ADefaultRuleCountsOnlyWhereNoOtherMatches) {
  root.call_ok(
      put_rules("shop", {rule("Topic:orders", "Pub"), rule("Topic:notes", "Pub")}, "Default"));
  root.call_ok(put_rules("shop", {rule("Topic:o*", "Pub", "Deny")}));
  EXPECT_FALSE(shop_may_send("orders"));
  EXPECT_TRUE(shop_may_send("notes"));
}

TEST_F(LogUsers, EachActionOpensItsOwnRequests) {
  const auto works = [&](const Request& request) {
    return as("shop").call(request).response_code() != ResponseCode::no_permission;
  };
  const Request remove{RequestCode::delete_topic, {{"topic", "new"}}};
  root.call_ok(put_rules("shop", {rule("Topic:new", "Create"), rule("Topic:orders", "Sub")}));
  EXPECT_TRUE(works(requests::create_topic("new", 1)));
  EXPECT_FALSE(works(remove));
  EXPECT_FALSE(works(requests::pull("billing", "orders", 0, 0)));
  EXPECT_FALSE(works({RequestCode::runtime_info}));

  root.call_ok(put_rules("shop", {rule("Topic:new", "Delete"), rule("Group:billing", "Sub"),
                                  rule("Cluster:DefaultCluster", "Get")}));
  EXPECT_FALSE(works(requests::create_topic("new", 1))) << "its rule has been replaced";
  EXPECT_TRUE(works(remove));
  EXPECT_TRUE(works(requests::pull("billing", "orders", 0, 0)));
  EXPECT_TRUE(works(requests::pull("billing", "%RETRY%billing", 0, 0)));
  EXPECT_FALSE(works(requests::pull("billing", "%RETRY%audit", 0, 0)));
  EXPECT_TRUE(works({RequestCode::runtime_info}));
  EXPECT_FALSE(works({RequestCode::keel_reset}));
}

TEST_F(LogUsers, AChangeReachesALongPollThatIsWaiting) {
  root.call_ok(put_rules("shop", {rule("*", "Sub")}));
  RemotingClient shop = as("shop");
  const std::int32_t poll = shop.start(requests::pull("billing", "orders", 0, 0)
                                           .with("sysFlag", "6")
                                           .with("suspendTimeoutMillis", "20000"));
  shop.call_ok({RequestCode::max_offset, {{"topic", "orders"}, {"queueId", "0"}}});
  root.call_ok({RequestCode::update_user, {{"username", "shop"}}, R"({"userStatus":"disable"})"});
  root.send("orders", 0, "secret");
  EXPECT_EQ(shop.await_reply(poll).response_code(), ResponseCode::no_permission);
}

TEST_F(LogUsers, SecretsGoOnlyToAFileUserWhoMayReadThem) {
  root.call_ok(create_user("chief", "Super"));
  for (const Request& request :
       {Request{RequestCode::get_user, {{"username", "shop"}}}, Request{RequestCode::list_users},
        Request{RequestCode::keel_copy_accounts}}) {
    for (const char* user : {"root", "chief"}) {
      EXPECT_THAT(as(user).call_ok(request).body,
                  AllOf(HasSubstr("shop"), Not(HasSubstr("-secret"))));
    }
    EXPECT_THAT(as("copier").call_ok(request).body,
                AllOf(HasSubstr("shop-secret"), Not(HasSubstr("root"))));
  }
  EXPECT_THAT(broker.log(), Not(HasSubstr("shop-secret")));
}

TEST_F(LogUsers, NobodyGainsMoreThanTheyWereGiven) {
  root.call_ok(create_user("chief", "Super"));
  root.call_ok(put_rules("shop", {rule("Cluster:*", "Update")}));
  RemotingClient shop = as("shop");
  shop.call_ok(create_user("clerk"));
  const Request promote{
      RequestCode::update_user, {{"username", "shop"}}, R"({"userType":"Super"})"};
  for (const Request& request : {create_user("boss", "Super"), promote,
                                 Request{RequestCode::delete_user, {{"username", "chief"}}}}) {
    EXPECT_THAT(shop.call(request).remark, HasSubstr("only a super user"));
  }
  EXPECT_THAT(root.call(create_user("copier")).remark, HasSubstr("is in the broker's file"));
  EXPECT_THAT(root.call(create_user("keel-node")).remark, HasSubstr("other than keel-node"));
  EXPECT_THAT(as("chief").call({RequestCode::keel_proxy_for}).remark, HasSubstr("only a node"));
}

TEST_F(LogUsers, ARuleThatWouldNotDoWhatItSaysIsRefused) {
  json far = rule("Topic:orders", "Pub");
  far["sourceIps"] = {"10.0.0.*"};
  for (const auto& [wrong, cause] : {std::pair{rule("Topic:a*b", "Pub"), "can match nothing"},
                                     {rule("Queue:a", "Pub"), "kind of resource"},
                                     {rule("Topic:a", "Publish", "Deny"), "no action"},
                                     {rule("Topic:a", "Pub", "Maybe"), "no decision"},
                                     {far, "10.0.0.*"}}) {
    EXPECT_THAT(root.call(put_rules("shop", {rule("Topic:orders", "Pub"), wrong})).remark,
                HasSubstr(cause));
  }
  EXPECT_FALSE(shop_may_send("orders"));
}

TEST_F(LogUsers, RulesHoldThroughAProxyAndTheApiOfANodeWithNoStorage) {
  const BrokerProcess proxy{fmt::format(R"(
      broker = {{secret = "shared", nameservers = ["{}"]}}
      transport.remoting.proxy_listen = "127.0.0.1:0"
      transport.http.listen = "127.0.0.1:0"
      {})",
                                        broker.address("nameserver"), file_users)};
  const auto status_at = [](const BrokerProcess& node) {
    return fetch("http://" + node.address("http") + "/api/replicas", {"--user", "shop:shop-secret"})
        .status;
  };
  EXPECT_FALSE(may_send(proxy.address("proxy"), "orders"));
  EXPECT_EQ(status_at(broker), 403);

  root.call_ok(put_rules("shop", {rule("Topic:orders", "Pub"), rule("Cluster:*", "Get")}));
  EXPECT_TRUE(may_send(proxy.address("proxy"), "orders"));
  EXPECT_EQ(status_at(broker), 200);
  EXPECT_TRUE(becomes([&] { return status_at(proxy); }, 200));

  root.call_ok({RequestCode::delete_user, {{"username", "shop"}}});
  EXPECT_FALSE(may_send(proxy.address("proxy"), "orders"));
  EXPECT_TRUE(becomes([&] { return status_at(proxy); }, 401));
}

TEST_F(LogUsers, ANodeWithTheSecretButNoUsersIsNoWayAroundThem) {
  const BrokerProcess open{fmt::format(R"(
      broker = {{secret = "shared", nameservers = ["{}"]}}
      transport.remoting = {{}}
      transport.http.listen = "127.0.0.1:0")",
                                       broker.address("nameserver"))};
  root.call_ok(requests::send("salaries", 0, "confidential"));
  const auto answer = fetch("http://" + open.address("http") + "/api/messages?topic=salaries");
  EXPECT_EQ(answer.status, 403);
  EXPECT_THAT(answer.text, HasSubstr("Give that node the same [users]"));
}

TEST_F(LogUsers, GetIsEnoughToLookMessagesUpOverHttp) {
  root.call_ok(requests::send("orders", 0, "paid", "KEYS\1first\2"));
  const auto status_of = [&](const std::string& query) {
    return fetch("http://" + broker.address("http") + "/api/messages?topic=orders" + query,
                 {"--user", "shop:shop-secret"})
        .status;
  };
  EXPECT_EQ(status_of("&key=first"), 403);
  root.call_ok(put_rules("shop", {rule("Topic:orders", "Get")}));
  EXPECT_EQ(status_of("&key=first"), 200);
  EXPECT_EQ(status_of(""), 403) << "reading a topic from its start takes Sub";
}

TEST_F(LogUsers, AnAddressRuleIsAboutTheProxysClient) {
  json near = rule("Topic:orders", "Pub");
  near["sourceIps"] = {"10.1.0.0/16"};
  root.call_ok(put_rules("shop", {near}));
  EXPECT_FALSE(shop_may_send("orders"));

  RemotingClient proxy{address};
  proxy.credentials = {"keel-node", "shared"};
  proxy.call_ok({RequestCode::keel_proxy_for, {{"ip", "CgECAw=="}}});  // 10.1.2.3
  proxy.credentials = {"shop", "shop-secret"};
  proxy.call_ok(requests::send("orders", 0, "text"));
}

TEST(LogUsersOfReplicas, SurviveARestartAndHoldOnASlave) {
  const TempDir store;
  const auto replica = [](const std::string& tables) {
    return fmt::format(
        "broker.secret = 'shared'\ntransport.remoting.listen = "
        "'127.0.0.1:0'\n[topics.orders]\n{}\n{}",
        file_users, tables);
  };
  const std::string master_toml =
      replica(fmt::format("[storage.commitlog]\npath = '{}'\n[replication.master_slave]\nmode = "
                          "'async'\nlisten = '127.0.0.1:0'",
                          store.path().string()));
  {
    BrokerProcess first{master_toml};
    RemotingClient root = client_of(first.address("remoting"), "root");
    root.call_ok(create_user("shop"));
    root.call_ok(put_rules("shop", {rule("Topic:orders", "All")}));
    first.kill();
  }
  const BrokerProcess master{master_toml};
  EXPECT_TRUE(may_send(master.address("remoting"), "orders"));

  const BrokerProcess slave{
      replica(fmt::format("[storage.memory]\n[replication.master_slave]\nid = 1\nmaster = '{}'",
                          master.address("replication")))};
  const auto answer_of_slave = [&] {
    return client_of(slave.address("remoting"), "shop")
        .call({RequestCode::topic_stats, {{"topic", "orders"}}})
        .response_code();
  };
  EXPECT_TRUE(becomes(answer_of_slave, ResponseCode::success));
  client_of(master.address("remoting"), "root")
      .call_ok({RequestCode::delete_acl, {{"subject", "User:shop"}}});
  EXPECT_TRUE(becomes(answer_of_slave, ResponseCode::no_permission));
}

TEST(LogUsersOfAnOpenBroker, AreRefused) {
  const BrokerProcess broker{node_toml()};
  RemotingClient client{broker.address("remoting")};
  EXPECT_THAT(client.call(create_user("shop")).remark, HasSubstr("[users.NAME]"));
  EXPECT_EQ(client.call({RequestCode::list_users}).response_code(), ResponseCode::no_permission);
}

}  // namespace
}  // namespace keel::test
