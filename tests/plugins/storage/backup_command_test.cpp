// `keel store backup` and `keel store restore` beside real brokers.
#include <fmt/core.h>

#include <atomic>
#include <regex>
#include <thread>

#include "plugins/replication/failover_fixture.hpp"
#include "support/faked_clock.hpp"
#include "support/files.hpp"

namespace keel::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

const std::string small_segments = "segment_size = '64KiB'\nretention_size = '256KiB'\n";

/// `rest` continues [storage.commitlog], and may hold further tables.
std::string config_of(const fs::path& store, std::string_view rest = {}) {
  return fmt::format(R"(
      [transport.remoting]
      listen = '127.0.0.1:0'
      [filter.tag]
      [replication.standalone]
      [storage.commitlog]
      path = '{}'
      reserve = '1MiB'
      {})",
                     store.c_str(), rest);
}

Finished run_store(const std::string& config, std::vector<std::string> arguments) {
  const TempDir folder;
  write_file(folder.path() / "keel.toml", config);
  arguments.insert(arguments.begin(), "store");
  arguments.insert(arguments.end(), {"-c", "keel.toml"});
  return run_keel(std::move(arguments), folder.path());
}

/// Returns its output, and throws if it fails.
std::string store_ok(const std::string& config, std::vector<std::string> arguments) {
  const Finished finished = run_store(config, std::move(arguments));
  if (finished.exit_code != 0) throw std::runtime_error(finished.errors);
  return finished.output;
}

/// The earliest and the latest time that a restore has printed.
std::pair<std::string, std::string> range_in(const std::string& output) {
  std::smatch found;
  if (!std::regex_search(output, found, std::regex{"from (\\S+) to (\\S+)"})) {
    throw std::runtime_error("no range in: " + output);
  }
  return {found[1], found[2]};
}

struct Served {
  std::int64_t first = 0;
  std::vector<std::string> bodies;
  std::vector<TimeMs> store_times;
};

/// Queue 0 of "orders", from a broker that deletes nothing.
Served served_by(const BrokerProcess& broker) {
  RemotingClient client{broker.address("remoting")};
  Served served{.first = client.pull("readers", "orders", 0, 0).number("minOffset")};
  while (true) {
    const Frame reply =
        client.pull("readers", "orders", 0, served.first + std::ssize(served.bodies));
    if (reply.response_code() != ResponseCode::success) return served;
    for (const Message& message : reply.messages()) {
      served.bodies.emplace_back(message.body);
      served.store_times.push_back(message.store_time);
    }
  }
}

std::string body_at(std::int64_t offset) { return fmt::format("{:<2000}", offset); }

struct BackupCommand : testing::Test {
  /// Restores the backup into a new store, and returns what a broker serves from that.
  Served restored(const std::vector<std::string>& options = {}, std::string_view tables = {}) {
    const TempDir target;
    const std::string config = config_of(target.path(), tables);
    std::vector<std::string> arguments{"restore", backup};
    arguments.insert(arguments.end(), options.begin(), options.end());
    output = store_ok(config, arguments);
    store_ok(config, {"verify"});
    return served_by(BrokerProcess{config});
  }

  TempDir directory;
  fs::path store = directory.path() / "store";
  std::string backup = directory.path() / "backup";
  std::string output;
};

TEST_F(BackupCommand, TwentyUnderLoadEachHoldAllThatWasAcknowledgedBefore) {
  const std::string config = config_of(store, small_segments);
  const BrokerProcess broker{config};
  RemotingClient client{broker.address("remoting")};
  client.create_topic("orders", 1);
  std::atomic<std::int64_t> acknowledged = 0;
  const std::jthread load{[&](const std::stop_token& stop) {
    for (; !stop.stop_requested(); ++acknowledged) {
      ASSERT_EQ(client.send("orders", 0, body_at(acknowledged)), acknowledged);
    }
  }};

  std::int64_t first = 0;
  for (int round = 0; round < 20; ++round) {
    const std::int64_t wanted = acknowledged + 40;
    ASSERT_TRUE(eventually([&] { return acknowledged >= wanted; }));
    const std::int64_t before = acknowledged;
    store_ok(config, {"backup", "--to", backup});
    const std::int64_t oldest_afterwards =
        RemotingClient{broker.address("remoting")}.pull("g", "orders", 0, 0).number("minOffset");

    const Served served = restored();
    first = served.first;
    EXPECT_LE(first, oldest_afterwards) << "round " << round;
    EXPECT_GE(first + std::ssize(served.bodies), before) << "round " << round;
    for (std::int64_t i = 0; i < std::ssize(served.bodies); ++i) {
      ASSERT_EQ(served.bodies[i], body_at(first + i)) << "round " << round;
    }
  }
  EXPECT_GT(first, 0) << "retention has not run";
}

TEST_F(BackupCommand, UntilBringsBackADeletedTopicByTheWallClockEvenAfterAStep) {
  const FakedClock clock;
  const std::string config = config_of(store);
  const BrokerProcess broker{config, clock.environment()};
  RemotingClient client{broker.address("remoting")};
  client.create_topic("orders", 1);
  for (int day = 0; day < 3; ++day) {
    client.send("orders", 0, std::to_string(day));
    // The log clock must move too, since two appends in one millisecond have one time.
    std::this_thread::sleep_for(std::chrono::milliseconds{20});
    clock.set_offset((day + 1) * TimeMs{86'400'000});
  }
  const std::vector<TimeMs> times = served_by(broker).store_times;
  clock.set_offset(0);  // The deletion now has an earlier wall time than the messages.
  client.call_ok({remoting::RequestCode::delete_topic, {{"topic", "orders"}}});
  store_ok(config, {"backup", "--to", backup});

  EXPECT_EQ(restored({"--until", std::to_string(times.at(1))}).bodies, (Bodies{"0", "1"}));
  EXPECT_EQ(restored({"--until", std::to_string(times.at(1) - 1)}).bodies, Bodies{"0"});
}

TEST_F(BackupCommand, TheEarliestTimeThatItNamesWorksAndAnEarlierOneIsRefused) {
  const std::string config = config_of(store, small_segments);
  const BrokerProcess broker{config};
  RemotingClient client{broker.address("remoting")};
  client.create_topic("orders", 1);
  std::int64_t sent = 0;
  ASSERT_TRUE(eventually([&] {
    for (int i = 0; i < 10; ++i) client.send("orders", 0, body_at(sent++));
    return !fs::exists(store / "log/00000000000000000000.log");
  }));
  store_ok(config, {"backup", "--to", backup});

  const std::string target = config_of(directory.path() / "restored");
  const Finished refused = run_store(target, {"restore", backup, "--until", "1h"});
  EXPECT_EQ(refused.exit_code, 1);
  const auto [earliest, latest] = range_in(refused.output);
  EXPECT_THAT(refused.errors, HasSubstr("a time from " + earliest + " on"));
  EXPECT_THAT([&] { BrokerProcess{target}; },
              ThrowsMessage<std::runtime_error>(HasSubstr("restore that has not finished")));

  const Served early = restored({"--until", earliest});
  EXPECT_GT(early.first, 0);
  EXPECT_EQ(early.bodies.at(0), body_at(early.first));
  EXPECT_EQ(restored({"--until", latest}).bodies.back(), body_at(sent - 1));
  EXPECT_THAT(output, HasSubstr("as it was at " + latest));
}

TEST_F(BackupCommand, WorksThroughWrappersAndKeepsRecordsEncrypted) {
  const fs::path keys = directory.path() / "keys";
  write_file(keys, std::string(64, '1'));
  const std::string wrappers = fmt::format(
      "[storage.encrypted]\nkey_file = '{}'\n[storage.faulty]\nwraps = 'encrypted'", keys.c_str());
  const BrokerProcess broker{config_of(store, wrappers)};
  RemotingClient client{broker.address("remoting")};
  client.create_topic("orders", 1);
  client.send("orders", 0, "the-body");
  store_ok(config_of(store, wrappers), {"backup", "--to", backup});

  for (const fs::path& file : fs::directory_iterator{backup}) {
    EXPECT_THAT(read_file(file), Not(HasSubstr("the-body")));
  }
  EXPECT_EQ(restored({}, wrappers).bodies, Bodies{"the-body"});
  EXPECT_THAT([&] { restored(); },
              ThrowsMessage<std::runtime_error>(HasSubstr("written through [storage.encrypted]")));
  write_file(keys, std::string(64, '2'));
  EXPECT_THAT([&] { restored({}, wrappers); },
              ThrowsMessage<std::runtime_error>(HasSubstr("Add that key to the file")));
}

TEST_F(BackupCommand, AStoreOfTheFirstFormatIsRestoredInThatFormat) {
  fs::copy(KEEL_SOURCE_DIRECTORY "/tests/reliability/stores/format-1", store,
           fs::copy_options::recursive);
  const fs::path target = directory.path() / "restored";
  store_ok(config_of(store), {"backup", "--to", backup});
  store_ok(config_of(target), {"restore", backup});
  EXPECT_EQ(read_file(target / "format"), "keel commitlog 1\n");
  for (const fs::path& segment : fs::directory_iterator{store / "log"}) {
    EXPECT_TRUE(read_file(target / "log" / segment.filename()) == read_file(segment));
  }
  const Served served = served_by(BrokerProcess{config_of(target, "retention = '36500d'")});
  EXPECT_THAT(served.bodies, testing::Contains("paid"));
}

TEST_F(BackupCommand, AnotherBrokerGroupsBackupIsTakenOnlyOnPurpose) {
  ASSERT_EQ(BrokerProcess{config_of(store)}.terminate(), 0);
  store_ok(config_of(store), {"backup", "--to", backup});
  const std::string manifest = read_file(fs::path{backup} / "keel-backup");
  const char* const other = "[broker]\nname = 'broker-b'";
  const auto names_both = testing::ContainsRegex(R"(group "broker-a", but .* for "broker-b")");

  // It has the same log, so only the name can refuse this.
  EXPECT_THAT(run_store(config_of(store, other), {"backup", "--to", backup}).errors, names_both);
  EXPECT_TRUE(read_file(fs::path{backup} / "keel-backup") == manifest);

  const fs::path target = directory.path() / "restored";
  const Finished refused = run_store(config_of(target, other), {"restore", backup});
  EXPECT_EQ(refused.exit_code, 1);
  EXPECT_THAT(refused.errors, testing::AllOf(names_both, HasSubstr("--set broker.name=broker-a")));
  EXPECT_FALSE(fs::exists(target));
  store_ok(config_of(target, other), {"restore", backup, "--set", "broker.name=broker-a"});
  EXPECT_EQ(BrokerProcess{config_of(target, other)}.terminate(), 0);
}

TEST_F(BackupCommand, TheMemoryStorageAndAMissingStoreAreRefused) {
  const std::string memory = "[transport.remoting]\n[replication.standalone]\n[storage.memory]\n";
  const auto is_refused =
      testing::ContainsRegex("storage.memory.* has no store that can be backed up");
  EXPECT_THAT(run_store(memory, {"backup", "--to", backup}).errors, is_refused);
  EXPECT_THAT(run_store(memory, {"restore", backup}).errors, is_refused);
  EXPECT_THAT(run_store(config_of(store), {"backup", "--to", backup}).errors,
              HasSubstr("there is no store in"));
  EXPECT_FALSE(fs::exists(backup));
}

TEST_F(BackupCommand, AStoreThatIsStillBeingFilledDoesNotReplaceABackup) {
  const std::string config = config_of(store);
  ASSERT_EQ(BrokerProcess{config}.terminate(), 0);
  for (const char* wrapper : {"", "written through [storage.encrypted]\n0 1\n\n"}) {
    write_file(store / "note", std::string{wrapper} + "\1the history of its leader");
    EXPECT_THAT(run_store(config, {"backup", "--to", backup}).errors, HasSubstr("being filled"));
    write_file(store / "note", std::string{wrapper} + "importing");
    EXPECT_THAT(run_store(config, {"backup", "--to", backup}).errors, HasSubstr("an import"));
  }
}

TEST_F(BackupCommand, AConsumerThatWasAheadOfTheBackupGetsTheNewMessages) {
  ReplicaProcess broker{"[replication.standalone]"};
  broker.deliver("kept");
  broker.call(requests::commit("readers", "orders", 0, 1));
  store_ok(config_of(broker.store()), {"backup", "--to", backup});
  broker.deliver("lost");
  broker.wipe();

  store_ok(config_of(broker.store()), {"restore", backup});
  broker.start();
  for (const char* body : {"new", "newer"}) broker.deliver(body);
  EXPECT_EQ(broker.call(requests::pull("readers", "orders", 0, 2)).number("nextBeginOffset"), 1);
}

struct MasterAndSlave : BackupCommand {
  MasterAndSlave() {
    master.deliver("a");
    store_ok(config_of(slave.store()), {"backup", "--to", backup});
    master.deliver("b");
    master.wipe();
    store_ok(config_of(master.store()), {"restore", backup});
  }

  ReplicaProcess master{
      fmt::format("[replication.master_slave]\nlisten = '{}'", own_address(20912))};
  ReplicaProcess slave{
      fmt::format("[replication.master_slave]\nid = 1\nmaster = '{}'", own_address(20912))};
};

TEST_F(MasterAndSlave, ARestoredMasterTakesTheRestFromItsSlave) {
  master.start();
  master.deliver("c");
  EXPECT_TRUE(master.comes_to_hold({"a", "b", "c"}));
  EXPECT_TRUE(slave.comes_to_hold({"a", "b", "c"}));
}

TEST_F(MasterAndSlave, AnEmptySlaveCopiesARestoredMaster) {
  slave.wipe();
  master.start();
  slave.start();
  master.deliver("c");
  EXPECT_TRUE(master.comes_to_hold({"a", "c"}));
  EXPECT_TRUE(slave.comes_to_hold({"a", "c"}));
}

struct FailoverBackup : Failover {
  FailoverBackup() {
    start_all();
    store_ok(config_of(full_set_leader().store()), {"backup", "--to", backup});
  }

  std::string backup = directory.path() / "backup";
};

TEST_F(FailoverBackup, ARestoredLeaderComesBackAsAFollower) {
  ReplicaProcess& old = deliver("after the backup");
  old.wipe();
  store_ok(config_of(old.store()), {"restore", backup});
  old.start();
  EXPECT_NE(&deliver("after the restore"), &old);
  expect_all_to_hold_what_was_acknowledged();
}

TEST_F(FailoverBackup, OneRestoredReplicaFillsTheWholeGroup) {
  deliver("lost");
  acknowledged.pop_back();
  for (ReplicaProcess& replica : replicas) replica.wipe();
  store_ok(config_of(replicas.back().store()), {"restore", backup});
  for (ReplicaProcess& replica : replicas) replica.start();
  deliver("after the restore");
  expect_all_to_hold_what_was_acknowledged();
}

}  // namespace
}  // namespace keel::test
