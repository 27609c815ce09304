// `keel plugin check`

#include <fmt/core.h>
#include <unistd.h>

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

void expect_flaw_found(const std::string& plugin, const std::string& flaw,
                       const std::string& pattern, Arguments more = {}) {
  SCOPED_TRACE(flaw);
  more.insert(more.begin(), {sample(plugin), "--set", "flaw=" + flaw});
  expect_verdict(std::move(more), pattern);
}

/// Returns the report.
std::string expect_pass(Arguments arguments) {
  arguments.insert(arguments.end(), {"--timeout", "4m"});
  const Finished checked = check_plugin(std::move(arguments));
  EXPECT_EQ(checked.exit_code, 0) << checked.output << checked.errors;
  return checked.output;
}

void expect_pass_with_no_rule_skipped(Arguments arguments) {
  EXPECT_THAT(expect_pass(std::move(arguments)), ::testing::Not(HasSubstr("\nskipped")));
}

class SoundPlugin : public ::testing::TestWithParam<std::string> {};

TEST_P(SoundPlugin, PassesAndHasItsCostMeasured) {
  const bool is_built_in = GetParam().find('.') != std::string::npos;
  const Finished checked =
      check_plugin({is_built_in ? GetParam() : sample(GetParam()), "--timeout", "4m"});
  EXPECT_EQ(checked.exit_code, 0) << checked.output << checked.errors;
  EXPECT_THAT(checked.output, ::testing::ContainsRegex("\ncost .*[0-9] [num]s"));
  EXPECT_THAT(checked.output, ::testing::EndsWith(".so conforms\n"));
}

INSTANTIATE_TEST_SUITE_P(PluginCheck, SoundPlugin,
                         ::testing::Values("filter-c", "filter-cpp", "allocator-c", "allocator-cpp",
                                           "storage-cpp", "filter_v1", "allocator_v1",
                                           "filter.sql92", "storage.faulty", "allocator.sticky",
                                           "interceptor-cpp", "interceptor_broken",
                                           "interceptor_broken_bounded", "authenticator_broken",
                                           "archive-cpp", "archive.folder", "archive_broken"));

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

TEST(PluginCheck, NamesTheRuleThatAnArchiveBreaks) {
  expect_flaw_found("archive_broken", "is_down", "BROKEN +StartsWithItsSettings: out of luck");
  expect_flaw_found("archive_broken", "ignores_the_offset", "BROKEN +ReadsEachRangeOfAnObject");
  expect_flaw_found("archive_broken", "reads_short", "BROKEN +CallsAnObjectDamaged");
  expect_flaw_found("archive_broken", "lists_everything", "BROKEN +ListsEachObjectUnderAPrefix");
  expect_flaw_found("archive_broken", "shares_nothing", "BROKEN +SharesItsObjects");
}

TEST(PluginCheck, NamesTheRuleThatAnAllocatorBreaks) {
  expect_verdict(
      {sample("allocator_broken"), "--set", "flaw=two_owners"},
      "ok +EveryQueueGetsAnOwner\nBROKEN +NoQueueGetsTwoOwners: .*queue 0 has two owners");
  expect_verdict({sample("allocator_broken"), "--set", "flaw=no_owner"},
                 "BROKEN +EveryQueueGetsAnOwner: .*queue");
  expect_flaw_found("allocator_broken_sticky", "keeps_moving",
                    "BROKEN +RepeatsAnAnswerThatComesBackAsPreviousOwners: .*queue 0 moves");
}

TEST(PluginCheck, NamesTheRuleThatAStorageBreaks) {
  expect_flaw_found("storage_broken", "keeps_dropped_queues", "BROKEN +DroppedQueueCannotBeRead",
                    {"--timeout", "4m"});
}

TEST(PluginCheck, RefusesAnOptionOfAnotherKind) {
  expect_verdict({"filter.tag", "--user", "alice"}, "--user is only for authenticator plugins");
  expect_verdict({"filter.tag", "--set", "second.id=1"}, "only for replication plugins");
}

TEST(PluginCheck, NamesHowAndWhereAnInterceptorGoesWrong) {
  const std::string broken = "interceptor_broken";
  const std::string rule = " +AcceptsOrRefusesEveryOrdinarySend: ";
  expect_flaw_found(broken, "fails", "BROKEN" + rule + "intercept fails .*out of luck");
  expect_flaw_found(broken, "throws", "BROKEN" + rule + "intercept threw");
  expect_flaw_found(broken, "babbles", "BROKEN" + rule + "intercept returned 42");
  expect_flaw_found(broken, "gives_no_reason", "BROKEN" + rule + ".*no reason");
  expect_flaw_found(broken, "crashes", "CRASHES" + rule);
  expect_flaw_found(broken, "hangs", "HANGS" + rule, {"--timeout", "2s"});
  expect_flaw_found(broken, "needs_a_body", "CRASHES +CopesWithABodyThatCannotBeRead");
  expect_flaw_found(broken, "keeps_the_topic", "(CRASHES|EXITS) +ReadsASendOnlyWithin");
}

TEST(PluginCheck, MeasuresAnInterceptorInABrokerUnlessItRefusesTheSends) {
  EXPECT_THAT(expect_pass({"interceptor.quota", "--set", "messages=1000000000"}),
              ::testing::ContainsRegex("cost +in a broker, in batches of 64: -?[0-9]+ ns"));
  EXPECT_THAT(expect_pass({"interceptor.require", "--set", "properties=['tenant']"}),
              ::testing::ContainsRegex("skipped in a broker, in batches of 1: .*tenant"));
}

TEST(PluginCheck, NamesHowAndWhereAnAuthenticatorGoesWrong) {
  const auto expect = [](const char* flaw, const std::string& pattern) {
    expect_flaw_found("authenticator_broken", flaw, pattern, {"--user", "alice"});
  };
  const std::string rule = " +AnswersForAnUnknownNameWithoutFailing: ";
  expect("fails", "BROKEN" + rule + ".*out of luck");
  expect("throws", "BROKEN" + rule + "find threw");
  expect("babbles", "BROKEN" + rule + "find returned 42");
  expect("crashes", "CRASHES" + rule);
  expect("gives_no_secret", "BROKEN +DescribesAUserThatItKnows: .*no secret");
  expect("gives_a_bad_address", "BROKEN +DescribesAUserThatItKnows: \"the office\" is no address");
  expect("knows_everybody", "BROKEN +TakesANameLiterally: .*secret of alice");
  expect("expects_a_zero", "(CRASHES|EXITS) +ReadsANameOnlyWithin");
  expect_flaw_found("authenticator_broken", "hangs", "HANGS" + rule, {"--timeout", "2s"});
  expect_verdict({sample("authenticator_broken"), "--user", "bob"}, "find does not know bob");
}

TEST(PluginCheck, PassesSoundAuthenticators) {
  const TempDir folder;
  const std::filesystem::path users = folder.path() / "users.toml";
  write_file(users, "[users.shop]\nsecret = 'a long secret'\naddresses = ['10.0.0.0/8']\n");
  write_file(folder.path() / "shop", "a long secret\n");
  expect_pass_with_no_rule_skipped(
      {"authenticator.file", "--set", "path=" + users.string(), "--user", "shop"});
  expect_pass_with_no_rule_skipped(
      {sample("authenticator-cpp"), "--set", "folder=" + folder.path().string(), "--user", "shop"});
}

TEST(PluginCheck, PassesSoundTransports) {
  expect_pass_with_no_rule_skipped(
      {"transport.remoting", "--set", "nameserver_listen=127.0.0.1:0"});
  expect_pass_with_no_rule_skipped({"transport.grpc"});
  expect_pass_with_no_rule_skipped({"transport.http"});
  expect_pass_with_no_rule_skipped({sample("transport-cpp")});
  expect_pass_with_no_rule_skipped({sample("transport_broken")});
}

TEST(PluginCheck, NamesTheRuleThatATransportBreaks) {
  const std::string broken = "transport_broken";
  const Arguments soon{"--timeout", "4s"};
  expect_flaw_found(broken, "listens_at_once", "BROKEN +OpensNoPortUnlessItIsStarted");
  expect_flaw_found(broken, "reports_port_0", "BROKEN +ReportsTheAddresses.*nothing listens there");
  expect_flaw_found(broken, "needs_a_storage", "CRASHES +StartsOrSaysWhyNotOnANodeWithoutStorage");
  expect_flaw_found(broken, "trusts_its_input", "CRASHES +SurvivesGarbage");
  expect_flaw_found(broken, "leaks_sockets", "BROKEN +FreesTheConnectionsOfClientsThatVanish",
                    soon);
  expect_flaw_found(broken, "waits_for_clients", "HANGS +StopsWithConnectionsOpen", soon);
  expect_flaw_found(broken, "leaks_a_thread", "BROKEN +EndsItsThreadsWhenItStops", soon);
  expect_flaw_found(broken, "lacks_reuse", "BROKEN +StartsAgainOnTheSamePorts: .*SO_REUSEADDR");
  expect_flaw_found(broken, "shares_its_port", "BROKEN +RefusesATakenPort: start succeeds");
}

TEST(PluginCheck, PassesSoundReplicationOnOneNodeAndSaysWhatNeedsTwo) {
  const auto copying_skipped =
      ::testing::ContainsRegex("skipped CopiesTheLogToAFollower: .*second");
  EXPECT_THAT(expect_pass({"replication.standalone"}), copying_skipped);
  EXPECT_THAT(expect_pass({sample("replication_broken")}), copying_skipped);
  EXPECT_THAT(expect_pass({"replication.master_slave"}), HasSubstr("skipped CommitsWhatIsStored"));
}

TEST(PluginCheck, PassesAMasterAndASlave) {
  for (const char* mode : {"mode=sync", "mode=async"}) {
    expect_pass_with_no_rule_skipped({"replication.master_slave", "--set", mode, "--set",
                                      "second.id=1", "--set", "second.master={first}"});
  }
}

TEST(PluginCheck, PassesFailoverWithAnEtcd) {
  // Each test process has a loopback address of its own.
  const pid_t pid = getpid();
  const std::string host =
      fmt::format("127.{}.{}.{}", 1 + (pid >> 16), (pid >> 8) & 255, pid & 255);
  const std::string clients = "http://" + host + ":22379";
  const std::string peers = "http://" + host + ":22380";
  const TempDir folder;
  const KeelProcess etcd{
      {"--data-dir=etcd", "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
       "--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers,
       "--initial-cluster=default=" + peers},
      folder.path(),
      {},
      "etcd"};
  expect_pass_with_no_rule_skipped({"replication.failover", "--set", "etcd=['" + host + ":22379']",
                                    "--set", "id=1", "--set", "second.id=2"});
}

TEST(PluginCheck, NamesTheRuleThatAReplicationBreaks) {
  const std::string broken = "replication_broken";
  const Arguments soon{"--timeout", "2s"};
  expect_flaw_found(broken, "commits_early", "BROKEN +CommitsWhatIsStored.*no replica has stored");
  expect_flaw_found(broken, "reuses_its_epoch", "BROKEN +LeadsInAHigherEpoch.*leads in epoch 1");
  expect_flaw_found(broken, "calls_back", "BROKEN .*calls memo from inside stored or appended");
  expect_flaw_found(broken, "goes_on", "BROKEN +LeavesTheBrokerAloneAfterStop: .*after stop");
  expect_flaw_found(broken, "never_leads", "BROKEN +MakesOneBrokerLead: no broker was told", soon);
  expect_flaw_found(broken, "never_commits", "BROKEN +CommitsWhatIsStored.*got no answer", soon);
  expect_flaw_found(broken, "none", "BROKEN +MakesOneBrokerLead: both brokers lead",
                    {"--set", "second.flaw=none", "--timeout", "2s"});
}

}  // namespace
}  // namespace keel::test
