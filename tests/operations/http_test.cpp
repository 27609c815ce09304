#include <libdeflate.h>

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

struct Http : ::testing::Test {
  BrokerProcess broker{node_toml()};
  RemotingClient client{broker.address("remoting")};
  const std::string site = "http://" + broker.address("http");
};

TEST_F(Http, MetricsCountWhatWasSentReadAndLeft) {
  for (const char* body : {"one", "two", "three"}) client.send("orders", 0, body);
  client.call_ok(
      requests::pull("billing", "orders", 0, 0).with("maxMsgNums", "2").with("subscription", "*"));
  client.commit("billing", "orders", 0, 1);
  client.call(requests::pull("billing", "missing", 0, 0));

  const std::string metrics = fetch(site + "/metrics").text;
  for (
      const char* sample :
      {R"(rocketmq_messages_in_total\{topic="orders"[^}]*message_type="normal"[^}]*node_id="broker-a"\} 3)",
       R"(rocketmq_throughput_in_total\{topic="orders"[^}]*\} 11)",
       R"(rocketmq_messages_out_total\{[^}]*consumer_group="billing"[^}]*\} 2)",
       R"(rocketmq_consumer_lag_messages\{[^}]*consumer_group="billing"[^}]*\} 2)",
       R"(rocketmq_consumer_inflight_messages\{[^}]*\} 1)",
       R"(rocketmq_consumer_lag_latency_milliseconds\{[^}]*\} [0-9]+)",
       R"(rocketmq_storage_size_bytes\{storage_type="local"[^}]*\} [1-9][0-9]*)",
       R"(rocketmq_broker_permission\{[^}]*\} 6)", R"(rocketmq_consumer_ready_messages\{[^}]*\} 1)",
       R"(keel_plugin_calls_total\{plugin="transport.remoting"[^}]*\} 6)",
       R"(keel_plugin_errors_total\{plugin="transport.remoting"[^}]*\} 1)",
       R"(keel_plugin_seconds_total\{plugin="storage.memory"[^}]*\} [0-9.e-]*[1-9][0-9]*)"}) {
    EXPECT_THAT(metrics, ::testing::ContainsRegex("\n" + std::string{sample} + "\n"));
  }
}

TEST(Metrics, OnlyAMasterReportsLag) {
  const auto replica = [](const std::string& role) {
    return fmt::format(R"(
        transport.remoting.listen = "127.0.0.1:0"
        transport.http.listen = "127.0.0.1:0"
        [storage.memory]
        [topics.orders]
        [replication.master_slave]
        {})",
                       role);
  };
  const BrokerProcess master{replica("mode = 'async'\nlisten = '127.0.0.1:0'")};
  const BrokerProcess slave{
      replica(fmt::format("id = 1\nmaster = '{}'", master.address("replication")))};
  RemotingClient{master.address("remoting")}.commit("billing", "orders", 0, 0);
  const auto metrics_of = [](const BrokerProcess& node) {
    return fetch("http://" + node.address("http") + "/metrics").text;
  };

  ASSERT_TRUE(becomes([&] { return metrics_of(slave); },
                      ::testing::ContainsRegex("group_number[^\n]* 1\n")));
  EXPECT_THAT(metrics_of(master), HasSubstr("rocketmq_consumer_lag_messages"));
  EXPECT_THAT(metrics_of(slave), Not(HasSubstr("billing")));
}

// Prometheus sees no increase in a series whose first sample is 1.
TEST_F(Http, CountersOfFailuresStartAtZero) {
  const std::string metrics = fetch(site + "/metrics").text;
  for (const std::string name : {"dead_letters", "undecided_transactions", "plugin_filter_failures",
                                 "plugin_allocator_failures", "plugin_errors"}) {
    EXPECT_THAT(metrics, ::testing::ContainsRegex("\nkeel_" + name + "_total[^\n]* 0\n"));
  }
}

TEST_F(Http, AnotherSiteCanChangeNothing) {
  client.send("orders", 0, "paid");
  client.commit("billing", "orders", 0, 1);
  const std::string rewind = R"({"group": "billing", "to": "first"})";
  EXPECT_EQ(fetch(site + "/api/reset?group=billing&to=first").status, 405);
  EXPECT_EQ(
      fetch(site + "/api/reset", {"--header", "Content-Type: text/plain", "--data", rewind}).status,
      403);
  EXPECT_EQ(
      fetch(site + "/api/reset", posting(rewind, {"--header", "Origin: http://elsewhere.test"}))
          .status,
      403);
  const Arguments rebound{"--header", "Host: elsewhere.test", "--header",
                          "Origin: http://elsewhere.test"};
  EXPECT_EQ(fetch(site + "/api/reset", posting(rewind, rebound)).status, 403);
  EXPECT_EQ(client.query_offset("billing", "orders", 0), 1);

  EXPECT_EQ(fetch(site + "/api/reset", posting(rewind, {"--header", "Origin: " + site})).status,
            200);
  EXPECT_EQ(client.query_offset("billing", "orders", 0), 0);
}

TEST_F(Http, BadRequestsAreRefusedWithTheirCause) {
  EXPECT_THAT(fetch(site + "/api/topics?topic=no%20such").text, HasSubstr("no such"));
  EXPECT_THAT(fetch(site + "/api/topics?tpoic=%zz%").text, HasSubstr("tpoic"));
  EXPECT_EQ(fetch(site + "/api/reset", posting(std::string(60'000, '['))).status, 400);
  EXPECT_THAT(fetch(site + "/api/reset", posting(std::string(70'000, ' '))).text,
              HasSubstr("64 KiB"));
  EXPECT_THAT(
      fetch(site + "/api/reset", posting("{}", {"--header", "Transfer-Encoding: chunked"})).text,
      HasSubstr("Content-Length"));
  EXPECT_EQ(fetch(site + "/../etc/passwd", {"--path-as-is"}).status, 404);
  EXPECT_EQ(broker.terminate(), 0);
}

TEST_F(Http, ATimeInSecondsIsRefused) {
  EXPECT_THAT(fetch(site + "/api/reset", posting(R"({"group": "g", "to": 1800000000})")).text,
              HasSubstr("milliseconds"));
}

TEST_F(Http, AnArgumentThatAnOperationWouldIgnoreIsRefused) {
  const Page page = fetch(site + "/api/redrive", posting(R"({"group": "g", "topic": "orders"})"));
  EXPECT_EQ(page.status, 400);
  EXPECT_THAT(page.text, HasSubstr("It takes: group id to_topic"));
  for (const char* query : {"key=k&from=last", "id=i&from=last", "id=i&key=k"}) {
    EXPECT_THAT(fetch(site + "/api/messages?topic=orders&" + query).text, HasSubstr("only one of"));
  }
}

TEST_F(Http, TurningConnectionsAwayIsLogged) {
  std::vector<RemotingClient> idle;
  while (idle.size() < 64) idle.emplace_back(broker.address("http"));
  EXPECT_EQ(fetch(site + "/healthz").status, 0);
  ASSERT_EQ(broker.terminate(), 0);
  EXPECT_THAT(broker.log(), HasSubstr("refusing new connections: it takes 128"));
}

TEST(HttpMemory, CompressedMessagesAreNotAllInflatedAtOnce) {
  // What a sanitizer's quarantine holds would count as the broker's memory.
  const BrokerProcess broker{node_toml(),
                             {"ASAN_OPTIONS=intercept_tls_get_addr=0 quarantine_size_mb=1"}};
  RemotingClient client{broker.address("remoting")};
  const std::string site = "http://" + broker.address("http");
  const std::string plain(60 << 20, 'x');
  std::string packed(1 << 20, '\0');
  libdeflate_compressor* const compressor = libdeflate_alloc_compressor(6);
  packed.resize(libdeflate_zlib_compress(compressor, plain.data(), plain.size(), packed.data(),
                                         packed.size()));
  libdeflate_free_compressor(compressor);
  constexpr int count = 16;
  for (int i = 0; i < count; ++i) {
    const Frame sent =
        client.call_ok(requests::send("orders", 0, packed, "KEYS\1big\2").with("f", "1"));
    client.call_ok(
        send_back("billing", std::stoull(sent.fields.at("msgId").substr(16), nullptr, 16), -1));
  }
  for (const char* query :
       {"messages?topic=orders&key=big", "messages?topic=orders", "dead-letters?group=billing"}) {
    const json rows = json::parse(fetch(site + "/api/" + query).text);
    ASSERT_EQ(rows.size(), count) << query;
    EXPECT_EQ(rows.back()["body_bytes"], plain.size());
    EXPECT_EQ(rows.back()["body"], plain.substr(0, 64 << 10));
    // All of them take 960 MiB.
    const std::string status = read_file(fmt::format("/proc/{}/status", broker.pid()));
    EXPECT_LT(std::stoll(status.substr(status.find("VmHWM:") + 6)), 850 << 10) << query;
  }
}

TEST(Console, WorksWhenTheAdvertisedAddressCannotBeReachedFromTheNode) {
  // Nothing listens on this port.
  BrokerProcess broker{node_toml("advertise = '127.0.0.1:1'")};
  RemotingClient client{broker.address("remoting")};
  const std::string api = broker.address("http") + "/api/";
  const Frame sent = client.call_ok(requests::send("orders", 0, "paid"));
  client.call_ok(
      send_back("billing", std::stoull(sent.fields.at("msgId").substr(16), nullptr, 16), -1));

  EXPECT_THAT(fetch(api + "topics").text, HasSubstr("orders"));
  EXPECT_THAT(fetch(api + "messages?topic=orders").text, HasSubstr("paid"));
  EXPECT_EQ(fetch(api + "redrive", posting(R"({"group": "billing", "to_topic": true})")).status,
            200);
  EXPECT_THAT(client.pull("billing", "orders", 0, 0).bodies(), ElementsAre("paid", "paid"));
  EXPECT_EQ(broker.terminate(), 0);
}

TEST(Lag, LeavesOutWhatHasExpired) {
  std::string toml = node_toml();
  toml.insert(toml.find("[replication"), "retention_size = \"1MiB\"\n");
  BrokerProcess broker{toml};
  RemotingClient client{broker.address("remoting")};
  client.commit("billing", "orders", 0, 0);
  constexpr int sent = 20;
  for (int i = 0; i < sent; ++i) client.send("orders", 0, std::string(500'000, 'x'));
  EXPECT_TRUE(becomes(
      [&] {
        return json::parse(fetch(broker.address("http") + "/api/groups").text)[0].value("lag",
                                                                                        sent);
      },
      ::testing::Lt(sent)));
}

}  // namespace
}  // namespace keel::test
