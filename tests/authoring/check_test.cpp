// `keel plugin check`

#include "authoring/fixture.hpp"

namespace keel::test {
namespace {

Finished check_plugin(Arguments arguments) {
  arguments.insert(arguments.begin(), {"plugin", "check"});
  return run_keel(std::move(arguments), TempDir{}.path());
}

void expect_verdict(Arguments arguments, const std::string& pattern) {
  const Finished checked = check_plugin(std::move(arguments));
  EXPECT_EQ(checked.exit_code, 1);
  EXPECT_THAT(checked.output, ::testing::ContainsRegex(pattern));
}

class SoundPlugin : public ::testing::TestWithParam<std::string> {};

TEST_P(SoundPlugin, PassesAndHasItsCostMeasured) {
  const bool is_built_in = GetParam().find('.') != std::string::npos;
  const Finished checked =
      check_plugin({is_built_in ? GetParam() : sample(GetParam()), "--timeout", "4m"});
  EXPECT_EQ(checked.exit_code, 0) << checked.output << checked.errors;
  EXPECT_THAT(checked.output, ::testing::ContainsRegex("\ncost .*[0-9] [num]s"));
}

INSTANTIATE_TEST_SUITE_P(PluginCheck, SoundPlugin,
                         ::testing::Values("filter-c", "filter-cpp", "allocator-c", "allocator-cpp",
                                           "storage-cpp", "filter_v1", "allocator_v1",
                                           "filter.sql92", "storage.faulty"));

TEST(PluginCheck, LeavesAStoreAloneThatSetNames) {
  const TempDir store;
  const Finished checked = check_plugin(
      {"storage.commitlog", "--set", "path=" + store.path().string(), "--timeout", "4m"});
  EXPECT_EQ(checked.exit_code, 0) << checked.output;
  EXPECT_TRUE(std::filesystem::is_empty(store.path()));
}

TEST(PluginCheck, NamesWhatKeepsALibraryFromLoading) {
  expect_verdict({sample("newer_major")}, "BROKEN +Loads: .*99");
  expect_verdict({sample("short_table")}, "BROKEN +Loads: .*destroy");
}

TEST(PluginCheck, NamesHowAndWhereAFilterGoesWrong) {
  const auto with = [](const char* flaw) -> Arguments {
    return {sample("filter_broken"), "--expression", flaw};
  };
  const std::string rule = " +GivesAVerdictOnEveryOrdinaryMessage: ";
  expect_verdict(with("throws"), "BROKEN" + rule + "match .*out of luck");
  expect_verdict(with("babbles"), "BROKEN" + rule + "match returned 42");
  expect_verdict(with("crashes"), "CRASHES" + rule + "Aborted");
  expect_verdict(with("exits"), "EXITS" + rule + "it ended the process, with code 0");
  Arguments hangs = with("hangs");
  hangs.insert(hangs.end(), {"--timeout", "2s"});
  expect_verdict(hangs, "HANGS" + rule + "no answer within 2000 ms");
}

TEST(PluginCheck, NamesTheRuleThatAnAllocatorBreaks) {
  expect_verdict(
      {sample("allocator_broken"), "--set", "flaw=two_owners"},
      "ok +EveryQueueGetsAnOwner\nBROKEN +NoQueueGetsTwoOwners: .*queue 0 has two owners");
  expect_verdict({sample("allocator_broken"), "--set", "flaw=no_owner"},
                 "BROKEN +EveryQueueGetsAnOwner: .*queue");
}

}  // namespace
}  // namespace keel::test
