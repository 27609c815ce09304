// `keel plugin new`. The interop suite "plugins" builds what it writes.

#include "authoring/fixture.hpp"

namespace keel::test {
namespace {

TEST(PluginNew, WritesEachTemplateWithItsNameAndTheInstallation) {
  const TempDir folder;
  const std::vector<std::pair<std::string, std::string>> templates{
      {"filter", "cpp"},    {"filter", "c"},      {"filter", "rust"},     {"filter", "go"},
      {"allocator", "cpp"}, {"allocator", "c"},   {"interceptor", "cpp"}, {"authenticator", "cpp"},
      {"storage", "cpp"},   {"transport", "cpp"}, {"broker", "cpp"},      {"archive", "cpp"}};
  for (const auto& [kind, language] : templates) {
    const std::string name = "geo_" + language;
    const std::filesystem::path project = folder.path() / (kind + "_" + name);
    SCOPED_TRACE(project.string());
    ASSERT_EQ(
        run_keel({"plugin", "new", kind, name, "--language", language}, folder.path()).exit_code,
        0);
    EXPECT_THAT(read_file(project / "CMakeLists.txt"), HasSubstr(name));
    for (const std::filesystem::path& file : std::filesystem::directory_iterator{project}) {
      EXPECT_THAT(read_file(file), ::testing::Not(::testing::ContainsRegex("my_plugin|@KEEL")));
    }
  }
}

TEST(PluginNew, RefusesWhatItCannotMakeAndOverwritesNothing) {
  const TempDir folder;
  write_file(folder.path() / "filter.cpp", "mine");
  const Shell shell{""};
  EXPECT_TRUE(shell.exits(1, {"plugin", "new", "filter", "geo", "--out", folder.path()}, "empty"));
  EXPECT_EQ(read_file(folder.path() / "filter.cpp"), "mine");
  EXPECT_TRUE(shell.exits(2, {"plugin", "new", "filter", "../Geo"}, "lower-case"));
  EXPECT_TRUE(shell.exits(2, {"plugin", "new", "storage", "s3", "--language", "c"}, "C++"));
  EXPECT_TRUE(shell.exits(2, {"plugin", "new", "interceptor", "audit", "--language", "go"}, "C++"));
}

}  // namespace
}  // namespace keel::test
