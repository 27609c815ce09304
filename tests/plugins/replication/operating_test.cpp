// What an operator sees of a failover group, and the planned changes that clients must not notice.
#include <csignal>
#include <thread>

#include "failover_fixture.hpp"
#include "operations/api_description.hpp"

namespace keel::test {
namespace {

struct OperatedGroup : Failover {
  void start(std::string_view broker_settings = {}) {
    start_all(
        "3s",
        fmt::format("[transport.http]\nlisten = '127.0.0.1:0'\n[broker]\nnameservers = ['{}']\n{}",
                    name_server.address("nameserver"), broker_settings));
    full_set_leader();
    ASSERT_TRUE(is_healthy());
  }

  testing::AssertionResult is_healthy() const {
    return becomes([&] { return shell.run({"cluster", "status"}).errors; }, "");
  }

  testing::AssertionResult complains_of(const std::string& text) const {
    return becomes([&] { return shell.run({"cluster", "status"}).errors; }, HasSubstr(text));
  }

  std::size_t leader_id() {
    return std::ranges::find_if(replicas, &ReplicaProcess::is_master) - replicas.begin();
  }

  static Page page(ReplicaProcess& replica, const std::string& path) {
    return fetch("http://" + replica.address("http") + path);
  }

  BrokerProcess name_server{"[transport.remoting]\nnameserver_listen = '127.0.0.1:0'"};
  const Shell shell{name_server.address("nameserver")};
};

/// Sends on one connection, whoever leads, and remembers each refusal.
class SteadySender {
 public:
  explicit SteadySender(const std::string& address)
      : client_(address), thread_([this](const std::stop_token& stop) {
          while (!stop.stop_requested()) {
            const Frame reply = client_.call(requests::send("orders", 0, "steady"));
            reply.response_code() == ResponseCode::success ? void(++sent_)
                                                           : refusals_.push_back(reply.remark);
          }
        }) {}

  /// Waits for some more sends first.
  std::vector<std::string> stop() {
    const std::size_t before = sent_;
    EXPECT_TRUE(eventually([&] { return sent_ > before + 3; }));
    thread_ = {};
    return refusals_;
  }

  std::size_t sent() const { return sent_; }

 private:
  RemotingClient client_;
  std::atomic<std::size_t> sent_ = 0;
  std::vector<std::string> refusals_;
  std::jthread thread_;
};

TEST_F(OperatedGroup, AStoppedReplicaIsMissedUntilItIsForgotten) {
  start();
  const std::size_t gone = (leader_id() + 1) % 3;
  const std::string id = std::to_string(gone);
  const std::string sample = fmt::format("keel_replica_up[{{].*replica=\"{}\"[^}}]*[}}] ", id);
  EXPECT_TRUE(shell.exits(1, {"cluster", "forget", "broker-a"}, "is running"));
  replicas[gone].terminate();

  EXPECT_TRUE(complains_of("replica " + id + " of broker broker-a: missing replica"));
  EXPECT_THAT(shell.run({"doctor", "--watch", "1ms"}).output, HasSubstr("missing replica"));
  replicas[gone].kill();
  ReplicaProcess& leader = deliver("second");
  EXPECT_THAT(page(leader, "/metrics").text, testing::ContainsRegex(sample + "0"));
  const std::string http = leader.address("http");
  const auto described = [&](const std::string& path, const Arguments& options = {}) {
    const Page answer = fetch(http + path, options);
    EXPECT_EQ(ApiDescription::at(http).mistakes_in(path, answer.text), "") << answer.text;
    return answer.text;
  };
  EXPECT_THAT(described("/api/replicas"), HasSubstr("missing replica"));

  described("/api/transfer", posting(R"({"broker": "broker-a"})"));
  EXPECT_TRUE(complains_of("missing replica")) << "a new master remembers it too";
  described("/api/forget", posting(json{{"broker", "broker-a"}, {"replica", gone}}.dump()));
  EXPECT_TRUE(is_healthy());
  EXPECT_TRUE(shell.exits(1, {"cluster", "forget", "broker-a", "--replica", id}, "remembers no"));
}

TEST_F(OperatedGroup, AStoppedEtcdIsNamed) {
  start();
  etcd.reset();
  EXPECT_TRUE(complains_of("etcd unreachable"));
  EXPECT_TRUE(becomes([&] { return page(replicas[0], "/metrics").text; },
                      testing::ContainsRegex("keel_etcd_up[{][^}]*[}] 0")));
  EXPECT_TRUE(shell.exits(1, {"cluster", "transfer", "broker-a"}, "etcd"));
  start_etcd();
  EXPECT_TRUE(is_healthy());
}

TEST_F(OperatedGroup, ARestartedReplicaIsNotReadyUntilItHasCaughtUp) {
  start();
  ReplicaProcess& late = replicas[(leader_id() + 1) % 3];
  late.kill();
  deliver("missed");
  for (ReplicaProcess& replica : replicas) {
    if (&replica != &late) replica.freeze();
  }
  late.start();
  const Page early = page(late, "/readyz");
  EXPECT_EQ(early.status, 503);
  EXPECT_THAT(early.text, HasSubstr("has not caught up"));

  for (ReplicaProcess& replica : replicas) replica.thaw();
  EXPECT_TRUE(eventually([&] { return page(late, "/readyz").status == 200; }));
  EXPECT_TRUE(late.comes_to_hold(acknowledged));
}

TEST_F(OperatedGroup, TransfersFailNoSendAndRepeatNone) {
  start();
  std::deque<SteadySender> senders;
  for (ReplicaProcess& replica : replicas) senders.emplace_back(replica.address("remoting"));
  std::atomic<int> routes_without_master = 0;
  std::jthread watcher{[&](const std::stop_token& stop) {
    for (RemotingClient client{name_server.address("nameserver")}; !stop.stop_requested();) {
      const Frame route = client.call(
          {RequestCode::route, {{"topic", "orders"}, {"acceptStandardJsonOnly", "true"}}});
      if (route.body.find(R"("0":)") == std::string::npos) ++routes_without_master;
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    }
  }};
  for (int round = 0; round < 4; ++round) {
    const std::size_t next = (leader_id() + 1) % 3;
    EXPECT_EQ(
        shell.report({"cluster", "transfer", "broker-a", "--to", std::to_string(next)})["replica"],
        next);
    EXPECT_EQ(leader_id(), next);
    ASSERT_TRUE(is_healthy());
  }
  EXPECT_EQ(routes_without_master, 0);
  for (SteadySender& sender : senders) {
    EXPECT_THAT(sender.stop(), testing::IsEmpty());
    acknowledged.insert(acknowledged.end(), sender.sent(), "steady");
  }
  expect_all_to_hold_what_was_acknowledged();
  EXPECT_TRUE(shell.exits(1, {"cluster", "transfer", "broker-a", "--to", "7"}, "replica 7 is not"));
}

TEST_F(OperatedGroup, AfterSigtermTheLeaderHandsOverAndForwardsUntilASecondSignal) {
  start("drain_time = '10m'");
  ReplicaProcess& old = replicas[leader_id()];
  SteadySender sender{old.address("remoting")};
  ::kill(old.pid(), SIGTERM);

  EXPECT_TRUE(complains_of("unlisted replica"));
  EXPECT_FALSE(old.is_master());
  EXPECT_EQ(page(old, "/readyz").status, 503);
  EXPECT_THAT(sender.stop(), testing::IsEmpty());
  EXPECT_EQ(old.terminate(), 0);
}

}  // namespace
}  // namespace keel::test
