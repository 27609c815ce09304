// What each kind of user is shown and allowed over HTTP.

#include "operations/api_fixture.hpp"

namespace keel::test {
namespace {

using ::testing::Contains;
using ::testing::EndsWith;
using ::testing::IsEmpty;
using ::testing::IsSupersetOf;

struct ApiRole {
  std::string user;
  /// What it may post with the topic "orders" and the group "billing". Unset for everything.
  std::optional<std::set<std::string>> changes;
};

struct ApiRights : PopulatedApi {
  std::set<std::string> allowed(const std::string& user, const json& names = json::object()) const {
    return call("/api/allowed", names, user).body();
  }

  std::vector<json> listed(const std::string& target, const char* member,
                           const std::string& user) const {
    return column(get(target, user).body(), member);
  }

  /// Nothing if the operation needs a name that is not among `names`.
  std::optional<json> arguments_with(const std::string& path, const json& names) const {
    json arguments = required_arguments(path);
    for (const char* name : {"topic", "group"}) {
      if (!names.contains(name) && arguments.contains(name)) return std::nullopt;
      if (names.contains(name) && description.parameters(path).contains(name))
        arguments[name] = names[name];
    }
    if (path == "/api/doctor") arguments["quick"] = true;
    return arguments;
  }

  void add_user_with_rules(const std::string& user, const json& resources_and_actions) {
    root.call_ok({RequestCode::create_user,
                  {{"username", user}},
                  json{{"password", user + "-secret"}, {"userType", "Normal"}}.dump()});
    json entries = json::array();
    for (const auto& [resource, actions] : resources_and_actions.items())
      entries.push_back({{"resource", resource}, {"actions", actions}, {"decision", "Allow"}});
    const json policy{{"policyType", "Custom"}, {"entries", entries}};
    root.call_ok({RequestCode::create_acl,
                  {{"subject", "User:" + user}},
                  json{{"policies", json::array({policy})}}.dump()});
  }
};

struct ApiRoles : ApiRights, ::testing::WithParamInterface<ApiRole> {};

INSTANTIATE_TEST_SUITE_P(
    , ApiRoles,
    ::testing::Values(ApiRole{"publisher", std::set<std::string>{"/api/send"}},
                      ApiRole{"consumer", std::set<std::string>{}},
                      ApiRole{"observer", std::set<std::string>{}},
                      ApiRole{"manager",
                              std::set<std::string>{
                                  "/api/send", "/api/purge", "/api/topics/create",
                                  "/api/topics/update", "/api/topics/delete", "/api/timers/cancel",
                                  "/api/transactions/commit", "/api/transactions/rollback"}},
                      ApiRole{"root", std::nullopt}),
    [](const auto& role) { return role.param.user; });

TEST_P(ApiRoles, TheAllowedOperationsAreThoseThatAreNotRefused) {
  const auto& [user, changes] = GetParam();
  const json own{{"topic", "orders"}, {"group", "billing"}};
  for (const json& names :
       {json::object(), own, json{{"topic", "salaries"}, {"group", "payroll"}}}) {
    const std::set<std::string> offered = allowed(user, names);
    for (const std::string& path : paths()) {
      const std::optional<json> arguments = arguments_with(path, names);
      if (!arguments) continue;
      const ApiAnswer answer = call(path, *arguments, user);
      // A broker also answers 403 to some changes that nobody may make.
      const bool has_right = answer.status != 403 || answer.text.find(user) == std::string::npos;
      EXPECT_EQ(offered.contains(route_of(path)), has_right) << path << *arguments << answer.text;
      if (names != own || description.is_get(path)) continue;
      EXPECT_EQ(has_right, !changes || changes->contains(path)) << path;
    }
  }
  EXPECT_EQ(allowed(user, own).contains("POST /api/redrive (to_topic)"), !changes);
  EXPECT_EQ(post("/api/redrive", {{"group", "billing"}, {"to_topic", true}}, user).status != 403,
            !changes);
}

TEST_F(ApiRights, WithNoNameItTellsWhatSomeNameWouldAllow) {
  EXPECT_THAT(allowed("publisher"),
              IsSupersetOf({"POST /api/send", "GET /api/topics/queues (some)"}));
  EXPECT_THAT(allowed("publisher"), Not(Contains(HasSubstr("messages"))));
  EXPECT_THAT(allowed("publisher"), Not(Contains(HasSubstr("groups/"))));
  EXPECT_THAT(allowed("consumer"),
              IsSupersetOf({"GET /api/messages (some)", "GET /api/timers (some)",
                            "GET /api/groups/members (some)"}));
  EXPECT_THAT(allowed("consumer"), Not(Contains(HasSubstr("POST"))));
  EXPECT_THAT(allowed("observer"), Not(Contains(HasSubstr("(some)"))));
  EXPECT_THAT(allowed("manager"), Contains("POST /api/topics/create"));
  EXPECT_THAT(allowed("manager"), Not(Contains("POST /api/groups/set")));

  add_user_with_rules("ruled", {{"Group:pay*", json::array({"Create"})}});
  EXPECT_THAT(allowed("ruled"), Contains("POST /api/groups/set"));
  EXPECT_THAT(allowed("ruled"), Not(Contains("POST /api/topics/create")));
}

TEST_F(ApiRights, ALimitedUserSeesOnlyItsRowsAndCausesNoRefusal) {
  EXPECT_THAT(listed("/api/topics", "topic", "publisher"), ElementsAre("orders"));
  EXPECT_THAT(listed("/api/topics?system=true&filter=DLQ", "topic", "consumer"),
              ElementsAre("%DLQ%billing"));
  EXPECT_EQ(get("/api/topics", "consumer").headers["Total-Count"], "1");
  for (const char* target : {"/api/groups", "/api/dead-letters", "/api/topics/groups?topic=orders",
                             "/api/explain?topic=orders&id=m1"}) {
    EXPECT_THAT(listed(target, "group", "observer"), ElementsAre("billing", "payroll")) << target;
    EXPECT_THAT(listed(target, "group", "consumer"), ElementsAre("billing")) << target;
    EXPECT_THAT(listed(target, "group", "publisher"), IsEmpty()) << target;
  }
  EXPECT_THAT(column(get("/api/topics?topic=orders", "consumer").body()["groups"], "group"),
              ElementsAre("billing"));

  EXPECT_EQ(fetch(http + "/").status, 401);
  for (const char* user : {"publisher", "consumer"}) {
    for (const char* target : {"/", "/main.js", "/chart.js", "/api/allowed?topic=salaries"})
      EXPECT_EQ(get(target, user).status, 200) << target;
    EXPECT_EQ(get("/api/me", user).body()["user"], user);
  }
  EXPECT_THAT(audit_lines(broker.log()), Not(Contains(EndsWith("refused"))));
}

TEST_F(ApiRights, RocketMqsRulesHoldAsTheyDoOnTheBroker) {
  add_user_with_rules("ruled", {{"Topic:orders", json::array({"Create"})},
                                {"Group:billing", json::array({"Update"})}});
  const auto status_of = [&](const char* path, const json& arguments) {
    return post(path, arguments, "ruled").status;
  };
  EXPECT_EQ(status_of("/api/topics/update", {{"topic", "orders"}, {"queues", 2}}), 200);
  EXPECT_EQ(
      status_of("/api/topics/update", {{"topic", "orders"}, {"retention", "1s"}, {"force", true}}),
      403);
  EXPECT_EQ(status_of("/api/groups/set", {{"group", "billing"}, {"max_retries", 1}}), 200);
  EXPECT_EQ(status_of("/api/groups/set", {{"group", "billing"}, {"dead_letter_retention", "1s"}}),
            403);
  EXPECT_EQ(status_of("/api/reset", {{"group", "billing"}, {"to", "last"}, {"topic", "orders"}}),
            403);
  EXPECT_EQ(status_of("/api/reset", {{"group", "billing"}, {"to", "last"}}), 403);
  EXPECT_EQ(root.query_offset("billing", "orders", 0), 1);
}

TEST_F(ApiRights, ChangingUsersGainsNothingFromTheNodesRights) {
  add_user_with_rules("clerk", {{"Cluster:*", json::array({"Update", "Get"})}});
  ASSERT_EQ(
      post("/api/users/add", {{"user", "boss"}, {"secret", "boss-secret"}, {"admin", true}}).status,
      200);
  const json shop{{"user", "shop"}, {"secret", "shop-secret"}, {"publish", {"orders"}}};
  EXPECT_EQ(post("/api/users/add", shop, "clerk").status, 200);
  EXPECT_TRUE(can_send(broker.address("remoting"), "shop"));

  for (const ApiAnswer& refused :
       {post("/api/users/set", {{"user", "clerk"}, {"admin", true}}, "clerk"),
        post("/api/users/add", {{"user", "twin"}, {"secret", "hunter2"}, {"admin", true}}, "clerk"),
        post("/api/users/set", {{"user", "boss"}, {"secret", "hunter2"}}, "clerk"),
        post("/api/users/delete", {{"user", "boss"}}, "clerk")}) {
    EXPECT_EQ(refused.status, 403);
    EXPECT_THAT(refused.text, HasSubstr("only a super user"));
  }
  EXPECT_EQ(post("/api/users/set", {{"user", "shop"}, {"admin", true}}, "boss").status, 200);
  EXPECT_THAT(listed("/api/users?sort=-admin", "user", "clerk"),
              ElementsAre("boss", "shop", "clerk"));
  EXPECT_THAT(audit_lines(broker.log()), Contains("clerk,delete user,boss,refused"));
  for (const char* secret : {"hunter2", "shop-secret", "boss-secret"})
    EXPECT_THAT(get("/api/users").text + broker.log(), Not(HasSubstr(secret)));
}

TEST_F(ApiRights, ABrokerJudgesAnotherNodesClientByItsOwnUsers) {
  const BrokerProcess console{fmt::format(R"(
      broker = {{secret = "shared", nameservers = ["{}"]}}
      transport.remoting = {{}}
      transport.http.listen = "127.0.0.1:0"
      users.local = {{secret = "local-secret", admin = true}}
      users.root = {{secret = "root-secret", admin = true}})",
                                          broker.address("nameserver"))};
  const auto status_for = [&](const char* user) {
    const json wanted{{"user", "boss"}, {"secret", "s"}, {"admin", true}};
    return ApiRequest{console.address("http"), user, "/api/users/add", wanted.dump()}
        .answer()
        .status;
  };
  EXPECT_EQ(status_for("local"), 403);
  EXPECT_EQ(status_for("root"), 200);
}

}  // namespace
}  // namespace keel::test
