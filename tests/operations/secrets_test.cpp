// TLS, the cluster's secret, and keeping secrets out of sight.

#include <cstdlib>

#include "operations/fixture.hpp"
#include "security/certificate.hpp"

namespace keel::test {
namespace {

/// The two settings, for files in `folder`.
std::string certificate_in(const TempDir& folder) {
  const security::Certificate made = must(security::self_signed_certificate());
  write_file(folder.path() / "chain.pem", made.chain);
  write_file(folder.path() / "key.pem", made.key);
  return fmt::format("certificate = '{0}/chain.pem'\nprivate_key = '{0}/key.pem'\n",
                     folder.path().c_str());
}

TEST(Tls, RemotingCarriesLargeMessagesAndCanRefusePlainText) {
  const TempDir folder;
  const BrokerProcess broker{
      node_toml("advertise = 'localhost'", "require_tls = true\n" + certificate_in(folder))};
  const Shell shell{fmt::format("localhost:{}", broker.port("nameserver"))};
  const std::string chain = folder.path() / "chain.pem";
  const std::string lines = std::string(3'000'000, 'x') + "\n" + numbered_lines(0, 5'000);

  shell.keel({"send", "orders", "--tls", chain, "--timeout", "30s"}, lines);
  EXPECT_TRUE(shell.keel({"consume", "orders", "--until-end", "--tls", chain, "--timeout",
                          "30s"}) == lines);
  EXPECT_TRUE(shell.exits(1, {"topic", "list"}, "requires TLS"));
  EXPECT_TRUE(shell.exits(1, {"topic", "list", "--tls", "system"}, "self-signed"));
  EXPECT_TRUE(
      Shell{broker.address("nameserver")}.exits(1, {"topic", "list", "--tls", chain}, "mismatch"));
  EXPECT_EQ(fetch("http://" + broker.address("http") + "/api/topics").status, 200)
      << "the console is a node";
}

TEST(Tls, HttpSpeaksNothingElseOnceItHasACertificate) {
  const TempDir folder;
  const BrokerProcess node{"[transport.http]\nlisten = '127.0.0.1:0'\n" + certificate_in(folder)};
  const std::string place = fmt::format("localhost:{}/routes.js", node.port("http"));
  EXPECT_THAT(fetch("https://" + place, {"--cacert", folder.path() / "chain.pem"}).text,
              HasSubstr("export const routes"));
  EXPECT_EQ(fetch("http://" + place).status, 0);
}

TEST(ClusterSecret, OnlyABrokerThatKnowsItIsRegistered) {
  const BrokerProcess first{node_toml("secret = 'shared'")};
  const auto joining = [&](std::string_view name, std::string_view secret) {
    return node_toml(fmt::format("name = '{}'\nnameservers = ['{}']\n{}", name,
                                 first.address("nameserver"), secret));
  };
  const BrokerProcess without{joining("without", "")};
  const BrokerProcess wrong{joining("wrong", "secret = 'other'")};
  const BrokerProcess right{joining("right", "secret = 'shared'")};
  EXPECT_TRUE(becomes([&] { return without.log(); }, HasSubstr("needs credentials")));
  EXPECT_TRUE(becomes([&] { return wrong.log(); }, HasSubstr("do not share a secret")));
  const Shell shell{first.address("nameserver")};
  EXPECT_TRUE(becomes([&] { return column(shell.report({"cluster", "status"}), "broker"); },
                      ElementsAre("broker-a", "right")));
}

TEST(Secrets, AppearInNoReplyLogOrError) {
  const TempDir folder;
  const BrokerProcess broker{
      node_toml("secret = 'hunter2'",
                "[log]\nlevel = 'debug'\n[users.root]\nsecret = 'hunter3'\nadmin = true")};
  RemotingClient root{broker.address("remoting")};
  root.credentials = {"root", "hunter3"};
  std::string seen = root.call_ok({RequestCode::broker_config}).body;
  for (const char* login : {"root:hunter3", "root:hunter4"}) {
    seen += fetch("http://" + broker.address("http") + "/api/plugins", {"--user", login}).text;
  }
  for (const char* mistake :
       {"secret = 'hunter2'", "[users]\nroot = 'hunter2'", "[users.root]\nsecret = ['hunter2']",
        "[users.root]\nsecrte = 'hunter2'", "[broker]\nsecret = hunter2"}) {
    write_file(folder.path() / "keel.toml", mistake);
    const Finished checked = run_keel({"config", "check", "-c", "keel.toml"}, folder.path());
    EXPECT_THAT(checked.errors, HasSubstr("keel.toml:"));
    seen += checked.errors;
  }
  EXPECT_THAT(seen + broker.log(), Not(HasSubstr("hunter")));
}

TEST(OpenDoors, AreWarnedOfBeyondLoopbackUntilThereAreUsers) {
  const auto log_of = [](const std::string& toml) {
    const TempDir folder;
    write_file(folder.path() / "keel.toml", toml);
    // In a network of its own, "every interface" is none.
    Arguments arguments{"--net", KEEL_EXECUTABLE, "serve", "-c", "keel.toml"};
    // Only the unprivileged need a user namespace for that, and a chroot allows none.
    if (std::system("unshare --net true 2>/dev/null") != 0) {
      arguments.insert(arguments.begin(), "--map-root-user");
    }
    KeelProcess node{arguments, folder.path(), {}, "/usr/bin/unshare"};
    EXPECT_THAT(node.read_line(), HasSubstr("ready")) << node.errors();
    return node.errors();
  };
  const std::string everywhere = "transport.http.listen = '0.0.0.0:0'\n";
  EXPECT_THAT(log_of(everywhere), HasSubstr("with no users"));
  EXPECT_THAT(log_of(everywhere + "users.root.secret = 'x'"), Not(HasSubstr("warning")));
  EXPECT_THAT(BrokerProcess{node_toml()}.log(), Not(HasSubstr("warning")));
}

std::string user_with_secret(const std::string& source) {
  return node_toml("", "[users.root]\nadmin = true\nsecret = " + source);
}

TEST(OutsideSecret, ComesFromAFileAsEditorsSaveItOrFromTheEnvironment) {
  const TempDir folder;
  write_file(folder.path() / "secret", "\xEF\xBB\xBF two words \r\n\r\n");
  for (const std::string& source : {fmt::format("{{ file = '{}/secret' }}", folder.path().c_str()),
                                    std::string{"{ env = 'ROOT' }"}}) {
    const BrokerProcess broker{user_with_secret(source), {"ROOT=two words"}};
    const std::string page = "http://" + broker.address("http") + "/metrics";
    EXPECT_EQ(fetch(page, {"--user", "root:two words"}).status, 200) << source;
    EXPECT_EQ(fetch(page, {"--user", "root:two"}).status, 401) << source;
  }
}

TEST(OutsideSecret, OneThatCannotBeReadStopsTheStartAndIsNotQuoted) {
  const TempDir folder;
  write_file(folder.path() / "two", "hunter2\nhunter3\n");
  write_file(folder.path() / "empty", "\n");
  const auto in_file = [&](const char* name) {
    return fmt::format("{{ file = '{}/{}' }}", folder.path().c_str(), name);
  };
  const std::map<std::string, std::string> causes{{in_file("two"), "on one line"},
                                                  {in_file("empty"), "on one line"},
                                                  {in_file("none"), "No such file"},
                                                  {"{ env = 'UNSET' }", "UNSET is unset"},
                                                  {"{ text = 'hunter2' }", "{ file = "}};
  for (const auto& one : causes) {
    EXPECT_THAT(
        [&] { const BrokerProcess broker{user_with_secret(one.first)}; },
        ::testing::ThrowsMessage<std::runtime_error>(::testing::AllOf(
            HasSubstr(one.second), Not(HasSubstr("hunter")), Not(HasSubstr("must be a secret")))));
  }
}

TEST(KeyFile, IsReadByConfigCheckWhichOpensNoStore) {
  const TempDir folder;
  write_file(folder.path() / "keel.toml", R"(
      transport.remoting = {}
      replication.standalone = {}
      storage.commitlog.path = "data"
      storage.encrypted.key_file = "keys")");
  const auto check = [&] {
    return run_keel({"config", "check", "-c", "keel.toml"}, folder.path());
  };
  EXPECT_THAT(check().errors, HasSubstr("the key file \"keys\" cannot be read: No such file"));
  write_file(folder.path() / "keys", "abc");
  EXPECT_THAT(check().errors, HasSubstr("64 hex digits on line 1"));
  write_file(folder.path() / "keys", std::string(64, '1'));
  EXPECT_EQ(check().exit_code, 0);
  EXPECT_FALSE(exists(folder.path() / "data"));
}

}  // namespace
}  // namespace keel::test
