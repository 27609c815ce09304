// `keel store verify` and `repair` on a store with an archive, and the archive of an encrypted one.
#include <map>

#include "archive/store_fixture.hpp"

namespace keel::test::stores {
namespace {

using testing::ThrowsMessage;

std::map<fs::path, std::string> contents_of(const fs::path& folder) {
  std::map<fs::path, std::string> files;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator{folder}) {
    if (entry.is_regular_file()) files[entry.path()] = read_file(entry.path());
  }
  return files;
}

TEST(StoreVerify, NamesEachObjectThatIsDamagedOrMissingAndChangesNothing) {
  ArchivingBroker broker;
  broker.start_with_orders();
  while (objects_in(broker.archive).size() < 3) broker.outgrow_log();
  // A start would cut, index and mark such a store.
  broker.running().kill();
  const auto before = contents_of(broker.store);
  EXPECT_THAT(broker.run_ok({"verify"}),
              testing::ContainsRegex("[2-9] archived objects are sound"));
  EXPECT_TRUE(contents_of(broker.store) == before);

  const Names objects = objects_in(broker.archive);
  const std::string missing = *objects.begin();
  const std::string damaged = *std::next(objects.begin());
  fs::remove(broker.archive / missing);
  std::string bytes = read_file(broker.archive / damaged);
  bytes[bytes.size() / 2] ^= 1;
  write_file(broker.archive / damaged, bytes);

  const Finished found = broker.run({"verify"});
  EXPECT_EQ(found.exit_code, 1);
  EXPECT_THAT(found.output, HasSubstr(missing));
  EXPECT_THAT(found.output, HasSubstr(damaged));
  EXPECT_THAT(found.errors, HasSubstr("2 of the archived objects are damaged or missing"));
  EXPECT_THAT(broker.run_ok({"repair"}), HasSubstr("cannot mend archived objects"));
}

TEST(StoreVerify, AnArchiveThatIsDownOrLeftOutIsNotCalledDamaged) {
  ArchivingBroker broker;
  broker.start_with_orders();
  broker.outgrow_log();
  broker.stop();

  const std::string config = broker.config();
  const std::string no_archive = config.substr(0, config.find("[archive.folder]"));
  const std::string dead_bucket =
      fmt::format("[archive.s3]\nendpoint = 'http://{}'\nbucket = 'keel'\n", own_address(20999));
  for (const std::string& table : {std::string{}, dead_bucket}) {
    write_file(broker.folder.path() / "other.toml", no_archive + table);
    const Finished found = run_keel({"store", "verify", "-c", "other.toml"}, broker.folder.path(),
                                    {"AWS_ACCESS_KEY_ID=a", "AWS_SECRET_ACCESS_KEY=b"});
    EXPECT_EQ(found.exit_code, 1);
    EXPECT_THAT(found.errors, HasSubstr("cannot verify the archived objects"));
    EXPECT_THAT(found.output + found.errors, Not(HasSubstr("damaged")));
  }
}

TEST(EncryptedArchive, HoldsNoPlainTextAndKeepsItsKeysFromBeingRemoved) {
  const std::string old_key = std::string(64, 'a') + '\n';
  const std::string new_key = std::string(64, 'b') + '\n';
  ArchivingBroker broker;
  const fs::path keys = broker.folder.path() / "keys";
  broker.more_tables = fmt::format("[storage.encrypted]\nkey_file = '{}'", keys.c_str());
  write_file(keys, old_key);
  broker.start_with_orders();
  broker.outgrow_log();
  broker.stop();

  write_file(keys, old_key + new_key);
  broker.start();
  broker.outgrow_log();
  broker.stop();
  broker.start();
  EXPECT_TRUE(becomes([&] { return broker.running().log(); },
                      HasSubstr("The log needs c6908cfe. The archive needs af62aa15, c6908cfe.")));
  EXPECT_TRUE(broker.bodies() == bodies_up_to(broker.sent));
  broker.stop();
  for (const auto& [file, bytes] : contents_of(broker.archive)) {
    EXPECT_FALSE(bytes.find("plain text") != std::string::npos) << file;
    EXPECT_FALSE(bytes.find("orders") != std::string::npos) << file;
  }
  broker.run_ok({"verify"});

  const std::string backup = broker.folder.path() / "backup";
  broker.run_ok({"backup", "--to", backup});
  ArchivingBroker restored;
  restored.more_tables = broker.more_tables;
  restored.run_ok({"restore", backup});
  restored.start();
  EXPECT_TRUE(restored.bodies() == bodies_up_to(broker.sent));

  write_file(keys, new_key);
  const auto names_the_key =
      HasSubstr("the archive has objects under the key with the id af62aa15");
  EXPECT_THAT([&] { broker.start(); }, ThrowsMessage<std::runtime_error>(names_the_key));
  EXPECT_THAT(broker.run({"verify"}).errors, names_the_key);
  EXPECT_THAT(broker.run({"backup", "--to", backup}).errors, names_the_key);
  ArchivingBroker keyless;
  keyless.more_tables = broker.more_tables;
  EXPECT_THAT(keyless.run({"restore", backup}).errors, names_the_key);

  write_file(keys, old_key + new_key);
  broker.start();
  broker.keel({"topic", "delete", "orders"});
  ASSERT_TRUE(eventually([&] {
    broker.hasten();
    return objects_in(broker.archive).empty();
  }));
  broker.stop();
  write_file(keys, new_key);
  EXPECT_NO_THROW(broker.start());
}

}  // namespace
}  // namespace keel::test::stores
