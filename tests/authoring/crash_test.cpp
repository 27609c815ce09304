// Filters and allocators that crash `keel serve`, or never return.

#include <fmt/core.h>
#include <sys/resource.h>

#include <cstring>

#include "authoring/fixture.hpp"

namespace keel::test {
namespace {

using ::testing::Not;

class PluginCrash : public ::testing::Test {
 protected:
  PluginCrash() {
    const rlimit no_core_files{};
    setrlimit(RLIMIT_CORE, &no_core_files);
    install("filter_broken");
    start();
    shell().keel({"send", "orders"}, "Lyon\n");
  }

  void install(const std::string& library) const {
    write_file(folder.path() / "plugin.so", read_file(sample(library)));
  }

  void launch(const std::string& tables = {}) {
    write_file(folder.path() / "keel.toml", R"(
        transport.remoting = { listen = "127.0.0.1:0", nameserver_listen = "127.0.0.1:0" }
        replication.standalone = {}
        storage.commitlog.path = "data"
        filter.tag = {}
        filter.my_plugin.library = "plugin.so"
        topics.orders.queues = 1
        )" + tables);
    broker.emplace(Arguments{"serve", "-c", "keel.toml", "--ready-file", "ready"}, folder.path());
  }

  void start(const std::string& tables = {}) {
    launch(tables);
    if (broker->read_line().empty()) throw std::runtime_error(broker->errors());
    name_server = json::parse(read_file(folder.path() / "ready")).at("nameserver");
  }

  Shell shell() const { return Shell{name_server}; }

  static Arguments consume(const std::string& expression) {
    return {"consume", "orders", "--count", "1", "--sql", "my_plugin: " + expression};
  }

  /// Returns the signal that the broker died of.
  int crash(const std::string& flaw = "crashes") {
    const Shell user = shell();
    const KeelProcess consumer = user.start(consume(flaw));
    return broker->wait() - 128;
  }

  void crash_and_restart() {
    EXPECT_EQ(crash(), SIGABRT);
    start();
  }

  std::string last_line() const {
    const std::string errors = broker->errors();
    return errors.substr(errors.rfind('\n', errors.size() - 2) + 1);
  }

  TempDir folder;
  std::optional<KeelProcess> broker;
  std::string name_server;
};

TEST_F(PluginCrash, TheLastLineNamesThePluginTheCallAndTheMessage) {
  for (const auto& [flaw, signal] : {std::pair{"crashes", SIGABRT},
                                     {"writes to a read-only page", SIGSEGV},
                                     {"overflows its stack", SIGSEGV},
                                     {"raises SIGBUS", SIGBUS},
                                     {"raises SIGFPE", SIGFPE},
                                     {"raises SIGILL", SIGILL}}) {
    EXPECT_EQ(crash(flaw), signal) << flaw;
    EXPECT_THAT(last_line(), HasSubstr(fmt::format("filter.my_plugin crashed with SIG{} in match, "
                                                   "on topic orders, queue 0, offset 0",
                                                   sigabbrev_np(signal))));
    std::filesystem::remove(folder.path() / "data/crashes");
    start();
  }
}

TEST_F(PluginCrash, CallingExitCountsAsOne) {
  crash_and_restart();
  crash("calls exit");
  EXPECT_THAT(last_line(), HasSubstr("filter.my_plugin called exit in match, on topic orders"));
  start();
  EXPECT_THAT(broker->errors(), HasSubstr("filter.my_plugin is disabled"));
}

TEST_F(PluginCrash, TwoInARowDisableThePluginUntilItsLibraryChanges) {
  crash_and_restart();
  EXPECT_THAT(broker->errors(), Not(HasSubstr("disabled")));
  crash_and_restart();
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(broker->errors(), HasSubstr("filter.my_plugin is disabled"));
    EXPECT_TRUE(shell().exits(1, consume("crashes"), "is disabled"));
    EXPECT_THAT(shell().run({"doctor", "--watch", "1ms"}).output,
                HasSubstr("filter.my_plugin on replica 0 of broker broker-a: stuck or disabled"));
    EXPECT_EQ(shell().keel({"consume", "orders", "--count", "1"}), "Lyon\n");
    EXPECT_EQ(broker->stop(SIGTERM), 0);
    if (run == 1) install("filter_lenient");
    start();
  }
  EXPECT_EQ(shell().keel(consume("crashes")), "Lyon\n");
}

TEST_F(PluginCrash, AReloadEnablesThePluginForGood) {
  crash_and_restart();
  crash_and_restart();
  kill(broker->pid(), SIGHUP);
  ASSERT_TRUE(becomes([&] { return broker->errors(); }, HasSubstr("reloaded")));
  EXPECT_EQ(shell().keel(consume("works")), "Lyon\n");
  crash_and_restart();
  EXPECT_EQ(shell().keel(consume("works")), "Lyon\n");
}

TEST_F(PluginCrash, ARunThatEndsAnotherWayStartsTheCountAgain) {
  crash_and_restart();
  EXPECT_EQ(broker->stop(SIGABRT), 128 + SIGABRT);
  EXPECT_THAT(broker->errors(), Not(HasSubstr("crashed")));
  start();
  crash_and_restart();
  EXPECT_EQ(shell().keel(consume("works")), "Lyon\n");
}

TEST_F(PluginCrash, TheDoctorNamesAFilterThatNeverReturnsAndTheStopIsStillClean) {
  const Shell user = shell();
  const KeelProcess consumer = user.start(consume("hangs"));
  const auto diagnosis = [&] { return user.run({"doctor", "--watch", "1ms"}).output; };
  ASSERT_TRUE(becomes(diagnosis, HasSubstr("filter.my_plugin on replica 0")));
  EXPECT_THAT(diagnosis(), ::testing::ContainsRegex("evidence: .*match.*hangs"));
  EXPECT_EQ(user.keel({"consume", "orders", "--count", "1"}), "Lyon\n");
  EXPECT_EQ(broker->stop(SIGTERM), 0) << broker->errors();
}

TEST_F(PluginCrash, ADamagedRecordDisablesNothing) {
  broker->stop(SIGTERM);
  write_file(folder.path() / "data/crashes", "filter.my_plugin \xff 99999999999999999999\nx");
  start();
  EXPECT_EQ(shell().keel(consume("works")), "Lyon\n");
}

TEST_F(PluginCrash, AnAllocatorThatCrashesEachStartIsDisabledToo) {
  const std::string table = fmt::format("allocator.broken = {{ library = '{}', flaw = 'crashes' }}",
                                        sample("allocator_broken"));
  broker->stop(SIGTERM);
  for (int run = 0; run < 2; ++run) {
    launch(table);
    EXPECT_EQ(broker->wait(), 128 + SIGABRT);
    EXPECT_THAT(last_line(), HasSubstr("allocator.broken crashed with SIGABRT in create"));
  }
  start(table);
  EXPECT_THAT(broker->errors(), HasSubstr("allocator.broken is disabled"));
  EXPECT_EQ(shell().keel(consume("works")), "Lyon\n");
}

}  // namespace
}  // namespace keel::test
