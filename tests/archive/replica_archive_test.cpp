// Replicas that share one archive, and replicas that do not.
#include <regex>

#include "archive/store_fixture.hpp"
#include "plugins/replication/failover_fixture.hpp"
#include "support/s3_server.hpp"

namespace keel::test::stores {
namespace {

const std::string console = "[transport.http]\nlisten = '127.0.0.1:0'\n";

Page page_of(ReplicaProcess& replica, const std::string& path) {
  return fetch("http://" + replica.address("http") + path);
}

std::int64_t uploads_of(ReplicaProcess& replica) {
  const std::string metrics = page_of(replica, "/metrics").text;
  std::smatch found;
  if (!std::regex_search(metrics, found, std::regex{"\n\\w*archive_uploads\\S* ([0-9]+)"})) {
    throw std::runtime_error("no count of uploads in: " + metrics);
  }
  return std::stoll(found[1]);
}

bool has_cut_log(const ReplicaProcess& replica) {
  return !fs::exists(replica.store() / "log/00000000000000000000.log");
}

struct ReplicasWithArchive : Failover {
  std::string tables_for(std::size_t id, const std::string& archive) const {
    return fmt::format(
        "[replication.failover]\nid = {}\nlisten = '127.0.0.1:0'\netcd = ['{}']\nlease = '2s'\n"
        "[broker]\nnameservers = ['{}']\n{}{}",
        id, own_address(22379), name_server.address("nameserver"), console, archive);
  }

  ReplicaProcess& add_replica(const std::string& archive) {
    return replicas.emplace_back(tables_for(replicas.size(), archive), small_log);
  }

  /// Returns the leader.
  ReplicaProcess& start_group(const std::string& archive, int count) {
    start_etcd();
    for (int i = 0; i < count; ++i) add_replica(archive);
    ReplicaProcess& leader = send(1);
    EXPECT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).errors; }, ""));
    shell.keel({"topic", "update", "orders", "--retention", "forever"});
    return leader;
  }

  ReplicaProcess& send(int count) {
    for (int i = 1; i < count; ++i) deliver(body_at(acknowledged.size()));
    return deliver(body_at(acknowledged.size()));
  }

  void expect_to_be_barred(ReplicaProcess& replica) {
    ASSERT_TRUE(replica.has_logged("does not join its broker group"));
    const Page ready = page_of(replica, "/readyz");
    EXPECT_EQ(ready.status, 503);
    EXPECT_THAT(ready.text, HasSubstr("archive"));
    EXPECT_TRUE(
        becomes([&] { return shell.run({"cluster", "status"}).errors; }, HasSubstr("archive")));
  }

  BrokerProcess name_server{"[transport.remoting]\nnameserver_listen = '127.0.0.1:0'"};
  const Shell shell{name_server.address("nameserver")};
  fs::path shared = directory.path() / "shared";
  std::string shared_folder = fmt::format("[archive.folder]\npath = '{}'", shared.c_str());
};

TEST_F(ReplicasWithArchive, RealS3OutlivesTheLeadersDiskAndAFailoverDuringAnUpload) {
  S3Server s3;
  ReplicaProcess& first = start_group(s3.table(), 3);
  send(200);
  for (ReplicaProcess& replica : replicas) {
    ASSERT_TRUE(eventually([&] { return has_cut_log(replica); }));
    EXPECT_EQ(uploads_of(replica) > 0, &replica == &first);
  }
  expect_all_to_hold_what_was_acknowledged();

  s3.freeze();
  send(100);
  // The log is now past its limit, so the leader starts an upload within a second.
  EXPECT_TRUE(becomes([&] { return page_of(first, "/metrics").text; },
                      testing::ContainsRegex("archive_waiting_bytes[^ ]* [1-9]")));
  first.wipe();
  s3.thaw();
  ReplicaProcess& second = send(100);
  ASSERT_TRUE(eventually([&] { return uploads_of(second) > 0; }));

  first.start();
  expect_all_to_hold_what_was_acknowledged();
  EXPECT_TRUE(has_cut_log(first)) << "the new replica has copied the archive too";
  EXPECT_EQ(uploads_of(first), 0);
}

TEST_F(ReplicasWithArchive, OneWithAnotherArchiveAcknowledgesNothingUntilItSeesTheSame) {
  ReplicaProcess& leader = start_group(shared_folder, 2);
  send(100);
  ASSERT_TRUE(eventually([&] { return has_cut_log(leader); }));
  const fs::path own = directory.path() / "own";
  ReplicaProcess& stranger = add_replica(fmt::format("[archive.folder]\npath = '{}'", own.c_str()));
  expect_to_be_barred(stranger);

  replicas[&leader == &replicas.front() ? 1 : 0].kill();
  ASSERT_TRUE(leader.has_logged("refusing sends"));
  EXPECT_EQ(leader.send("refused"), ResponseCode::unavailable);

  fs::create_directory_symlink(shared, own);
  send(1);
  EXPECT_TRUE(stranger.comes_to_hold(acknowledged));
  EXPECT_TRUE(becomes([&] { return page_of(stranger, "/readyz").status; }, 200));
}

TEST_F(ReplicasWithArchive, OneWithNoArchiveLeavesOnceATopicNeedsOne) {
  start_etcd();
  for (int i = 0; i < 2; ++i) add_replica(shared_folder);
  ReplicaProcess& leader = send(1);
  ReplicaProcess& lacking = add_replica("");
  ASSERT_TRUE(leader.has_logged("in sync are: 0, 1, 2"));
  ASSERT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).errors; }, ""));

  shell.keel({"topic", "update", "orders", "--retention", "forever"});
  expect_to_be_barred(lacking);
  send(1);
  EXPECT_NE(shell.run({"cluster", "transfer", "broker-a", "--to", "2"}).errors.find("in sync"),
            std::string::npos);
}

}  // namespace
}  // namespace keel::test::stores
