// Where a configuration may name an archive.

#include "plugins/archive/fixture.hpp"

namespace keel::test {
namespace {

constexpr const char* memory_broker = "[storage.memory]\n[replication.standalone]\n";

Finished check_config(const std::string& tables) {
  const TempDir folder;
  write_file(folder.path() / "keel.toml", "[transport.remoting]\n" + tables);
  Finished checked = run_keel({"config", "check", "-c", "keel.toml"}, folder.path());
  EXPECT_FALSE(std::filesystem::exists(folder.path() / "archive"));
  return checked;
}

TEST(ArchivePlan, ABrokerMayHaveOneArchive) {
  const Finished one = check_config(fmt::format("{}[archive.folder]", memory_broker));
  EXPECT_EQ(one.exit_code, 0) << one.errors;
  EXPECT_THAT(check_config(fmt::format("{}[archive.folder]\n[archive.s3]", memory_broker)).errors,
              HasSubstr("a broker has one archive, but both [archive.folder]"));
}

TEST(ArchivePlan, ANodeWithoutAStorageHasNone) {
  EXPECT_THAT(check_config("[archive.folder]").errors,
              HasSubstr("[archive.folder] needs a storage"));
}

TEST(ArchivePlan, TheCheckFindsAWrongSetting) {
  EXPECT_THAT(check_config(fmt::format("{}[archive.s3]\nbucket = 'keel'", memory_broker)).errors,
              HasSubstr("endpoint must be a URL"));
}

}  // namespace
}  // namespace keel::test
