// How the built `keel` starts, refuses to start, and stops.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>
#include <initializer_list>
#include <string>
#include <vector>

#include "support/broker_process.hpp"
#include "support/files.hpp"
#include "support/keel_process.hpp"
#include "support/temp_dir.hpp"

namespace keel::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr const char* any_ports = R"([transport.remoting]
listen = "127.0.0.1:0"
nameserver_listen = "127.0.0.1:0"
)";

/// Six lines that make a broker, and then `more`.
std::string broker_with(const std::string& more = "") {
  return any_ports + ("[replication.standalone]\n[storage.commitlog]\nreserve = 0\n" + more);
}

std::string sample(const std::string& name) { return KEEL_SAMPLE_DIRECTORY "/" + name + ".so"; }

class Keel : public testing::Test {
 protected:
  const fs::path& folder() const { return folder_.path(); }

  Finished run(const std::vector<std::string>& arguments) const {
    return run_keel(arguments, folder());
  }

  void configure(const std::string& toml) const { write_file(folder() / "keel.toml", toml); }

  void expect_refusal(const std::string& toml, std::initializer_list<std::string> phrases) const {
    configure(toml);
    KeelProcess keel{{"serve", "-c", "keel.toml"}, folder()};
    ASSERT_EQ(keel.read_line(), "");
    EXPECT_EQ(keel.wait(), 1);
    for (const std::string& phrase : phrases) EXPECT_THAT(keel.errors(), HasSubstr(phrase));
  }

 private:
  TempDir folder_;
};

using Startup = Keel;
using ConfigCheck = Keel;
using PluginShow = Keel;
using CommandLine = Keel;

TEST_F(Startup, AMissingLibraryStopsIt) {
  expect_refusal(broker_with("[filter.tags]"),
                 {"cannot load [filter.tags] (keel.toml:7)", "no filter_tags.so in",
                  R"(Did you mean "tag"?)", "KEEL_PLUGIN_PATH"});
  expect_refusal(broker_with("[filter.geo]\nlibrary = 'libgeo.so'"),
                 {"(keel.toml:7): libgeo.so: No such file", "Give the path"});
}

TEST_F(Startup, AFileThatIsNoPluginStopsIt) {
  write_file(folder() / "notes.so", std::string(100, 'x'));
  expect_refusal(broker_with("[filter.geo]\nlibrary = 'notes.so'"),
                 {"keel.toml:7", "notes.so: invalid ELF header", "A plugin is a shared library"});
  expect_refusal(broker_with("[filter.geo]\nlibrary = '" + sample("no_entry") + "'"),
                 {"keel.toml:7", "is not a Keel plugin", "Define that function"});
}

TEST_F(Startup, AWrongSdkVersionStopsIt) {
  expect_refusal(broker_with("[filter.sample]\nlibrary = '" + sample("newer_major") + "'"),
                 {"keel.toml:7", "needs plugin SDK 99.1", "Upgrade Keel, or rebuild the plugin"});
}

TEST_F(Startup, TwoStoragesStopIt) {
  expect_refusal(
      broker_with("[storage.memory]"),
      {"[storage.commitlog] (keel.toml:5) and [storage.memory] (keel.toml:7)", "Remove one."});
}

TEST_F(Startup, AnUnknownKeyOrTableStopsIt) {
  expect_refusal(
      broker_with("flsh = 'sync'"),
      {R"(keel.toml:7: [storage.commitlog] has no setting "flsh". Did you mean "flush"?)"});
  expect_refusal(broker_with("[topic.orders]"),
                 {R"(keel.toml:7: there is no table [topic]. Did you mean "topics"?)"});
  expect_refusal(broker_with("[topics]\nqueues = 4"), {"keel.toml:8", "like [topics.NAME]"});
  expect_refusal(broker_with("[filter]"), {"keel.toml:7: [filter] names no plugin"});
  expect_refusal("name = 'a'\n" + broker_with(), {"keel.toml:1", "like [broker]"});
}

TEST_F(Startup, AMissingPartStopsIt) {
  const std::string ports = any_ports;
  expect_refusal("", {"keel.toml: no transport is named", "Add a [transport.NAME] table"});
  expect_refusal(ports + "[storage.memory]", {"needs a replication plugin", "[replication.NAME]"});
  expect_refusal(ports + "[filter.tag]", {"keel.toml:4: [filter.tag] needs a storage"});
  expect_refusal(ports + "[topics.orders]", {"keel.toml:4: [topics.orders] needs a storage"});
}

TEST_F(Startup, ABusyPortStopsIt) {
  const BrokerProcess first{broker_with()};
  const std::string& busy = first.address("remoting");
  expect_refusal(
      "[transport.remoting]\nlisten = '" + busy + "'\n[storage.memory]\n[replication.standalone]",
      {"cannot start [transport.remoting] (keel.toml:1)", busy, "in use", "listen"});
  expect_refusal(
      "[transport.grpc]\nlisten = '" + busy + "'\n[storage.memory]\n[replication.standalone]",
      {"cannot start [transport.grpc] (keel.toml:1)", busy, "in use", "listen"});
}

TEST_F(Startup, AnUnusableCertificateStopsIt) {
  const std::string grpc =
      "[storage.memory]\n[replication.standalone]\n[transport.grpc]\nlisten = '127.0.0.1:0'\n"
      "certificate = 'keel.toml'\n";
  expect_refusal(grpc, {"set both certificate and private_key"});
  expect_refusal(grpc + "private_key = 'keel.toml'", {"[transport.grpc]", "as certificate", "PEM"});
}

TEST_F(Startup, AFolderThatCannotBeWrittenStopsIt) {
  // Permissions would not stop root, but nobody can make a folder inside a file.
  write_file(folder() / "file", "");
  expect_refusal(
      broker_with("path = 'file/data'"),
      {"cannot start [storage.commitlog] (keel.toml:5)", "file/data", "Not a directory", "path"});
}

TEST_F(Startup, ABadTopicNameStopsItBeforeAnythingIsStored) {
  expect_refusal(broker_with("[topics.'no spaces']"), {"no spaces"});
  EXPECT_FALSE(fs::exists(folder() / "data"));
}

TEST_F(Startup, ItPrintsOneReadyLineAndStopsCleanlyOnASignal) {
  for (const int signal : {SIGTERM, SIGINT}) {
    // With no conf/keel.toml here, this is the default file that was installed beside it.
    KeelProcess keel{
        {"serve", "--set", "transport.remoting.listen=127.0.0.1:0", "--set",
         "transport.remoting.vip_listen=127.0.0.1:0", "--set", "transport.grpc.listen=127.0.0.1:0",
         "--set", "transport.http.listen=127.0.0.1:0", "--set",
         "transport.remoting.nameserver_listen=127.0.0.1:0"},
        folder()};
    ASSERT_THAT(keel.read_line(),
                testing::MatchesRegex("ready( [a-z_]+=127.0.0.1:[1-9][0-9]*){5}\n"))
        << keel.errors();

    EXPECT_EQ(keel.stop(signal), 0);
    EXPECT_EQ(keel.read_line(), "");
    EXPECT_THAT(keel.errors(), HasSubstr("keel: stopping"));
    EXPECT_THAT(keel.errors(), testing::Not(testing::ContainsRegex("Z (warning|error) ")));
  }
}

TEST_F(Startup, SigpipeDoesNotStopIt) {
  BrokerProcess broker{broker_with()};
  ASSERT_EQ(kill(broker.pid(), SIGPIPE), 0);
  EXPECT_EQ(broker.terminate(), 0);
}

TEST_F(Startup, AFileWithNoStorageIsANameServer) {
  BrokerProcess node{any_ports};
  EXPECT_NE(node.port("nameserver"), 0);
  EXPECT_THAT(node.log(), HasSubstr("running as a name server"));
  EXPECT_EQ(node.terminate(), 0);
}

TEST_F(ConfigCheck, EveryFileInConfPasses) {
  int checked = 0;
  for (const auto& file : fs::directory_iterator{KEEL_SOURCE_DIRECTORY "/conf"}) {
    const Finished check = run({"config", "check", "-c", file.path()});
    EXPECT_EQ(check.exit_code, 0) << check.errors;
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

TEST_F(ConfigCheck, OpensNoPortNoStoreAndNoLog) {
  const BrokerProcess running{broker_with()};
  configure(broker_with("[log]\nfile = 'keel.log'"));

  const Finished check = run({"config", "check", "-c", "keel.toml", "--set",
                              "transport.remoting.listen=" + running.address("remoting")});

  EXPECT_EQ(check.exit_code, 0) << check.errors;
  EXPECT_FALSE(fs::exists(folder() / "data"));
  EXPECT_FALSE(fs::exists(folder() / "keel.log"));
}

TEST_F(ConfigCheck, FindsWhatOnlyTheBrokerKnows) {
  const Finished check = run({"config", "check", "--set", "topics.'no spaces'.queues=1"});
  EXPECT_EQ(check.exit_code, 1);
  EXPECT_THAT(check.errors, HasSubstr("no spaces"));
}

TEST_F(ConfigCheck, FindsSettingsThatDoNotGoTogether) {
  const std::string slave =
      std::string{any_ports} + "\n[storage.memory]\n[replication.master_slave]";
  const std::initializer_list<std::array<const char*, 2>> cases{
      {"replication.master_slave.id=1", "Set master"},
      {"topics.orders.write_queues=9", "nobody could read 1"},
      {"transport.remoting.certificate=absent.pem", "private_key"},
      {"transport.http.certificate=absent.pem", "private_key"},
      {"transport.grpc.certificate=absent.pem", "private_key"}};
  configure(slave);
  for (const auto& [setting, complaint] : cases) {
    EXPECT_THAT(run({"config", "check", "-c", "keel.toml", "--set", setting}).errors,
                HasSubstr(complaint));
  }
}

TEST_F(ConfigCheck, PrefersTheWorkingDirectorysFile) {
  fs::create_directory(folder() / "conf");
  write_file(folder() / "conf/keel.toml", any_ports);
  EXPECT_EQ(run({"config", "check"}).output,
            "conf/keel.toml is valid: a name server with transport.remoting\n");
}

TEST_F(ConfigCheck, FindsAThirdPartyPluginByLibraryOrByPath) {
  const Finished by_library =
      run({"config", "check", "--set", "filter.sample.library=" + sample("filter_sample")});
  EXPECT_THAT(by_library.output, HasSubstr("filter.sample")) << by_library.errors;

  const Finished by_path = run_keel({"config", "check", "--set", "filter.sample.radius=9"},
                                    folder(), {"KEEL_PLUGIN_PATH=absent:" KEEL_SAMPLE_DIRECTORY});
  EXPECT_THAT(by_path.output, HasSubstr("filter.sample")) << by_path.errors;
}

TEST_F(PluginShow, DescribesALibrary) {
  const std::string library = sample("filter_sample");
  EXPECT_EQ(run({"plugin", "show", library}).output, R"(# Delivers everything.
# Version 2.5, for SDK 1.1, in )" + library + R"(
# Also called ALL, ANY
[filter.sample]

# How far to look.
# Takes an integer from 1 to 100.
radius = 5

# Where to look.
# Takes "eu" or "us".
# region = (unset)
)");
}

TEST_F(PluginShow, PrintsWhatAConfigurationAccepts) {
  std::string toml;
  for (const char* plugin : {"transport.remoting", "storage.commitlog", "replication.standalone"}) {
    toml += run({"plugin", "show", plugin}).output;
  }
  configure(toml);
  EXPECT_THAT(run({"config", "check", "-c", "keel.toml"}).output, HasSubstr("is valid: a broker"));
}

TEST_F(CommandLine, ExitCodesTellFailureFromMisuse) {
  EXPECT_EQ(run({"--help"}).exit_code, 0);
  EXPECT_THAT(run({"--version"}).output, testing::MatchesRegex("keel [0-9.]+\n"));
  EXPECT_EQ(run({"serve", "-c", "absent.toml"}).exit_code, 1);
  EXPECT_EQ(run({"plugin", "show", "filter.absent"}).exit_code, 1);
  EXPECT_EQ(run({}).exit_code, 2);
  EXPECT_EQ(run({"config"}).exit_code, 2);
  EXPECT_EQ(run({"plugin", "show"}).exit_code, 2);
  EXPECT_THAT(run({"config", "check", "--frobnicate"}).errors,
              HasSubstr("--frobnicate. See `keel config check --help`."));
}

}  // namespace
}  // namespace keel::test
