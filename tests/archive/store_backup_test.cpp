// Backups of a broker with a folder archive.
#include <atomic>
#include <thread>

#include "archive/store_fixture.hpp"

namespace keel::test::stores {
namespace {

using testing::IsEmpty;
using testing::IsSupersetOf;

struct BackupWithArchive : testing::Test {
  BackupWithArchive() {
    live.start_with_orders();
    live.outgrow_log();
  }

  std::string back_up() const { return live.run_ok({"backup", "--to", backup}); }
  Names backed_up() const { return objects_in(fs::path{backup} / "keel-archive"); }

  /// What a broker serves from the backup alone.
  Bodies restored_bodies(const std::string& until = "last") const {
    ArchivingBroker restored;
    restored.run_ok({"restore", backup, "--until", until});
    restored.run_ok({"verify"});
    restored.start();
    return restored.bodies();
  }

  ArchivingBroker live;
  std::string backup = live.folder.path() / "backup";
};

TEST_F(BackupWithArchive, CopiesOnlyNewObjectsAndNoneOfAnotherBroker) {
  live.stop();
  const Names own = objects_in(live.archive);
  ArchivingBroker neighbour;
  neighbour.archive = live.archive;
  neighbour.start_with_orders();
  neighbour.outgrow_log();

  back_up();
  EXPECT_THAT(backed_up(), Not(IsEmpty()));
  EXPECT_THAT(own, IsSupersetOf(backed_up()));
  EXPECT_THAT(back_up(), HasSubstr("copied 0 archived objects"));
  EXPECT_TRUE(restored_bodies() == bodies_up_to(live.sent));
}

TEST_F(BackupWithArchive, EachOneUnderLoadIsWholeFromItsFirstTimeToItsLast) {
  std::atomic<std::size_t> acknowledged = live.sent;
  RemotingClient client{live.running().address("remoting")};
  const std::jthread load{[&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++acknowledged) {
      client.send("orders", 0, body_at(acknowledged));
      std::this_thread::sleep_for(std::chrono::milliseconds{2});
    }
  }};
  for (int round = 0; round < 2; ++round) {
    live.hasten();
    const std::size_t before = acknowledged;
    back_up();
    const Bodies all = restored_bodies();
    EXPECT_GE(all.size(), before);
    EXPECT_TRUE(all == bodies_up_to(all.size()));
    const Bodies early = restored_bodies("first");
    EXPECT_THAT(early, Not(IsEmpty()));
    EXPECT_TRUE(early == bodies_up_to(early.size()));
  }
}

TEST_F(BackupWithArchive, NoTimeCanBeChosenAtWhichExpiredMessagesWereNotYetArchived) {
  // The log is cut once more under the same snapshot, which thus predates the last object.
  const Names before = objects_in(live.archive);
  RemotingClient client{live.running().address("remoting")};
  for (int i = 0; i < 20; ++i) client.send("orders", 0, body_at(live.sent++));
  ASSERT_TRUE(eventually([&] {
    // An object's name holds its end, which is where the log then starts.
    const std::string newest = *objects_in(live.archive).rbegin();
    const std::set<fs::path> segments(fs::directory_iterator{live.store / "log"}, {});
    return !before.contains(newest) &&
           newest.find('-' + segments.begin()->stem().string()) != std::string::npos;
  }));

  back_up();
  const Bodies early = restored_bodies("first");
  EXPECT_GT(early.size(), live.sent - 20);
  EXPECT_TRUE(early == bodies_up_to(early.size()));
}

TEST_F(BackupWithArchive, KeepsADeletedTopicsObjectsForAsLongAsItsLogNamesThem) {
  back_up();
  live.keel({"topic", "delete", "orders"});
  ASSERT_TRUE(eventually([&] {
    live.hasten();
    return objects_in(live.archive).empty();
  }));
  back_up();
  EXPECT_THAT(backed_up(), Not(IsEmpty()));
  // What was swept before a backup could copy it is no fault.
  const Finished late = live.run({"backup", "--to", live.folder.path() / "late"});
  EXPECT_EQ(late.exit_code, 0);
  EXPECT_EQ(late.errors, "");

  live.keel({"topic", "create", "orders", "--queues", "1"});
  live.outgrow_log();
  back_up();
  EXPECT_THAT(backed_up(), IsEmpty());
}

TEST_F(BackupWithArchive, ARunThatFailsOnAnObjectLeavesTheBackupBeforeIt) {
  back_up();
  const std::size_t first_sent = live.sent;
  live.outgrow_log();
  const fs::path obstacle = fs::path{backup} / "keel-archive/draft";
  fs::create_directories(obstacle / "not empty");
  EXPECT_EQ(live.run({"backup", "--to", backup}).exit_code, 1);
  fs::remove_all(obstacle);
  EXPECT_TRUE(restored_bodies() == bodies_up_to(first_sent));
}

TEST_F(BackupWithArchive, ALostObjectIsNamedAndStopsNeitherCommand) {
  live.stop();
  const std::string lost = *objects_in(live.archive).begin();
  fs::rename(live.archive / lost, live.folder.path() / "lost");
  const Finished made = live.run({"backup", "--to", backup});
  EXPECT_EQ(made.exit_code, 1);
  EXPECT_THAT(made.output, HasSubstr(lost));

  ArchivingBroker restored;
  const Finished filled = restored.run({"restore", backup});
  EXPECT_EQ(filled.exit_code, 1);
  EXPECT_THAT(filled.output, HasSubstr(lost));
  EXPECT_THAT(filled.errors, HasSubstr("the store was restored"));

  fs::rename(live.folder.path() / "lost", live.archive / lost);
  EXPECT_THAT(back_up(), HasSubstr("copied 1 archived objects"));
}

TEST_F(BackupWithArchive, ARestoreOverwritesNoObject) {
  live.stop();
  back_up();
  const fs::path present = live.archive / *backed_up().begin();
  write_file(present, "other bytes");
  fs::remove_all(live.store);
  live.run_ok({"restore", backup});
  EXPECT_EQ(read_file(present), "other bytes");
}

TEST_F(BackupWithArchive, ARestoredCopyBesideTheLiveBrokerNeitherOverwritesNorSweeps) {
  back_up();
  ArchivingBroker copy;
  copy.archive = live.archive;
  copy.run_ok({"restore", backup});
  EXPECT_THAT(copy.run({"repair"}).errors, HasSubstr("restore it again"));
  live.outgrow_log();
  live.stop();
  const Names of_live = objects_in(live.archive);

  copy.start();
  copy.outgrow_log();
  EXPECT_GT(objects_in(live.archive).size(), of_live.size());
  copy.stop();
  copy.start();
  copy.keel({"topic", "delete", "orders"});
  ASSERT_TRUE(eventually([&] {
    copy.hasten();
    return objects_in(live.archive).size() <= of_live.size();
  }));
  EXPECT_EQ(objects_in(live.archive), of_live);
  live.start();
  EXPECT_TRUE(live.bodies() == bodies_up_to(live.sent));
}

}  // namespace
}  // namespace keel::test::stores
