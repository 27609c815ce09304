// TLS on the Remoting connections between nodes, and turning it on in a running cluster.

#include <atomic>
#include <iterator>
#include <set>
#include <sstream>
#include <thread>

#include "tls/fixture.hpp"

namespace keel::test {
namespace {

constexpr const char* lone_name_server =
    "[transport.remoting]\nnameserver_listen = '127.0.0.1:0'\n";

struct BetweenNodes : testing::Test {
  static std::string broker_of(const BrokerProcess& name_server, std::string_view more = {}) {
    return fmt::format(R"(
        [storage.memory]
        [replication.standalone]
        [filter.tag]
        [topics.orders]
        queues = 1
        [broker]
        nameservers = ["{}"]
        {}
        [transport.remoting]
        listen = "127.0.0.1:0"
        )",
                       name_server.address("nameserver"), more);
  }

  Authority authority;
  Identity own = authority.issue();
  std::string tls = authority.table(own);
};

// Each node refuses other nodes' plain text, so whatever works here has used TLS.
TEST_F(BetweenNodes, RegistrationLookUpsForwardingAndTheApiUseTls) {
  const BrokerProcess name_server{std::string{"broker.secret = 'shared'\n"} + lone_name_server +
                                  tls};
  // Other nodes do not trust the certificate that this broker shows to its clients.
  Authority public_authority{"public CA"};
  const Identity for_clients = public_authority.issue();
  const BrokerProcess broker{broker_of(name_server, "secret = 'shared'") +
                             fmt::format("certificate = '{}'\nprivate_key = '{}'",
                                         for_clients.certificate, for_clients.key) +
                             tls};
  const BrokerProcess proxy{access_point_toml(name_server.address("nameserver")) + tls};

  const Shell through_proxy{proxy.address("proxy")};
  EXPECT_TRUE(becomes([&] { return through_proxy.run({"send", "orders"}, "a").exit_code; }, 0));
  EXPECT_EQ(Shell{name_server.address("nameserver")}.keel({"consume", "orders", "--until-end"}),
            "a\n");
  EXPECT_THAT(grpc_route(proxy, {"--cacert", authority.file()}), HasSubstr("broker-a"));
  EXPECT_THAT(fetch("http://" + proxy.address("http") + "/api/topics").text, HasSubstr("orders"));
  EXPECT_THAT(name_server.log() + broker.log() + proxy.log(), Not(HasSubstr("plain text")));

  const Shell direct{name_server.address("nameserver")};
  EXPECT_TRUE(direct.exits(1, {"send", "orders", "--tls", authority.file()}, "Trust the", "a"))
      << "clients are shown the other certificate";
}

// The command makes the request with which nodes copy users, but it is a client.
TEST_F(BetweenNodes, UserListWorksInPlainTextThoughNodesMustUseTls) {
  const BrokerProcess node{
      node_toml("secret = 'shared'", "[users.root]\nsecret = 'root-secret'\nadmin = true") +
      authority.table(own, "require")};
  const auto user = [&](Arguments arguments) {
    arguments.insert(arguments.begin(), "user");
    const Finished finished = run_keel(arguments, "/",
                                       {"NAMESRV_ADDR=" + node.address("nameserver"),
                                        "KEEL_USER=root", "KEEL_SECRET=root-secret"});
    EXPECT_EQ(finished.exit_code, 0) << finished.errors;
    return finished.output;
  };
  user({"add", "shop", "--secret-env", "KEEL_SECRET"});
  EXPECT_THAT(user({"list"}), HasSubstr("shop"));
  EXPECT_THAT(user({"list", "--tls", authority.file()}), HasSubstr("shop"));
}

TEST_F(BetweenNodes, PlainTextFromANodeIsRefusedWithTheFix) {
  const BrokerProcess name_server{lone_name_server + tls};
  const BrokerProcess plain{broker_of(name_server)};
  EXPECT_TRUE(logs(plain, "refuses plain text from other nodes. Give the dialling node a [tls]"));

  const BrokerProcess lenient{lone_name_server + authority.table(own, "accept")};
  const BrokerProcess strict{broker_of(lenient, "secret = 'shared'") + tls};
  const BrokerProcess proxy{access_point_toml(lenient.address("nameserver"))};
  EXPECT_TRUE(
      becomes([&] { return Shell{proxy.address("proxy")}.run({"send", "orders"}, "a").errors; },
              HasSubstr("refuses plain text")));
  EXPECT_THAT(fetch("http://" + proxy.address("http") + "/api/topics").text,
              HasSubstr("refuses plain text"));
}

TEST_F(BetweenNodes, ABrokerVerifiesItsNameServer) {
  Authority stranger{"another CA"};
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "Give every node a [tls] table"},
      {stranger.table(stranger.issue()), "Add the authority that signed its certificate to ca"},
      {authority.table(authority.issue({.names = "DNS:elsewhere.test"})), "subjectAltName"}};
  for (const auto& [table, complaint] : cases) {
    const BrokerProcess name_server{lone_name_server + table};
    const BrokerProcess broker{broker_of(name_server) + tls};
    EXPECT_TRUE(logs(broker, complaint));
    EXPECT_TRUE(Shell{name_server.address("nameserver")}.exits(1, {"topic", "list"}, ""));
  }
}

TEST_F(BetweenNodes, HttpServesBothUnlessItRequiresTls) {
  for (const bool requires_tls : {false, true}) {
    const BrokerProcess node{
        fmt::format("[transport.http]\nlisten = '127.0.0.1:0'\nrequire_tls = {}", requires_tls) +
        tls};
    const std::string place = node.address("http") + "/healthz";
    EXPECT_EQ(fetch("https://" + place, {"--cacert", authority.file()}).status, 200);
    EXPECT_EQ(fetch("http://" + place).status, requires_tls ? 0 : 200);
  }
  const BrokerProcess self_signed{"[transport.http]\nlisten = '127.0.0.1:0'\nrequire_tls = true"};
  EXPECT_EQ(fetch("https://" + self_signed.address("http") + "/healthz", {"--insecure"}).status,
            200);
  EXPECT_EQ(fetch("http://" + self_signed.address("http") + "/healthz").status, 0);
}

/// Two name servers and three replicas, each of which keeps its addresses when it restarts.
class RollingCluster {
 public:
  static constexpr int size = 5;

  const std::string name_servers = own_address(29870) + ";" + own_address(29871);

  void start(int number, const std::string& tls) {
    std::optional<BrokerProcess>& node = nodes_.at(number);
    if (node) {
      EXPECT_EQ(node->terminate(), 0);
    }
    node.emplace(toml_of(number) + tls);
  }

  /// Every name server lists three replicas, and each of those has caught up.
  void await_health() const {
    for (const int port : {29870, 29871}) {
      const Shell shell{own_address(port)};
      ASSERT_TRUE(becomes(
          [&] {
            const Finished status = shell.run({"cluster", "status", "--json"});
            return status.exit_code == 0 ? "healthy" : status.errors;
          },
          "healthy"));
    }
    for (int number = 2; number < size; ++number) {
      const std::string url = "http://" + own_address(25550 + number) + "/readyz";
      ASSERT_TRUE(becomes([&] { return fetch(url).status; }, 200));
    }
  }

 private:
  std::string toml_of(int number) const {
    if (number < 2) {
      return fmt::format("broker.secret = 'shared'\ntransport.remoting.nameserver_listen = '{}'",
                         own_address(29870 + number));
    }
    return fmt::format(R"(
        broker = {{ secret = "shared", nameservers = ["{}", "{}"], drain_time = "1s" }}
        transport.remoting.listen = "{}"
        transport.http.listen = "{}"
        storage.commitlog = {{ path = "{}/{}", flush = "async" }}
        replication.failover = {{ id = {}, listen = "{}", etcd = ["{}"], lease = "10s" }}
        filter.tag = {{}}
        topics.orders.queues = 1)",
                       own_address(29870), own_address(29871), own_address(20900 + number),
                       own_address(25550 + number), folder_.path().c_str(), number, number,
                       own_address(20910 + number), etcd_.url());
  }

  TempDir folder_;
  EtcdProcess etcd_;
  std::array<std::optional<BrokerProcess>, size> nodes_;
};

TEST_F(BetweenNodes, ThreeRollingRestartsTurnItOnWithoutAFailedSend) {
  RollingCluster cluster;
  for (int number = 0; number < RollingCluster::size; ++number) cluster.start(number, "");
  cluster.await_health();

  auto producer = must(client::Producer::create(
      {.connection = {.nameservers = cluster.name_servers, .timeout = std::chrono::seconds{10}}}));
  std::atomic<int> sent = 0;
  std::vector<std::string> failures;
  std::jthread sender{[&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::milliseconds{5})) {
      const auto receipt = producer.send({.topic = "orders", .body = std::to_string(sent.load())});
      receipt ? void(++sent) : failures.push_back(receipt.error().message);
    }
  }};
  for (const char* mode : {"accept", "use", "require"}) {
    for (int number = 0; number < RollingCluster::size && !HasFatalFailure(); ++number) {
      const int before = sent;
      cluster.start(number, authority.table(own, mode));
      cluster.await_health();
      EXPECT_TRUE(becomes([&] { return sent.load(); }, testing::Gt(before)));
    }
  }
  sender = {};

  EXPECT_THAT(failures, testing::IsEmpty());
  const Shell shell{cluster.name_servers};
  std::istringstream lines{
      shell.keel({"consume", "orders", "--until-end", "--tls", authority.file()})};
  const std::set<int> stored{std::istream_iterator<int>{lines}, {}};
  EXPECT_EQ(std::ssize(stored), sent.load());
}

}  // namespace
}  // namespace keel::test
