// What every replication plugin promises. Each rule also fails for any call that
// WatchedReplication finds wrong.

#include <gtest/gtest.h>

#include <algorithm>

#include "check/node_suites.hpp"
#include "check/own_ports.hpp"
#include "check/plans.hpp"
#include "check/replica_group.hpp"
#include "check/suite_runner.hpp"

namespace keel::check {
namespace {

struct ReplicationSubject {
  PluginUnderTest* plugin;
  std::vector<std::string> second_settings;
  Patience patience;
};

class ReplicationConformance : public testing::TestWithParam<ReplicationSubject> {
 protected:
  using Replica = ReplicaGroup::Replica;

  void TearDown() override {
    group.stop();
    if (const std::string breach = group.first_breach(); !breach.empty()) FAIL() << breach;
  }

  bool is_alone() { return group.replicas().size() == 1; }

  /// Sends a few more. A leader that is alone may refuse them, and the reason is then returned.
  Status send_some() {
    for (int i = 0; i < 5; ++i) {
      const std::string body = "message " + std::to_string(acknowledged.size());
      if (const Status sent = group.send(body); !sent) {
        if (is_alone()) return Error{sent.error().cause, needs_two + (": " + sent.error().message)};
        throw std::runtime_error("the leader does not acknowledge a send: " + sent.error().message);
      }
      acknowledged.push_back(body);
    }
    return {};
  }

  /// A send that was not acknowledged may be there too.
  bool comes_to_deliver_all(const Replica& replica) const {
    return eventually(patience, [&] {
      std::vector<std::string> bodies = replica.broker->bodies();
      bodies.erase(std::unique(bodies.begin(), bodies.end()), bodies.end());
      return bodies == acknowledged;
    });
  }

  Replica& follower() {
    std::deque<Replica>& both = group.replicas();
    return &group.leader() == &both.front() ? both.back() : both.front();
  }

  static constexpr const char* needs_two = "it needs a second node, as with --set second.id=1";
  PluginUnderTest& subject = *GetParam().plugin;
  const Patience patience = GetParam().patience;
  ReplicaGroup group{subject, GetParam().second_settings, patience};
  std::vector<std::string> acknowledged;
};

// `keel config check` does this beside a running broker.
TEST_P(ReplicationConformance, OpensNoPortUnlessItIsStarted) {
  const Host host = conformance::value_of(subject.host(listening_on(subject)));
  const auto created =
      conformance::value_of(subject.plugin().table<Factory<Replication>>().create(host));
  require_no_port("after create. Leave that to start.");
}

TEST_P(ReplicationConformance, ReportsTheAddressThatItListensOn) {
  group.start();
  std::vector<std::string> addresses;
  for (const Replica& replica : group.replicas())
    addresses.push_back(replica.broker->replication_address());
  require_reported(addresses);
}

TEST_P(ReplicationConformance, MakesOneBrokerLead) {
  group.start();
  std::ignore = send_some();
  if (!is_alone() && follower().replication->epoch() != 0) FAIL() << "both brokers lead";
}

TEST_P(ReplicationConformance, CommitsWhatIsStoredAndNoMore) {
  group.start();
  if (const Status sent = send_some(); !sent) GTEST_SKIP() << sent.error().message;
  if (!comes_to_deliver_all(group.leader())) FAIL() << "acknowledged messages cannot be read";
}

TEST_P(ReplicationConformance, LeadsInAHigherEpochAfterARestartAndKeepsItsMessages) {
  group.start();
  const bool takes_sends = send_some().ok();
  const Epoch before = group.leader().replication->epoch();
  group.stop();
  group.start();
  if (const Epoch after = group.leader().replication->epoch(); after <= before)
    FAIL() << "it led in epoch " << before << ", and then in epoch " << after;
  if (!takes_sends) return;
  conformance::require(send_some());
  if (!comes_to_deliver_all(group.leader())) FAIL() << "acknowledged messages are gone";
}

TEST_P(ReplicationConformance, CopiesTheLogToAFollower) {
  if (is_alone()) GTEST_SKIP() << needs_two;
  group.start();
  conformance::require(send_some());
  if (!comes_to_deliver_all(follower())) FAIL() << "the follower lacks acknowledged messages";
}

TEST_P(ReplicationConformance, FillsAFollowerThatHasLostItsStore) {
  if (is_alone()) GTEST_SKIP() << needs_two;
  group.start();
  conformance::require(send_some());
  Replica& emptied = follower();
  group.stop(emptied);
  emptied.replication.reset();
  emptied.storage.reset();
  group.start();
  conformance::require(send_some());
  if (!comes_to_deliver_all(emptied)) FAIL() << "the follower lacks acknowledged messages";
}

TEST_P(ReplicationConformance, GoesOnAfterGarbageOnItsPort) {
  group.start();
  if (listening_ports().empty()) GTEST_SKIP() << "it listens on no TCP port";
  const bool takes_sends = send_some().ok();
  for (const OwnPort& port : listening_ports()) {
    for (const std::string& garbage : garbage_samples()) {
      const ClientSocket client{port, patience};
      client.send(garbage);
      client.end();
      if (!client.await_close()) FAIL() << "it never closes a connection that has ended";
    }
  }
  if (takes_sends) conformance::require(send_some());
}

TEST_P(ReplicationConformance, LeavesTheBrokerAloneAfterStop) {
  group.start();
  std::ignore = send_some();
  group.stop();
  // The plugin's objects are still there, so a thread that it has not ended gets time to show.
  eventually(std::chrono::milliseconds{200}, [&] { return !group.first_breach().empty(); });
  for (Replica& replica : group.replicas()) replica.replication.reset();
  require_no_port("after it has stopped");
}

TEST_P(ReplicationConformance, FailsOnATakenPortAndCanThenBeStopped) {
  group.start();
  const std::vector<std::string> taken = group.replicas().front().addresses;
  if (taken.empty() || listening_settings(subject).empty())
    GTEST_SKIP() << "it has no address setting called listen";
  ReplicaGroup other{subject, {}, patience};
  other.replicas().front().addresses = taken;
  EXPECT_THROW(other.start(), std::runtime_error) << "since " << taken.front() << " is taken";
}

// GoogleTest reads this when it starts.
std::vector<ReplicationSubject> replications;
INSTANTIATE_TEST_SUITE_P(Checked, ReplicationConformance, testing::ValuesIn(replications));

}  // namespace

bool check_replication(PluginUnderTest& subject, std::vector<std::string> second_settings,
                       Patience patience, const BeginStep& begin) {
  replications = {{&subject, std::move(second_settings), patience}};
  return run_suite("ReplicationConformance", begin);
}

}  // namespace keel::check
