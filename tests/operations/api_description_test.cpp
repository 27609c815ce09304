// /api/openapi.json says what the HTTP API does, and no more.

#include <regex>

#include "operations/api_fixture.hpp"

namespace keel::test {
namespace {

using OpenApi = PopulatedApi;

TEST_F(OpenApi, TheDescriptionTheRoutesAndTheManualNameTheSameOperations) {
  std::set<std::string> described;
  for (const std::string& path : paths()) {
    described.insert(route_of(path));
    const ApiAnswer by_other_method = description.is_get(path) ? post(path, {}) : get(path);
    EXPECT_EQ(by_other_method.status, 405) << path;
  }
  auto served = get("/api/allowed").body().get<std::set<std::string>>();
  EXPECT_EQ(served.erase("POST /api/redrive (to_topic)"), 1);
  EXPECT_EQ(served, described);

  const std::string manual = read_file(KEEL_SOURCE_DIRECTORY "/docs/http-api.md");
  const std::regex route{"`((GET|POST) /api/[-a-z./]+)`"};
  const std::set<std::string> documented{
      std::sregex_token_iterator{manual.begin(), manual.end(), route, 1}, {}};
  EXPECT_EQ(documented, described);
}

TEST_F(OpenApi, EachOperationTakesItsDescribedParametersAndNoOthers) {
  for (const std::string& path : paths()) {
    // The unknown argument is judged last, so its refusal shows that the others were accepted.
    std::set<std::string> described;
    std::set<std::string> taken;
    for (const auto& [name, schema] : description.parameters(path)) {
      described.insert(name);
      json arguments{{name, example_of(schema)}, {"zzz", 1}};
      std::string refusal = call(path, arguments).body()["error"];
      if (refusal.find("zzz") == std::string::npos) {
        arguments[path == "/api/topics" ? "topic" : "group"] = "none";  // Its second form.
        refusal = call(path, arguments).body()["error"];
      }
      ASSERT_THAT(refusal, HasSubstr(R"("zzz". It takes: )")) << name;
      std::string_view names = std::string_view{refusal}.substr(refusal.rfind(": ") + 2);
      for (names.remove_suffix(1); !names.empty();) taken.emplace(take_until(names, ' '));
    }
    EXPECT_EQ(taken, described) << path;
    if (described.empty()) {
      EXPECT_THAT(call(path, {{"zzz", 1}}).text, HasSubstr("takes: none"));
    }
  }
}

TEST_F(OpenApi, WhatTheDescriptionRulesOutIsRefusedByName) {
  for (const std::string& path : paths()) {
    for (const auto& [name, schema] : description.parameters(path)) {
      json arguments = required_arguments(path);
      if (schema["is_required"] == true) {
        arguments.erase(name);
      } else if (schema.contains("maximum")) {
        arguments[name] = schema["maximum"].get<std::int64_t>() + 1;
      } else if (schema["type"] != "string" || schema.size() > 2 + schema.count("description")) {
        arguments[name] = "neither";
      } else {
        continue;
      }
      const ApiAnswer refused = call(path, arguments);
      EXPECT_EQ(refused.status, 400) << path << ' ' << name;
      EXPECT_THAT(refused.body().value("error", ""), HasSubstr('"' + name + '"')) << path;
    }
  }
}

TEST_F(OpenApi, NoTextMakesAnOperationFail) {
  for (const std::string& path : paths()) {
    for (const auto& [name, schema] : description.parameters(path)) {
      if (schema["type"] != "string" || schema.contains("enum") || schema.contains("pattern"))
        continue;
      json arguments = required_arguments(path);
      if (arguments.contains("topic") || path == "/api/messages") arguments["topic"] = "orders";
      if (arguments.contains("group")) arguments["group"] = "billing";
      if (path == "/api/doctor") arguments["quick"] = true;
      arguments[name] = std::string(300, '<') + (description.is_get(path) ? "%00%FF" : "\1 \"");
      const ApiAnswer answer = call(path, arguments);
      EXPECT_LT(answer.status, 500) << path << ' ' << name << ": " << answer.text;
    }
  }
}

/// A request that succeeds, for every operation that a lone broker without an archive can do.
const json successful_requests = json::parse(R"([
    ["/api/me", {}], ["/api/allowed", {}], ["/api/openapi.json", {}],
    ["/api/replicas", {}], ["/api/plugins", {}], ["/api/history", {}],
    ["/api/backlog", {"broker": "broker-a"}],
    ["/api/topics/create", {"topic": "sessions", "message_type": "lite", "retention": "1h"}],
    ["/api/send", {"topic": "sessions",
                   "messages": [{"body": "x", "properties": {"__LITE_TOPIC": "ann"}}]}],
    ["/api/send", {"topic": "orders", "messages": [{"body_base64": "/w=="}]}],
    ["/api/send", {"topic": "orders", "messages": [{"body": "x"}], "delay_ms": 60000}],
    ["/api/lite-topics", {"topic": "sessions"}],
    ["/api/topics", {"system": true}], ["/api/topics", {"topic": "orders"}],
    ["/api/topics", {"topic": "orders", "brief": true}],
    ["/api/topics/queues", {"topic": "orders"}], ["/api/topics/groups", {"topic": "orders"}],
    ["/api/groups/set", {"group": "chat", "lite_parent": "sessions", "allocator": "average"}],
    ["/api/groups", {}], ["/api/groups", {"group": "chat"}], ["/api/groups", {"group": "billing"}],
    ["/api/groups", {"group": "billing", "brief": true}],
    ["/api/groups/queues", {"group": "billing"}], ["/api/groups/members", {"group": "billing"}],
    ["/api/groups/subscriptions", {"group": "billing"}],
    ["/api/groups/retention", {"group": "late"}],
    ["/api/messages", {"topic": "orders", "count": 2}], ["/api/messages", {"topic": "orders"}],
    ["/api/messages", {"key": "key"}], ["/api/explain", {"id": "m1"}],
    ["/api/dead-letters", {}], ["/api/dead-letters", {"group": "billing", "count": 1}],
    ["/api/redrive", {"group": "billing", "id": "m1"}],
    ["/api/dead-letters/discard", {"group": "billing", "all": true}],
    ["/api/timers", {"count": 1}], ["/api/transactions", {}],
    ["/api/timers/cancel", {"topic": "orders", "id": "later"}],
    ["/api/transactions/commit", {"topic": "orders", "id": "open"}],
    ["/api/transactions/rollback", {"topic": "orders", "id": "doomed"}],
    ["/api/reset", {"group": "payroll", "to": "first"}],
    ["/api/users/add", {"user": "ann", "secret": "s", "publish": ["orders"]}],
    ["/api/users/set", {"user": "ann", "observe": true}], ["/api/users", {}],
    ["/api/users/delete", {"user": "ann"}],
    ["/api/topics/update", {"topic": "sessions", "queues": 1, "force": true}],
    ["/api/purge", {"topic": "orders"}], ["/api/topics/delete", {"topic": "salaries"}],
    ["/api/groups/delete", {"group": "payroll", "force": true}],
    ["/api/drain", {"broker": "broker-a", "force": true}], ["/api/doctor", {"quick": true}]])");

TEST_F(OpenApi, AnswersHaveOnlyTheDescribedMembersAndHeaders) {
  store("orders", "doomed", {{"TRAN_MSG", "true"}, {"PGROUP", "shop"}});
  const auto member =
      must(client::PushConsumer::start({.connection = {.nameservers = broker.address("nameserver"),
                                                       .user = "root",
                                                       .secret = "root-secret"},
                                        .group = "billing",
                                        .subscriptions = {{"salaries", {}}}},
                                       [](auto /*messages*/) { return client::Outcome::done; }));
  ASSERT_TRUE(becomes(
      [&] { return get("/api/groups?group=billing&brief=true").body()["member_count"]; }, json(1)));

  // This group loses a message to retention, so that it has a row there.
  post("/api/topics/create", {{"topic", "fleeting"}, {"retention", "1s"}});
  post("/api/groups/set", {{"group", "late"}});
  post("/api/reset", {{"group", "late"}, {"topic", "fleeting"}, {"to", "first"}});
  root.send("fleeting", 0, "unread");
  ASSERT_TRUE(becomes([&] { return get("/api/groups/retention?group=late").body(); },
                      ::testing::ElementsAre(::testing::ResultOf(
                          [](const json& row) { return row.value("expired_unread", 0); }, 1))));

  // The tests of archives and of clusters check the answers of the first four.
  std::set<std::string> seen{"/api/archive", "/api/archive/adopt", "/api/forget", "/api/transfer",
                             "/api/messages/body"};
  for (const json& request : successful_requests) {
    const std::string path = request[0];
    const ApiAnswer answer = call(path, request[1]);
    ASSERT_EQ(answer.status, 200) << request << answer.text;
    EXPECT_FALSE(answer.body().empty()) << request;
    EXPECT_EQ(description.mistakes_in(path, answer.text), "");
    const json headers =
        description.operation(path)["responses"]["200"].value("headers", json::object());
    for (const char* name : {"Total-Count", "Next-Page", "Skipped-Count", "Incomplete"})
      EXPECT_LE(answer.headers.count(name), headers.count(name)) << path << ' ' << name;
    seen.insert(path);
  }
  EXPECT_THAT(paths(), ::testing::ElementsAreArray(seen));
}

}  // namespace
}  // namespace keel::test
