// The audit log.

#include "operations/users_fixture.hpp"

namespace keel::test {
namespace {

using ::testing::Contains;
using ::testing::IsSupersetOf;
using ::testing::StartsWith;

std::string audited_toml(const std::string& more = {}) {
  return node_toml("secret = 'cluster-secret'",
                   fmt::format("{}[users.shop]\nsecret = 'shop-secret'\npublish = ['orders']\n"
                               "[log]\nformat = 'json'\n{}",
                               root_table, more));
}

struct Audit : ::testing::Test {
  std::vector<std::string> lines() const { return audit_lines(broker.log()); }

  ReloadableBroker broker{audited_toml()};
  const std::string address = broker.address("remoting");
  RemotingClient root = logged_in(address, "root");
};

TEST_F(Audit, NamesEachChangeAndNoRoutineWork) {
  root.call_ok(requests::create_topic("notes", 2));
  root.send("orders", 0, "paid");
  root.call_ok(heartbeat("id", "billing"));
  root.commit("billing", "orders", 0, 1);
  root.call_ok({RequestCode::delete_group, {{"groupName", "billing"}}});
  root.call_ok({RequestCode::delete_topic, {{"topic", "notes"}}});
  root.call_ok({RequestCode::create_user, {{"username", "ann"}}, R"({"password":"hunter2"})"});
  EXPECT_THAT(lines(), ElementsAre(StartsWith("root,set topic,notes: read_queues=2 "),
                                   "root,delete group,billing,done", "root,delete topic,notes,done",
                                   "root,create user,ann: secret,done"));
  EXPECT_THAT(broker.log(), HasSubstr(R"("user":"root","address":"127.0.0.1")"));
  EXPECT_THAT(broker.log(), Not(HasSubstr("hunter2")));
}

TEST_F(Audit, NamesEachRefusalOnceAndNoSecret) {
  can_send(address, "shop", "hunter2");
  can_send(address, "hunter3", "shop");
  can_send(address, "shop", "", "notes");
  logged_in(address, "shop").call({RequestCode::delete_topic, {{"topic", "orders"}}});
  RemotingClient{address}.call(requests::send("orders", 0, "text"));
  RemotingClient{broker.address("nameserver")}.call_ok({RequestCode::cluster_info});
  logged_in(broker.address("nameserver"), "elsewhere").call_ok({RequestCode::cluster_info});
  EXPECT_THAT(lines(), ElementsAre("shop,log in,,refused", ",log in,,refused",
                                   "shop,publish,topic notes,refused",
                                   "shop,delete topic,orders,refused", ",log in,,refused"));
  EXPECT_THAT(broker.log(), Not(HasSubstr("hunter")));
}

TEST_F(Audit, NamesTheClientOfAConsoleAndOfAProxy) {
  const BrokerProcess proxy{fmt::format(R"(
      broker = {{secret = "cluster-secret", nameservers = ["{}"]}}
      transport.remoting.proxy_listen = "127.0.0.1:0"
      transport.http.listen = "127.0.0.1:0"
      {})",
                                        broker.address("nameserver"), root_table)};
  root.send("orders", 0, "paid");
  root.commit("billing", "orders", 0, 1);
  const Page page = fetch("http://" + proxy.address("http") + "/api/reset",
                          posting(R"({"group":"billing","topic":"orders","to":"first"})",
                                  {"--user", "root:root-secret", "--interface", "127.0.0.7"}));
  ASSERT_EQ(page.status, 200) << page.text;
  EXPECT_THAT(broker.log(),
              HasSubstr(R"("user":"root","address":"127.0.0.7","action":"reset group")"));
  logged_in(proxy.address("proxy"), "shop")
      .call(requests::send("notes", 0, "text").with("n", "broker-a"));
  EXPECT_THAT(lines(), Contains("shop,publish,topic notes,refused"));
}

TEST_F(Audit, OnlyANodeCanNameAnotherUser) {
  const Request change{RequestCode::delete_topic, {{"topic", "orders"}}};
  for (const char* name : {"keel-node/10.0.0.1 root", "shop/10.0.0.1 root"}) {
    EXPECT_EQ(logged_in(address, name, "shop-secret").call(change).response_code(),
              ResponseCode::no_permission);
  }
  EXPECT_THAT(lines(), ElementsAre("keel-node,log in,,refused", ",log in,,refused"));
}

TEST_F(Audit, AFloodOfRefusalsIsCountedAndHidesNeitherChangesNorOtherClients) {
  RemotingClient guesser = logged_in(address, "shop", "guess");
  constexpr int tries = 300;
  for (int i = 0; i < tries; ++i) guesser.call(requests::send("orders", 0, "text"));
  const auto written = std::ssize(lines());
  EXPECT_LE(written, 40);
  can_send(address, "root", "guess");
  root.call_ok({RequestCode::delete_topic, {{"topic", "orders"}}});
  EXPECT_THAT(lines(), IsSupersetOf({"root,log in,,refused", "root,delete topic,orders,done"}));
  EXPECT_THAT(
      fetch("http://" + broker.address("http") + "/metrics", {"--user", "root:root-secret"}).text,
      ::testing::ContainsRegex(fmt::format("lines_left_out[^\n]* {}\n", tries - written)));
}

TEST_F(Audit, AReloadNamesTheUsersThatItChanged) {
  broker.reload(node_toml("secret = 'cluster-secret'",
                          "[log]\nformat = 'json'\n[users.root]\nsecret = 'hunter2'\nadmin = true\n"
                          "[users.ann]\nsecret = 'hunter3'"));
  EXPECT_THAT(lines(),
              IsSupersetOf({"keel-node,change user,root: secret,done",
                            "keel-node,create user,ann,done", "keel-node,delete user,shop,done"}));
  EXPECT_THAT(broker.log(), Not(HasSubstr("hunter")));
}

TEST(AuditFile, IsOpenedAgainAtAReload) {
  const TempDir folder;
  const std::filesystem::path file = folder.path() / "audit.log";
  const std::string toml = audited_toml(fmt::format("audit_file = '{}'", file.c_str()));
  ReloadableBroker broker{toml};
  can_send(broker.address("remoting"), "shop", "guess");
  std::filesystem::rename(file, folder.path() / "old.log");
  broker.reload(toml);
  can_send(broker.address("remoting"), "root", "guess");
  EXPECT_THAT(audit_lines(read_file(folder.path() / "old.log")),
              ElementsAre("shop,log in,,refused"));
  EXPECT_THAT(audit_lines(read_file(file)),
              ElementsAre("keel-node,reload configuration,,done", "root,log in,,refused"));
  EXPECT_THAT(audit_lines(broker.log()), ElementsAre());
}

TEST(AuditText, QuotesAClientsTextAtAnyLevelUnlessItIsOff) {
  const auto log_with = [](const std::string& settings) {
    const BrokerProcess broker{
        node_toml("", "[users.shop]\nsecret = 'shop-secret'\n[log]\nlevel = 'error'\n" + settings)};
    logged_in(broker.address("remoting"), "shop")
        .call({RequestCode::delete_topic, {{"topic", "a\" outcome=\"done\n"}}});
    return broker.log();
  };
  EXPECT_THAT(log_with(""), HasSubstr(R"(subject="a\" outcome=\"done\n" outcome="refused")"));
  EXPECT_EQ(log_with("audit = false"), "");
}

}  // namespace
}  // namespace keel::test
