// The log's formats, and taking it over on SIGHUP.

#include <sstream>

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

struct Logging : ::testing::Test {
  void start(const std::string& log) {
    write_file(folder.path() / "keel.toml", node_toml("", "[log]\nfile = 'keel.log'\n" + log));
    broker.emplace(Arguments{"serve", "-c", "keel.toml"}, folder.path());
    ASSERT_THAT(broker->read_line(), HasSubstr("ready")) << broker->errors();
  }

  void reload(const std::string& log) const {
    write_file(folder.path() / "keel.toml", node_toml("", "[log]\n" + log));
    kill(broker->pid(), SIGHUP);
  }

  std::string logged() const { return exists(file) ? read_file(file) : ""; }
  auto comes_to_log(const char* text) const {
    return becomes([&] { return logged(); }, HasSubstr(text));
  }

  TempDir folder;
  const std::filesystem::path file = folder.path() / "keel.log";
  std::optional<KeelProcess> broker;
};

TEST_F(Logging, EachJsonLineIsOneObjectWhateverItQuotes) {
  start("format = 'json'");
  reload(R"("a\"b\n%v{}" = 1)");
  ASSERT_TRUE(comes_to_log("cannot reload"));
  std::istringstream lines{logged()};
  json last;
  for (std::string line; std::getline(lines, line);) last = json::parse(line);
  EXPECT_THAT((std::vector{last["level"], last["source"]}), ElementsAre("error", "keel"));
  EXPECT_THAT(last["message"].get<std::string>(),
              ::testing::AllOf(::testing::StartsWith("cannot reload"), HasSubstr("%v{}")));
}

TEST_F(Logging, ARotatedFileIsOpenedAgainEvenAfterAMistake) {
  start("");
  std::filesystem::rename(file, folder.path() / "old.log");
  reload("level = 'loud'");
  EXPECT_TRUE(comes_to_log("cannot reload"));
  reload("file = 'keel.log/below'");
  EXPECT_TRUE(comes_to_log("cannot reopen the log"));
}

TEST_F(Logging, AReloadChangesTheLevel) {
  start("level = 'error'");
  EXPECT_EQ(logged(), "");
  reload("file = 'keel.log'");
  EXPECT_TRUE(comes_to_log("reloaded"));
  EXPECT_THAT(logged(), Not(HasSubstr("need a restart")));
}

}  // namespace
}  // namespace keel::test
