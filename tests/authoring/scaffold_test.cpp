// `keel plugin new`. The interop suite "plugins" builds what it writes.

#include "authoring/fixture.hpp"

namespace keel::test {
namespace {

TEST(PluginNew, PutsTheNameInEveryFile) {
  const TempDir folder;
  ASSERT_EQ(run_keel({"plugin", "new", "filter", "geo"}, folder.path()).exit_code, 0);
  for (const char* file : {"CMakeLists.txt", "filter.cpp", "test.cpp"}) {
    const std::string text = read_file(folder.path() / "filter_geo" / file);
    EXPECT_THAT(text, HasSubstr("geo"));
    EXPECT_THAT(text, ::testing::Not(::testing::ContainsRegex("my_plugin|@KEEL")));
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
}

}  // namespace
}  // namespace keel::test
