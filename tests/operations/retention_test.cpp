// How operators learn what retention spares and what it has taken, on real processes and disks.

#include "operations/fixture.hpp"
#include "support/faked_clock.hpp"

namespace keel::test {
namespace {

using ::testing::ContainsRegex;

/// A real file system of 32 MiB. A child mounts it in a namespace of its own, which needs no root.
class SmallDisk {
 public:
  bool is_mounted() const { return is_mounted_; }
  std::filesystem::path path() const {
    return fmt::format("/proc/{}/root{}", holder_.pid(), mount_point_.path().c_str());
  }

 private:
  TempDir mount_point_;
  KeelProcess holder_{
      {"--user", "--map-root-user", "--mount", "sh", "-c",
       "mount -t tmpfs -o size=32m tmpfs \"$0\" && echo mounted && exec sleep infinity",
       mount_point_.path()},
      "/",
      {},
      "/usr/bin/unshare"};
  bool is_mounted_ = !holder_.read_line().empty();
};

std::string replica_on(const SmallDisk& disk, std::string_view replication) {
  return fmt::format(R"(
      [storage.commitlog]
      path = "{}"
      reserve = "1MiB"
      segment_size = "1MiB"
      [replication.master_slave]
      {}
      [filter.tag]
      [allocator.average]
      [topics.orders]
      queues = 1
      [transport.http]
      listen = "127.0.0.1:0"
      [transport.remoting]
      listen = "127.0.0.1:0"
      nameserver_listen = "127.0.0.1:0")",
                     (disk.path() / "store").c_str(), replication);
}

std::string findings_of(const Shell& shell) {
  return shell.run({"doctor", "--watch", "1ms", "--json"}).output;
}

QueueOffset oldest_on(const BrokerProcess& replica) {
  const Frame reply = RemotingClient{replica.address("remoting")}.call(
      {RequestCode::min_offset, {{"topic", "orders"}, {"queueId", "0"}}});
  return reply.fields.contains("offset") ? reply.number("offset") : -1;
}

TEST(Retention, HoldsForAGroupUntilAFollowersDiskIsHalfFullAndThenReportsTheLoss) {
  const SmallDisk master_disk;
  const SmallDisk slave_disk;
  if (!master_disk.is_mounted()) GTEST_SKIP() << "no user namespace";
  const std::string master_toml = replica_on(master_disk, "listen = '127.0.0.1:0'\nmode = 'async'");
  {
    BrokerProcess earlier{master_toml};
    RemotingClient client{earlier.address("remoting")};
    for (int i = 0; i < 5; ++i) client.send("orders", 0, "paid");
    client.commit("billing", "orders", 0, 2);
    ASSERT_EQ(earlier.terminate(), 0);
  }

  // A step while the broker is down counts as time that has passed.
  const FakedClock faked;
  faked.set_offset(5 * 24 * TimeMs{3'600'000});
  const BrokerProcess master{master_toml, faked.environment()};
  const Shell shell{master.address("nameserver")};
  ASSERT_TRUE(becomes([&] { return master.log(); }, HasSubstr("are being kept")));
  EXPECT_THAT(
      findings_of(shell),
      ContainsRegex("retention held back.*group billing on orders.*3 messages.*deleted at 2"));
  EXPECT_EQ(shell.report({"group", "describe", "billing"})["retention"][0]["held"], 3);

  const BrokerProcess slave{
      replica_on(slave_disk, fmt::format("id = 1\nmaster = '{}'", master.address("replication")))};
  ASSERT_TRUE(becomes(
      [&] {
        return RemotingClient{slave.address("remoting")}
            .call(requests::pull("TOOLS_CONSUMER", "orders", 0, 0))
            .bodies()
            .size();
      },
      5U));

  write_file(slave_disk.path() / "filler", std::string(17 << 20, 'x'));
  ASSERT_TRUE(becomes([&] { return master.log(); },
                      HasSubstr("deleted 3 messages of topic \"orders\" that group \"billing\"")));
  EXPECT_TRUE(becomes([&] { return oldest_on(slave); }, 5));
  EXPECT_THAT(findings_of(shell), ContainsRegex("expired unread.*group billing on orders.*3 mes"));
  EXPECT_THAT(shell.keel({"group", "describe", "billing"}), ContainsRegex("expired_unread +3"));
  const std::string http = master.address("http");
  EXPECT_EQ(json::parse(fetch(http + "/api/groups?group=billing").text)["expired_unread"], 3);
  EXPECT_THAT(fetch(http + "/metrics").text,
              ContainsRegex("keel_expired_unread_messages_total.topic=\"orders\","
                            "consumer_group=\"billing\"[^}]*} 3"));
}

}  // namespace
}  // namespace keel::test
