// Every operation of Remoting and HTTP, with no, wrong and insufficient credentials. The Java gRPC
// suite does the same for gRPC.

#include <numeric>

#include <keel/properties.hpp>
#include "operations/fixture.hpp"

namespace keel::test {
namespace {

constexpr const char* users = R"(
    [topics.salaries]
    queues = 1
    [users.root]
    secret = "root-secret"
    admin = true
    [users.outsider]
    secret = "outsider-secret"
    publish = ["other"]
    subscribe = ["other"]
    groups = ["other"]
    [users.clerk]
    secret = "clerk-secret"
    publish = ["orders"]
    subscribe = ["*", "!sal*"]
    groups = ["billing"]
    [users.keeper]
    secret = "keeper-secret"
    manage_topics = ["ord*"]
    manage_groups = ["billing"]
    [users.near]
    secret = "near-secret"
    addresses = ["::1", "127.0.0.0/31"]
    [users.far]
    secret = "far-secret"
    addresses = ["127.0.0.2/31"])";

class Access : public ::testing::Test {
 protected:
  RemotingClient as(const std::string& user, const char* port = "remoting") const {
    RemotingClient client{broker.address(port)};
    if (!user.empty()) client.credentials = {user, user + "-secret"};
    return client;
  }

  ResponseCode answer(const std::string& user, const Request& request) const {
    return as(user).call(request).response_code();
  }

  Frame store(const std::string& topic, std::string_view properties = {}) const {
    return as("root").call_ok(requests::send(topic, 0, "text", properties));
  }

  static std::string position_in(const Frame& receipt) {
    return std::to_string(std::stoull(receipt.fields.at("msgId").substr(16), nullptr, 16));
  }

  /// Whatever its code, a request made of this is well-formed, and about "orders" and "billing".
  Request about_orders() const {
    const Frame half = store("orders", "TRAN_MSG\1true\2PGROUP\1shop\2");
    const Frame whole = store("orders");
    const json queue{{"topic", "orders"}, {"t", "orders"}, {"c", "billing"}, {"so", 0}, {"q", 0},
                     {"pt", 1},           {"b", "AQ=="}};
    json body = json::parse(heartbeat("id", "billing").body);
    body.update({{"groupName", "billing"},
                 {"consumerGroup", "billing"},
                 {"topic", "orders"},
                 {"mode", "POP"},
                 {"topicConfigList", json::array({{{"topicName", "orders"}}})},
                 {"groupConfigList", json::array({{{"groupName", "billing"}}})},
                 {"mqSet", json::array({queue})},
                 {"acks", json::array({queue})}});
    FieldMap fields{{"topic", "orders"},
                    {"b", "orders"},
                    {"consumerGroup", "billing"},
                    {"group", "billing"},
                    {"groupName", "billing"},
                    {"offset", position_in(whole)},
                    {"msgId", whole.fields.at("msgId")},
                    {"tranStateTableOffset", half.fields.at("queueOffset")},
                    {"commitOrRollback", "8"},
                    {"count", "1"},
                    {"extraInfo", "0 1"}};
    for (const char* name : {"beginTimestamp",
                             "bornTimestamp",
                             "brokerAddr",
                             "brokerId",
                             "brokerName",
                             "clientId",
                             "clusterName",
                             "commitLogOffset",
                             "commitOffset",
                             "delayLevel",
                             "e",
                             "endTimestamp",
                             "g",
                             "id",
                             "invisibleTime",
                             "key",
                             "liteTopic",
                             "maxMsgNums",
                             "maxNum",
                             "millis",
                             "namespace",
                             "parentTopic",
                             "perm",
                             "producerGroup",
                             "queueId",
                             "queueOffset",
                             "readQueueNums",
                             "recallHandle",
                             "statsKey",
                             "statsName",
                             "sysFlag",
                             "timestamp",
                             "value",
                             "writeQueueNums"}) {
      fields[name] = "0";
    }
    return {.fields = fields, .body = body.dump()};
  }

  /// The codes that this port serves, and that this client is not refused.
  static std::vector<int> open_codes(RemotingClient client, Request request) {
    std::vector<int> open;
    const std::string body = request.body;
    for (const int first : {0, 3'000, 200'000, 555'000}) {
      for (int code = first; code < first + 1'000; ++code) {
        request.code = static_cast<RequestCode>(code);
        const bool takes_numbers =
            request.code == RequestCode::keel_redrive || request.code == RequestCode::keel_discard;
        request.body = takes_numbers ? "0 0 " : body;
        const ResponseCode answer = client.call(request).response_code();
        if (answer != ResponseCode::unknown_request && answer != ResponseCode::no_permission)
          open.push_back(code);
      }
    }
    return open;
  }

  BrokerProcess broker{node_toml("secret = 'cluster-secret'", users)};
  const std::string console = "http://" + broker.address("http");
};

TEST_F(Access, EveryRequestToTheBrokerNeedsTheRightCredentials) {
  const Request request = about_orders();
  EXPECT_THAT(open_codes(as(""), request), ElementsAre());
  EXPECT_THAT(open_codes(as("stranger"), request), ElementsAre());
  RemotingClient guesser = as("root");
  guesser.credentials->secret = "guess";
  EXPECT_THAT(open_codes(std::move(guesser), request), ElementsAre());
  EXPECT_THAT(open_codes(as("outsider"), request), ElementsAre(35, 46))
      << "leaving, and checking a filter";
  EXPECT_GT(open_codes(as("root"), request).size(), 50U);
}

TEST_F(Access, OnlyTheNameServersLookUpsAreOpen) {
  const Request request = about_orders();
  for (const char* user : {"", "stranger", "outsider"}) {
    EXPECT_THAT(open_codes(as(user, "nameserver"), request),
                ElementsAre(101, 105, 106, 206, 219, 224, 304, 901));
  }
}

TEST_F(Access, EachRightOpensItsOwnRequests) {
  constexpr ResponseCode refused = ResponseCode::no_permission;
  EXPECT_EQ(answer("clerk", requests::send("orders", 0, "paid")), ResponseCode::success);
  EXPECT_EQ(answer("clerk", requests::pull("billing", "orders", 0, 0)), ResponseCode::success);
  EXPECT_EQ(answer("clerk", requests::pull("audit", "orders", 0, 0)), refused);
  EXPECT_EQ(answer("clerk", requests::pull("billing", "salaries", 0, 0)), refused);
  EXPECT_EQ(answer("clerk", requests::pull("billing", "%DLQ%audit", 0, 0)), refused);
  EXPECT_EQ(answer("clerk", requests::send("salaries", 0, "raise")), refused);
  EXPECT_EQ(answer("clerk", requests::create_topic("orders", 2)), refused);
  EXPECT_EQ(answer("keeper", requests::create_topic("orders", 2)), ResponseCode::success);
  EXPECT_EQ(answer("keeper", requests::create_topic("salaries", 2)), refused);
  EXPECT_EQ(answer("keeper", {RequestCode::keel_reset}), refused);
  EXPECT_EQ(answer("near", {RequestCode::unregister_client}), ResponseCode::success);
  EXPECT_EQ(answer("far", {RequestCode::unregister_client}), refused);
}

TEST_F(Access, SendsThatShareAnAppendAreEachJudgedByTheirOwnUser) {
  RemotingClient client = as("clerk");
  std::vector<std::int32_t> sent;
  for (const std::string user : {"clerk", "outsider", "clerk", "outsider"}) {
    client.credentials = {user, user + "-secret"};
    sent.push_back(client.start(requests::send_batch("orders", 0, {user, user})));
  }
  EXPECT_EQ(client.await_reply(sent[0]).number("queueOffset"), 0);
  EXPECT_THAT(client.await_reply(sent[1]).remark, HasSubstr(R"("outsider" may not send)"));
  EXPECT_EQ(client.await_reply(sent[2]).number("queueOffset"), 2);
  EXPECT_THAT(client.await_reply(sent[3]).remark, HasSubstr(R"("outsider" may not send)"));
  EXPECT_THAT(as("root").pull("billing", "orders", 0, 0).bodies(),
              ElementsAre("clerk", "clerk", "clerk", "clerk"));
}

TEST_F(Access, APositionIsJudgedByTheTopicThatItLeadsTo) {
  for (const auto& [topic, expected] :
       {std::pair{"orders", ResponseCode::success}, {"salaries", ResponseCode::no_permission}}) {
    const std::string position = position_in(store(topic));
    EXPECT_EQ(
        answer("clerk", {RequestCode::find_by_id, {{"offset", position}, {"topic", "orders"}}}),
        expected);
    EXPECT_EQ(answer("clerk", send_back("billing", std::stoull(position), 1)), expected);
    const Frame half = store(topic, "TRAN_MSG\1true\2PGROUP\1shop\2");
    EXPECT_EQ(answer("clerk", {RequestCode::end_transaction,
                               {{"producerGroup", "shop"},
                                {"topic", "orders"},
                                {"commitOrRollback", "8"},
                                {"tranStateTableOffset", half.fields.at("queueOffset")},
                                {"commitLogOffset", position_in(half)}}}),
              expected);
  }
}

TEST_F(Access, ANodeThatForwardsCanHoldItsClientToTheTopicThatItNamed) {
  const Request copy = send_back("billing", std::stoull(position_in(store("salaries"))), -1);
  EXPECT_EQ(answer("root", copy.with("onlyForTopic", "orders")), ResponseCode::no_permission);
  EXPECT_EQ(answer("root", copy.with("onlyForTopic", "salaries")), ResponseCode::success);

  const Frame half = store("salaries", "TRAN_MSG\1true\2PGROUP\1orders\2");
  const Request commit{RequestCode::end_transaction,
                       {{"producerGroup", "orders"},
                        {"tranStateTableOffset", half.fields.at("queueOffset")},
                        {"commitLogOffset", position_in(half)},
                        {"commitOrRollback", "8"}}};
  EXPECT_NE(answer("root", commit.with("onlyForTopic", "orders")), ResponseCode::success);
  EXPECT_EQ(answer("root", commit.with("onlyForTopic", "salaries")), ResponseCode::success);
}

TEST_F(Access, NoPatternReachesTheUndecidedMessagesOfAllTopics) {
  EXPECT_EQ(answer("clerk", requests::pull("billing", "TRANS_CHECK_MAX_TIME_TOPIC", 0, 0)),
            ResponseCode::no_permission);
}

TEST_F(Access, AProducerCannotChooseWhereItsDeadLetterIsRedriven) {
  const Frame sent = store("orders", "RETRY_TOPIC\1salaries\2");
  as("root").call_ok(send_back("billing", std::stoull(position_in(sent)), -1));
  const Frame dead = as("root").pull("billing", "%DLQ%billing", 0, 0);
  EXPECT_EQ(find_property(dead.messages().at(0).properties, "RETRY_TOPIC"), "orders");
}

TEST_F(Access, ARefusalOnAGroupsOwnTopicNamesTheRightThatWouldOpenIt) {
  EXPECT_THAT(as("clerk").call(requests::pull("billing", "%DLQ%payroll", 0, 0)).remark,
              HasSubstr(R"("payroll". Add it to groups)"));
}

TEST_F(Access, AStrangerCannotRegisterABroker) {
  EXPECT_EQ(as("", "nameserver").call({RequestCode::register_broker}).response_code(),
            ResponseCode::no_permission);
}

TEST_F(Access, AProducerIsAskedOnlyAboutTheHalfMessagesOfItsTopics) {
  RemotingClient clerk = as("clerk");
  clerk.call_ok(
      {RequestCode::heartbeat, {}, R"({"clientID":"c","producerDataSet":[{"groupName":"shop"}]})"});
  store("salaries", "TRAN_MSG\1true\2PGROUP\1shop\2");
  store("orders", "TRAN_MSG\1true\2PGROUP\1shop\2");
  as("root").call_ok({RequestCode::keel_advance_clock, {{"millis", "60000"}}});
  EXPECT_EQ(clerk.await_request(RequestCode::check_transaction).fields.at("topic"), "orders");
}

TEST_F(Access, ARelayedRequestDoesNotCarryTheOperatorsSignature) {
  RemotingClient member = as("clerk");
  member.call_ok(heartbeat("one", "billing"));
  RemotingClient root = as("root");
  root.start(
      {RequestCode::consumer_running_info, {{"consumerGroup", "billing"}, {"clientId", "one"}}});
  EXPECT_FALSE(
      member.await_request(RequestCode::consumer_running_info).fields.contains("Signature"));
}

TEST_F(Access, EveryPathOfHttpNeedsTheRightCredentials) {
  as("root").call_ok(requests::commit("billing", "orders", 0, 0));
  const std::string id = store("orders").fields.at("msgId");
  as("root").call_ok(requests::commit("billing", "orders", 0, 1));
  const Arguments change = posting(R"({"group": "billing", "to": "last"})");
  const std::map<std::string, Arguments> paths{
      {"/metrics", {}},
      {"/api/replicas", {}},
      {"/api/plugins", {}},
      {"/api/doctor", {}},
      {"/api/topics", {}},
      {"/api/topics?topic=orders", {}},
      {"/api/groups", {}},
      {"/api/groups?group=billing", {}},
      {"/api/messages?topic=orders", {}},
      {"/api/messages?id=" + id, {}},
      {"/api/explain?id=" + id, {}},
      {"/api/dead-letters", {}},
      {"/api/dead-letters?group=billing", {}},
      {"/api/reset", change},
      {"/api/redrive", posting(R"({"group": "billing"})")}};
  for (const auto& [path, options] : paths) {
    // These lists leave out what a user may not see.
    const bool is_list =
        path == "/api/topics" || path == "/api/groups" || path == "/api/dead-letters";
    for (const auto& [login, status] : {std::pair{"", 401},
                                        {"root:guess", 401},
                                        {"far:far-secret", 401},
                                        {"outsider:outsider-secret", is_list ? 200 : 403},
                                        {"root:root-secret", 200}}) {
      Arguments all = options;
      if (*login != 0) all.insert(all.end(), {"--user", login});
      EXPECT_EQ(fetch(console + path, all).status, status) << path << " as " << login;
    }
  }
  EXPECT_EQ(
      fetch(console + "/api/messages?topic=other&id=" + id, {"--user", "outsider:outsider-secret"})
          .status,
      404);
  EXPECT_EQ(fetch(console + "/").status, 401);
  EXPECT_EQ(fetch(console + "/healthz").status, 200);
  EXPECT_EQ(fetch(console + "/readyz").status, 200);
}

TEST_F(Access, TheCommandsSignWithTheUserInTheEnvironment) {
  const TempDir folder;
  const Arguments send{"send", "orders", "-n", broker.address("nameserver")};
  EXPECT_THAT(run_keel(send, folder.path(), {}, "paid\n").errors, HasSubstr("needs credentials"));
  const Arguments clerk{"KEEL_USER=clerk", "KEEL_SECRET=clerk-secret",
                        "NAMESRV_ADDR=" + broker.address("nameserver")};
  EXPECT_EQ(run_keel(send, folder.path(), clerk, "paid\n").exit_code, 0);
  EXPECT_EQ(run_keel({"consume", "orders", "--count", "1"}, folder.path(), clerk).output, "paid\n");
  EXPECT_EQ(
      run_keel({"consume", "orders", "--group", "billing", "--count", "1"}, folder.path(), clerk)
          .output,
      "paid\n");
  for (const Arguments& own : {Arguments{"group", "describe", "billing"},
                               {"dlq", "list", "billing"},
                               {"topic", "describe", "orders"}}) {
    const Finished finished = run_keel(own, folder.path(), clerk);
    EXPECT_EQ(finished.exit_code, 0) << finished.errors;
  }
  EXPECT_THAT(run_keel({"group", "describe", "other"}, folder.path(), clerk).errors,
              HasSubstr(R"(may not use group "other")"));
}

}  // namespace
}  // namespace keel::test
