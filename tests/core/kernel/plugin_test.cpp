#include "kernel/plugin.hpp"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <filesystem>
#include <initializer_list>
#include <string>

#include "kernel/config.hpp"
#include "kernel/log.hpp"
#include "kernel/plugin_path.hpp"
#include "kernel/settings.hpp"
#include "support/files.hpp"
#include "support/plugin_rig.hpp"
#include "support/results.hpp"
#include "support/temp_dir.hpp"

namespace keel::kernel {
namespace {

using test::fails;
using test::must;
using testing::HasSubstr;

std::filesystem::path sample(const std::string& name) {
  return std::filesystem::path{KEEL_SAMPLE_DIRECTORY} / (name + ".so");
}

PluginId id(std::string_view title) { return must(PluginId::parse(title)); }

const keel_filter& filter_of(const Plugin& plugin) {
  return *static_cast<const keel_filter*>(plugin.descriptor().table);
}

TEST(Plugin, APlainCLibraryLoads) {
  const auto plugin = must(Plugin::load(sample("filter_sample"), id("filter.sample")));

  EXPECT_STREQ(plugin->descriptor().version, "2.5");
  ASSERT_EQ(plugin->settings().size(), 2);
  EXPECT_STREQ(plugin->settings()[1].choices, "eu|us");
  EXPECT_NE(filter_of(*plugin).tags, nullptr);
}

TEST(Plugin, ItsCodeStaysMappedAfterItIsDestroyed) {
  const auto match = filter_of(*must(Plugin::load(sample("filter_sample")))).match;
  EXPECT_EQ(match(nullptr, nullptr, nullptr), KEEL_VERDICT_DELIVER);
}

TEST(Plugin, EntriesPastTheEndOfAShortTableReadAsNull) {
  const auto plugin = must(Plugin::load(sample("without_optional_entry")));
  EXPECT_NE(filter_of(*plugin).destroy, nullptr);
  EXPECT_EQ(filter_of(*plugin).tags, nullptr);
}

TEST(Plugin, EachFaultGetsItsOwnVerdict) {
  const std::initializer_list<std::array<const char*, 2>> cases{
      {"absent", "No such file or directory"},
      {"no_entry", "does not export keel_plugin_entry"},
      {"undefined_symbol", "undefined symbol: defined_nowhere"},
      {"null_descriptor", "keel_plugin_entry returned NULL"},
      {"older_major", "needs plugin SDK 0.1, but this Keel provides 1.1. Rebuild"},
      {"newer_major", "needs plugin SDK 99.1, but this Keel provides 1.1. Upgrade Keel"},
      {"newer_minor", "needs plugin SDK 1.99, but this Keel provides 1.1. Upgrade Keel"},
      {"short_descriptor", "its struct_size is 16"},
      {"unknown_kind", "77 is not a kind of plugin"},
      {"no_name", R"(its descriptor lacks "name")"},
      {"bad_name", R"("Sample" cannot name a plugin)"},
      {"other_abi", "was built with libother"},
      {"no_abi", R"(its descriptor lacks "cxx_abi")"},
      {"no_table", R"(its descriptor lacks "table")"},
      {"no_match", R"(its table lacks "match")"},
      {"no_allocate", R"(its table lacks "allocate")"},
      {"short_table", R"(its table lacks "destroy")"},
      {"short_setting", "its setting_size is 8"},
      {"bad_default", R"(the default of "radius" must be an integer from 1 to 100, but is 500)"},
      {"reserved_setting", R"(it declares the setting "library")"},
  };
  for (const auto& [name, verdict] : cases) {
    const auto plugin = Plugin::load(sample(name));
    ASSERT_FALSE(plugin.ok()) << name;
    EXPECT_THAT(plugin.error().message, HasSubstr(verdict));
    EXPECT_THAT(plugin.error().message, HasSubstr(sample(name)));
  }
}

TEST(Plugin, ALibraryMustHoldThePluginThatWasAskedFor) {
  for (const std::string title : {"filter.geo", "allocator.sample"}) {
    EXPECT_TRUE(fails(Plugin::load(sample("filter_sample"), id(title)), Cause::invalid_argument,
                      "holds filter.sample, not " + title));
  }
}

TEST(PluginId, CannotNameAFileElsewhere) {
  EXPECT_TRUE(fails(PluginId::parse("filter.../x"), Cause::invalid_argument, "cannot name"));
  EXPECT_TRUE(fails(PluginId::parse("filter."), Cause::invalid_argument, "cannot name"));
}

TEST(PluginPath, TheFirstFolderThatHasThePluginWins) {
  const test::TempDir own;
  const PluginPath path{{own.path() / "absent", own.path(), KEEL_SAMPLE_DIRECTORY}};
  EXPECT_EQ(must(path.find(id("filter.sample"))), sample("filter_sample"));

  test::write_file(own.path() / "filter_sample.so", "");
  EXPECT_EQ(must(path.find(id("filter.sample"))), own.path() / "filter_sample.so");
}

TEST(PluginPath, AMissNamesTheFoldersAndTheNearestPlugin) {
  EXPECT_TRUE(fails(PluginPath{{KEEL_SAMPLE_DIRECTORY}}.find(id("filter.simple")), Cause::not_found,
                    "no filter_simple.so in " KEEL_SAMPLE_DIRECTORY R"(. Did you mean "sample"?)"));
}

TEST(PluginHost, ALogLineCannotForgeAnotherOrDriveTheTerminal) {
  test::PluginRig rig;
  rig.host(log_settings()).info(std::string{"é\nerror\r\x1b[2J\u009b"} + '\0');
  EXPECT_EQ(rig.log(), "test: é\\nerror\\x0d\\x1b[2J\\u009b\\x00\n");
}

TEST(PluginHost, CountersWithOneNameAreOne) {
  test::PluginRig rig;
  rig.host(log_settings()).counter("sends", "Sends.").add(2);
  rig.host(log_settings()).counter("sends", "Sends.").add();
  rig.host(log_settings()).counter("pulls", "Pulls.").add();
  EXPECT_EQ(rig.counter("sends"), 3);
}

TEST(PluginHost, TellsTheTimeOfTheInjectedClock) {
  test::PluginRig rig;
  const Host host = rig.host(log_settings());
  const TimeMs before = host.now_ms();
  rig.advance(1500);
  EXPECT_EQ(host.now_ms(), before + 1500);
}

Result<std::unique_ptr<Log>> open_log_file(const std::filesystem::path& file) {
  ConfigValue table = must(parse_config(R"(level = "warning")", "a.toml"));
  must(override_config(table, "file=" + file.string()));
  return open_log(must(Settings::read(log_settings(), table, "log")));
}

TEST(Log, AppendsTheLinesAtOrAboveItsLevelAtOnce) {
  const test::TempDir folder;
  test::write_file(folder.path() / "log", "earlier\n");

  const auto log = must(open_log_file(folder.path() / "log"));
  log->write(KEEL_LOG_INFO, "quiet");
  log->write(KEEL_LOG_WARNING, "loud {}");

  EXPECT_THAT(test::read_file(folder.path() / "log"),
              testing::MatchesRegex("earlier\n[-0-9T:.]+Z warning loud \\{\\}\n"));
}

TEST(Log, AFileThatCannotBeOpenedNamesTheSetting) {
  const test::TempDir folder;
  EXPECT_TRUE(fails(open_log_file(folder.path()), Cause::io, "Is a directory. Set log.file"));
}

}  // namespace
}  // namespace keel::kernel
