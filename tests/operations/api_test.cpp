// How the HTTP API lists, downloads and refuses, and what it does while a broker is frozen.

#include <csignal>
#include <list>

#include "operations/api_fixture.hpp"

namespace keel::test {
namespace {

using HttpApi = PopulatedApi;

TEST_F(HttpApi, ATableIsFilteredThenSortedThenPaged) {
  post("/api/topics/create", {{"topic", "Log-b"}, {"queues", 2}, {"retention_size", "1GiB"}});
  post("/api/topics/create", {{"topic", "log-a"}, {"queues", 10}});
  post("/api/topics/create", {{"topic", "log-c"}, {"queues", 2}, {"retention_size", "2GiB"}});
  const auto names = [&](const std::string& query) {
    return column(get("/api/topics?filter=LOG&" + query).body(), "topic");
  };
  EXPECT_THAT(names("topic="), ElementsAre("Log-b", "log-a", "log-c"));
  EXPECT_THAT(names("sort=queue_count"), ElementsAre("Log-b", "log-c", "log-a"));
  EXPECT_THAT(names("sort=-queue_count"), ElementsAre("log-a", "Log-b", "log-c"));
  EXPECT_THAT(names("sort=retention_size"), ElementsAre("Log-b", "log-c", "log-a"));
  EXPECT_THAT(names("sort=-retention_size"), ElementsAre("log-c", "Log-b", "log-a"));
  EXPECT_THAT(names("sort=queue_count&offset=1&count=1"), ElementsAre("log-c"));
  EXPECT_THAT(names("offset=9"), ElementsAre());
  EXPECT_EQ(get("/api/topics?filter=LOG&count=1").headers["Total-Count"], "3");
  EXPECT_THAT(get("/api/topics?sort=size").text, HasSubstr("must be one of topic, queue_count"));
}

TEST_F(HttpApi, CursorsLeadThroughAListToItsEnd) {
  const auto ids = [&](const std::string& target) {
    std::vector<json> all;
    std::string after;
    do {
      ApiAnswer page = get(fmt::format("{}&count=1&after={}", target, after));
      std::ranges::copy(column(page.body(), "id"), std::back_inserter(all));
      after = page.headers["Next-Page"];
    } while (!after.empty());
    return all;
  };
  EXPECT_THAT(ids("/api/messages?topic=orders&order=newest"), ElementsAre("m3", "m2", "m1", "m0"));
  EXPECT_THAT(ids("/api/messages?topic=orders&queue=0&offset=2"), ElementsAre("m2", "m3"));
  EXPECT_THAT(ids("/api/messages?topic=orders&filter=unpaid"), ElementsAre());
  EXPECT_THAT(ids("/api/dead-letters?group=billing"), ElementsAre("m1", "m2", "m3"));
  EXPECT_EQ(get("/api/dead-letters?group=billing&count=1").headers["Total-Count"], "3");

  const std::string follow = "/api/messages?topic=orders&follow=true&count=1&after=";
  const std::string present = get(follow).headers["Next-Page"];
  for (const char* id : {"m4", "m5", "m6"}) store("orders", id);
  ApiAnswer arrived = get(follow + present);
  EXPECT_THAT(column(arrived.body(), "id"), ElementsAre("m6"));
  EXPECT_EQ(arrived.headers["Skipped-Count"], "2");
}

TEST_F(HttpApi, ABodyIsDownloadedWholeAndNeverShownAsAPage) {
  const std::string body = "<script>\xFF" + std::string(100'000, '\0');
  root.send("orders", 0, body);
  ApiAnswer download = get("/api/messages/body?topic=orders&broker=broker-a&queue=0&offset=4");
  EXPECT_TRUE(download.text == body);
  EXPECT_EQ(download.headers["Content-Type"], "application/octet-stream");
  EXPECT_EQ(download.headers["Content-Disposition"], "attachment");
  EXPECT_EQ(get("/api/messages/body?topic=orders&id=m2").text, "m2");
  EXPECT_EQ(get("/api/messages/body?topic=orders&id=s0", "consumer").status, 404);
}

TEST_F(HttpApi, OnlyARefusalThatForceOverridesIsAConflict) {
  for (auto [path, arguments] : std::map<std::string, json>{
           {"/api/topics/update", {{"topic", "salaries"}, {"retention", "1h"}}},
           {"/api/groups/delete", {{"group", "billing"}}},
           {"/api/drain", {{"broker", "broker-a"}}}}) {
    EXPECT_EQ(post(path, arguments).status, 409) << path;
    EXPECT_EQ(post(path, arguments, "consumer").status, 403) << path;
    arguments["force"] = true;
    EXPECT_EQ(post(path, arguments).status, 200) << path;
  }
  EXPECT_EQ(post("/api/groups/set", {{"group", "payroll"}, {"only_new", true}}).status, 400);
}

TEST_F(HttpApi, AnEmptyChoiceOfDeadLettersDoesNotMeanAll) {
  const json none{{"group", "billing"}, {"refs", json::array()}};
  EXPECT_EQ(post("/api/redrive", none).status, 400);
  EXPECT_EQ(post("/api/dead-letters/discard", none).status, 400);
  EXPECT_EQ(post("/api/dead-letters/discard", {{"group", "billing"}}).status, 400);

  const std::vector<json> refs = column(get("/api/dead-letters?group=billing").body(), "ref");
  post("/api/redrive", {{"group", "billing"}, {"refs", json::array({refs.at(0)})}});
  post("/api/dead-letters/discard", {{"group", "billing"}, {"refs", json::array({refs.at(2)})}});
  EXPECT_THAT(column(get("/api/dead-letters?group=billing").body(), "id"), ElementsAre("m2"));
}

TEST_F(HttpApi, ADryRunChangesNothingAndIsNotAudited) {
  const json reset{{"group", "billing"}, {"to", "last"}, {"dry_run", true}};
  EXPECT_THAT(column(post("/api/reset", reset).body(), "skipped"), ElementsAre(3));
  EXPECT_EQ(root.query_offset("billing", "orders", 0), 1);
  EXPECT_THAT(broker.log(), Not(HasSubstr("reset")));
}

TEST_F(HttpApi, EveryFileOfTheConsoleIsServedAsItIs) {
  const std::filesystem::path folder = KEEL_SOURCE_DIRECTORY "/plugins/transport/http/console";
  const FieldMap types{{".html", "text/html"},
                       {".css", "text/css"},
                       {".js", "text/javascript"},
                       {".svg", "image/svg+xml"}};
  for (const auto& file : std::filesystem::recursive_directory_iterator{folder}) {
    ApiAnswer answer = get("/" + file.path().lexically_relative(folder).string());
    const auto type = types.find(file.path().extension());
    ASSERT_EQ(answer.status, type == types.end() ? 404 : 200) << file;
    if (type == types.end()) continue;
    EXPECT_TRUE(answer.text == read_file(file.path())) << file;
    EXPECT_EQ(answer.headers["Content-Type"], type->second + "; charset=utf-8");
  }
  EXPECT_THAT(get("/chart.js").text.substr(0, 100), HasSubstr("Chart.js v"));
  EXPECT_EQ(get("/").headers["Content-Security-Policy"],
            "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'");
}

TEST(HttpApiWithoutUsers, OffersNoChangeOfUsers) {
  const BrokerProcess broker{node_toml()};
  const std::string api = broker.address("http") + "/api/";
  EXPECT_THAT(fetch(api + "allowed").text,
              ::testing::AllOf(HasSubstr("POST /api/purge"), Not(HasSubstr("users"))));
  EXPECT_EQ(json::parse(fetch(api + "me").text)["user"], nullptr);
}

TEST(HttpApiWithAFrozenBroker, RequestsThatWaitForItDelayNoOthers) {
  const BrokerProcess own{node_toml("max_memory = '128MiB'")};
  BrokerProcess frozen{fmt::format(R"(
      broker = {{name = "broker-b", nameservers = ["{}"]}}
      transport.remoting.listen = "127.0.0.1:0"
      [storage.memory]
      [replication.standalone]
      [filter.tag]
      [topics.far])",
                                   own.address("nameserver"))};
  const std::string http = own.address("http");
  const auto status_of = [&](const char* target) {
    return ApiRequest{http, "", target}.answer().status;
  };
  RemotingClient{own.address("remoting")}.send("orders", 0, "paid");
  ASSERT_TRUE(becomes([&] { return status_of("/api/messages?topic=far"); }, 200));
  ::kill(frozen.pid(), SIGSTOP);

  std::list<ApiRequest> small;
  while (small.size() < 12) small.emplace_back(http, "", "/api/messages?topic=far&count=1");
  // These take all of the memory that large answers may have.
  std::list<ApiRequest> large;
  while (large.size() < 12) large.emplace_back(http, "", "/api/topics");
  for (const char* target : {"/api/me", "/healthz", "/metrics", "/", "/api/topics?topic=orders",
                             "/api/messages?topic=orders&body_bytes=1000"})
    EXPECT_EQ(status_of(target), 200) << target;
  for (const ApiRequest& request : small) EXPECT_FALSE(request.is_answered());

  frozen.kill();
  const ApiAnswer failed = small.front().answer();
  EXPECT_EQ(failed.status, 503);
  EXPECT_THAT(failed.text, HasSubstr(frozen.address("remoting")));
}

}  // namespace
}  // namespace keel::test
