// [storage.encrypted] in real brokers, and under the commands.
#include <fmt/core.h>

#include "plugins/replication/replica_process.hpp"
#include "support/files.hpp"

namespace keel::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

const std::string standalone = "[replication.standalone]\n";
const std::string old_key = std::string(64, '1') + '\n';
const std::string new_key = std::string(64, '2') + '\n';

struct KeyFile {
  KeyFile() { hold(old_key); }
  void hold(const std::string& keys) const { write_file(path, keys); }
  std::string table() const { return fmt::format("[storage.encrypted]\nkey_file = '{}'\n", path); }

  TempDir folder;
  std::string path = folder.path() / "keys";
};

std::string all_bytes_in(const std::filesystem::path& folder) {
  std::string bytes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator{folder}) {
    if (entry.is_regular_file()) bytes += read_file(entry.path());
  }
  return bytes;
}

std::string master_tables() {
  return fmt::format("[replication.master_slave]\nlisten = '{}'\n", own_address(20912));
}

std::string slave_tables() {
  return fmt::format("[replication.master_slave]\nid = 1\nmaster = '{}'\n", own_address(20912));
}

/// Runs `keel store COMMAND` on a stopped broker's store.
Finished run_store(const char* command, const ReplicaProcess& broker) {
  const TempDir folder;
  write_file(folder.path() / "keel.toml",
             fmt::format("[transport.remoting]\n[storage.commitlog]\npath = '{}'\n{}",
                         broker.store().c_str(), broker.replication));
  return run_keel({"store", command, "-c", "keel.toml"}, folder.path());
}

TEST(EncryptedBroker, BodiesPropertiesAndStateAreNotOnDiskAndOutlastARestart) {
  const KeyFile keys;
  for (const bool is_encrypted : {false, true}) {
    ReplicaProcess broker{standalone + (is_encrypted ? keys.table() : "")};
    ASSERT_EQ(broker.call(requests::send("orders", 0, "the-body", "card\1the-value\2")).code, 0);
    ASSERT_EQ(broker.call(requests::commit("the-readers", "orders", 0, 1)).code, 0);
    ASSERT_EQ(broker.terminate(), 0);

    const std::string stored = all_bytes_in(broker.store());
    for (const char* text : {"the-body", "the-value", "the-readers", "orders"}) {
      EXPECT_EQ(stored.find(text) == std::string::npos, is_encrypted) << text;
    }
    broker.start();
    EXPECT_EQ(broker.bodies(), Bodies{"the-body"});
    EXPECT_EQ(broker.call(requests::query_offset("the-readers", "orders", 0)).number("offset"), 1);
  }
}

TEST(EncryptedBroker, AWrongKeyIsRefusedAndTheLogIsLeftAsItWas) {
  const KeyFile keys;
  ReplicaProcess broker{standalone + keys.table()};
  broker.deliver("a");
  broker.kill();
  const std::string log = all_bytes_in(broker.store() / "log");

  keys.hold(new_key);
  EXPECT_THAT([&] { broker.start(); },
              ThrowsMessage<std::runtime_error>(HasSubstr("lacks. Add that key to the file")));
  EXPECT_THAT(run_store("repair", broker).errors, HasSubstr("lacks. Add that key to the file"));
  EXPECT_TRUE(all_bytes_in(broker.store() / "log") == log);

  keys.hold(old_key);
  broker.start();
  EXPECT_EQ(broker.bodies(), Bodies{"a"});
}

TEST(EncryptedBroker, APlainStoreIsRefused) {
  const KeyFile keys;
  ReplicaProcess broker{standalone};
  broker.deliver("a");
  broker.kill();

  broker.replication = standalone + keys.table();
  EXPECT_THAT([&] { broker.start(); },
              ThrowsMessage<std::runtime_error>(HasSubstr("written without encryption")));
  broker.replication = standalone;
  broker.start();
  EXPECT_EQ(broker.bodies(), Bodies{"a"});
}

TEST(EncryptedBroker, AnEncryptedStoreIsRefusedWithoutTheWrapper) {
  const KeyFile keys;
  ReplicaProcess broker{standalone + keys.table()};
  broker.deliver("a");
  broker.kill();
  const std::string log = all_bytes_in(broker.store() / "log");

  broker.replication = standalone;
  const auto names_the_table = HasSubstr("written through [storage.encrypted]");
  EXPECT_THAT([&] { broker.start(); }, ThrowsMessage<std::runtime_error>(names_the_table));
  EXPECT_THAT(run_store("repair", broker).errors, names_the_table);
  EXPECT_TRUE(all_bytes_in(broker.store() / "log") == log);

  broker.replication = standalone + keys.table();
  broker.start();
  EXPECT_EQ(broker.bodies(), Bodies{"a"});
}

TEST(EncryptedBroker, TheStoreCommandsFindAndDropADamagedRecord) {
  const KeyFile keys;
  ReplicaProcess broker{standalone + keys.table()};
  broker.deliver("before");
  const std::uintmax_t within_the_body = broker.log_bytes() + 5'000;
  broker.deliver(std::string(10'000, 'x'));
  broker.deliver("after");
  ASSERT_EQ(broker.terminate(), 0);
  EXPECT_EQ(run_store("verify", broker).exit_code, 0);

  const std::filesystem::path segment = broker.store() / "log/00000000000000000000.log";
  std::string bytes = read_file(segment);
  bytes.at(within_the_body) ^= 1;
  write_file(segment, bytes);
  EXPECT_EQ(run_store("verify", broker).exit_code, 1);
  const Finished repair = run_store("repair", broker);
  EXPECT_THAT(repair.output, HasSubstr("offsets 1 to 1 of queue 0 of topic orders"))
      << repair.errors;

  broker.start();
  EXPECT_EQ(broker.bodies(), (Bodies{"before", "after"}));
}

TEST(EncryptedBroker, ASlaveWaitsForARotatedKeyAndThenCatchesUp) {
  const KeyFile master_keys;
  const KeyFile slave_keys;
  ReplicaProcess master{master_tables() + "mode = 'async'\n" + master_keys.table()};
  ReplicaProcess slave{slave_tables() + slave_keys.table()};
  master.deliver("under-the-old-key");
  ASSERT_TRUE(slave.comes_to_hold({"under-the-old-key"}));

  // The master reads the file again at a write, once a second.
  master_keys.hold(old_key + new_key);
  std::int64_t offset = 0;
  ASSERT_TRUE(eventually([&] {
    master.call(requests::commit("g", "orders", 0, ++offset));
    return read_file(master.store() / "note").find("cd444553") != std::string::npos;
  }));
  master.deliver("under-the-new-key");
  ASSERT_TRUE(slave.has_logged("the id cd444553, which the key file"));
  EXPECT_EQ(slave.bodies(), Bodies{"under-the-old-key"});

  slave_keys.hold(old_key + new_key);
  const Bodies both{"under-the-old-key", "under-the-new-key"};
  EXPECT_TRUE(slave.comes_to_hold(both));
  EXPECT_EQ(slave.call(requests::query_offset("g", "orders", 0)).number("offset"), offset);
  EXPECT_THAT(all_bytes_in(slave.store()), Not(HasSubstr("under-the")));

  master.kill();
  slave.kill();
  slave.replication = standalone + slave_keys.table();
  slave.start();
  EXPECT_EQ(slave.bodies(), both);
}

TEST(EncryptedBroker, AMasterGetsItsLostTailBackFromItsSlave) {
  const KeyFile keys;
  ReplicaProcess master{master_tables() + keys.table()};
  ReplicaProcess slave{slave_tables() + keys.table()};
  master.deliver("a");
  const std::uintmax_t kept = master.log_bytes();
  master.deliver("b");
  master.cut_power(kept);

  master.start();
  master.deliver("c");
  EXPECT_TRUE(master.comes_to_hold({"a", "b", "c"}));
  EXPECT_TRUE(slave.comes_to_hold({"a", "b", "c"}));
}

TEST(EncryptedBroker, ASlaveCutsOffWhatItsMasterHasLost) {
  const KeyFile keys;
  ReplicaProcess master{master_tables() + "mode = 'async'\n" + keys.table()};
  master.deliver("a");
  const std::uintmax_t kept = master.log_bytes();
  master.deliver("lost");
  ReplicaProcess slave{slave_tables() + keys.table()};
  ASSERT_TRUE(slave.comes_to_hold({"a", "lost"}));
  slave.kill();

  master.cut_power(kept);
  master.start();
  master.deliver("in its place");
  slave.start();
  EXPECT_TRUE(slave.comes_to_hold({"a", "in its place"}));
  EXPECT_TRUE(slave.has_logged("cutting the log back"));
}

TEST(EncryptedBroker, AnEncryptedSlaveCopiesNothingFromAPlainMaster) {
  const KeyFile keys;
  ReplicaProcess master{master_tables() + "mode = 'async'"};
  master.deliver("plain");
  ReplicaProcess slave{slave_tables() + keys.table()};
  EXPECT_TRUE(slave.has_logged("the other replica's log is not encrypted"));
  EXPECT_EQ(slave.bodies(), std::nullopt);
  EXPECT_THAT(all_bytes_in(slave.store()), Not(HasSubstr("orders")));
}

TEST(EncryptedBroker, APlainSlaveOfAnEncryptedMasterServesNothingUntilItIsGivenTheKeys) {
  const KeyFile keys;
  ReplicaProcess master{master_tables() + "mode = 'async'\n" + keys.table()};
  master.deliver("a");
  ReplicaProcess slave{slave_tables()};
  EXPECT_TRUE(slave.has_logged("cannot read"));
  EXPECT_EQ(slave.bodies(), std::nullopt);

  slave.kill();
  slave.replication += keys.table();
  slave.start();
  EXPECT_TRUE(slave.comes_to_hold({"a"}));
}

TEST(PluginCheck, RunsAWrapperAroundTheStorageThatItWraps) {
  const KeyFile keys;
  const auto check = [&](const std::string& inner) {
    return run_keel({"plugin", "check", "storage.encrypted", "--set", "key_file=" + keys.path,
                     "--set", "wraps=" + inner},
                    keys.folder.path());
  };
  const auto line = [](const char* verdict, const char* test) {
    return testing::ContainsRegex(fmt::format("{} +{}", verdict, test));
  };
  // The faulty storage wraps the memory storage in turn.
  const Finished in_memory = check("faulty");
  EXPECT_EQ(in_memory.exit_code, 0) << in_memory.output << in_memory.errors;
  EXPECT_THAT(in_memory.output, AllOf(line("ok", "DamagedRecordIsNeverVisited"),
                                      line("skipped", "ReopenedLogContinuesWhereItWas")));
  const Finished on_disk = check("commitlog");
  EXPECT_EQ(on_disk.exit_code, 0) << on_disk.output << on_disk.errors;
  EXPECT_THAT(on_disk.output, AllOf(line("ok", "DamagedRecordIsNeverVisited"),
                                    line("ok", "ReopenedLogContinuesWhereItWas")));
  EXPECT_THAT(check("encrypted").output, HasSubstr("wraps itself in the end"));
  EXPECT_THAT(check("nothing").output, HasSubstr("storage_nothing.so"));
}

}  // namespace
}  // namespace keel::test
