// TLS and the cluster's secrets on the link between a master and its slave.

#include "tls/fixture.hpp"

namespace keel::test {
namespace {

std::string master_with(const std::string& more) {
  return fmt::format("[replication.master_slave]\nlisten = '{}'\n{}", own_address(20912), more);
}

std::string slave_with(const std::string& more) {
  return fmt::format("[replication.master_slave]\nid = 1\nmaster = '{}'\n{}", own_address(20912),
                     more);
}

/// The master acknowledges a send only once its slave has it.
void expect_to_link(const std::string& one, const std::string& other) {
  for (const auto& [of_master, of_slave] : {std::pair{one, other}, std::pair{other, one}}) {
    SCOPED_TRACE(testing::Message{} << "master:" << of_master << "\nslave:" << of_slave);
    ReplicaProcess master{master_with(of_master)};
    ReplicaProcess slave{slave_with(of_slave)};
    master.deliver("a");
    EXPECT_TRUE(slave.comes_to_hold({"a"}));
  }
}

struct ReplicaLinks : testing::Test {
  Authority authority;
  Identity own = authority.issue();
};

TEST_F(ReplicaLinks, CarryLargeAndSmallAppendsOverTls) {
  ReplicaProcess master{master_with(authority.table(own))};
  ReplicaProcess slave{slave_with(authority.table(own))};
  Bodies sent;
  for (const std::size_t size : {1, 16'200, 16'384, 70'000, 2}) {
    master.deliver(sent.emplace_back(size, 'x'));
  }
  EXPECT_TRUE(slave.comes_to_hold(sent));

  for (int i = 0; i < 8; ++i) master.deliver(std::string(3'000'000, static_cast<char>('a' + i)));
  slave.wipe();
  slave.start();
  master.deliver("after the slave has been filled");
  const std::string segment = "log/00000000000000000000.log";
  EXPECT_TRUE(eventually(
      [&] { return read_file(slave.store() / segment) == read_file(master.store() / segment); }));
}

TEST_F(ReplicaLinks, EachModeLinksWithTheNext) {
  expect_to_link("", authority.table(own, "accept"));
  expect_to_link(authority.table(own, "accept"), authority.table(own, "use"));
  expect_to_link(authority.table(own, "use"), authority.table(own, "require"));
}

TEST_F(ReplicaLinks, PlainTextIsRefusedByDefault) {
  ReplicaProcess master{master_with(authority.table(own))};
  for (const std::string& table : {std::string{}, authority.table(own, "accept")}) {
    ReplicaProcess slave{slave_with(table)};
    EXPECT_TRUE(slave.has_logged("refuses plain text from other nodes. Give the dialling node"));
    EXPECT_NE(master.send("a"), ResponseCode::success);
  }
}

TEST_F(ReplicaLinks, AMasterWithoutTlsIsNamedAsTheCause) {
  ReplicaProcess master{master_with("")};
  ReplicaProcess slave{slave_with(authority.table(own))};
  EXPECT_TRUE(slave.has_logged("Give every node a [tls] table"));
  EXPECT_TRUE(master.has_logged("it speaks TLS, and this node does not"));
}

TEST_F(ReplicaLinks, NeedNoCertificateForClientAuth) {
  expect_to_link(authority.table(own), authority.table(authority.issue({.usage = "serverAuth"})));
}

TEST_F(ReplicaLinks, ASlaveVerifiesItsMaster) {
  Authority stranger{"another CA"};
  const std::vector<std::pair<std::string, std::string>> cases{
      {stranger.table(stranger.issue()), "Add the authority that signed its certificate to ca"},
      {authority.table(authority.issue({.names = "IP:127.0.0.1"})), "IP address mismatch"},
      {authority.table(authority.issue({.days = -1})), "certificate has expired. Renew"}};
  for (const auto& [table, complaint] : cases) {
    ReplicaProcess master{master_with(table)};
    ReplicaProcess slave{slave_with(authority.table(own))};
    EXPECT_TRUE(slave.has_logged(complaint)) << complaint;
    EXPECT_NE(master.send("a"), ResponseCode::success);
  }
}

TEST_F(ReplicaLinks, AMasterVerifiesItsSlave) {
  ReplicaProcess master{master_with(authority.table(own))};
  Authority stranger{"another CA"};
  const std::string table = stranger.table(stranger.issue());
  write_file(stranger.file(), read_file(stranger.file()) + read_file(authority.file()));
  ReplicaProcess slave{slave_with(table)};
  EXPECT_TRUE(slave.has_logged("It refuses this node's certificate"));
  EXPECT_TRUE(master.has_logged("Add the authority that signed its certificate"));
  EXPECT_NE(master.send("a"), ResponseCode::success);

  const std::string url = "https://" + own_address(20912);
  fetch(url, {"--cacert", authority.file()});
  EXPECT_TRUE(master.has_logged("peer did not return a certificate"));
  const Identity user = authority.issue_to_user("alice");
  fetch(url, {"--cacert", authority.file(), "--cert", user.certificate, "--key", user.key});
  EXPECT_TRUE(master.has_logged("Give it a certificate for serverAuth"));
}

TEST(SecretRotation, EachStepLinksWithTheNext) {
  const std::vector<std::string> steps{
      "[broker]\nsecret = 'old'", "[broker]\nsecret = 'old'\nsecond_secret = 'new'",
      "[broker]\nsecret = 'new'\nsecond_secret = 'old'", "[broker]\nsecret = 'new'"};
  for (std::size_t i = 1; i < steps.size(); ++i) expect_to_link(steps[i - 1], steps[i]);

  ReplicaProcess master{master_with(steps.back())};
  ReplicaProcess slave{slave_with(steps.front())};
  EXPECT_TRUE(slave.has_logged("do not share a secret"));
}

}  // namespace
}  // namespace keel::test
