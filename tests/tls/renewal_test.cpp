// Renewing certificates, and hearing of their expiry in time.

#include <csignal>

#include "operations/reloadable_broker.hpp"
#include "tls/fixture.hpp"

namespace keel::test {
namespace {

using testing::AllOf;

/// What `openssl s_client` prints, which includes the subject of the server's certificate.
std::string handshake_with(const std::string& address) {
  return KeelProcess{
      {"s_client", "-nameopt", "RFC2253", "-alpn", "h2", "-connect", address}, "/", {}, "openssl"}
      .read_rest();
}

Finished check_config(const std::string& toml) {
  const TempDir folder;
  write_file(folder.path() / "keel.toml", toml);
  return run_keel({"config", "check", "-c", "keel.toml"}, folder.path());
}

struct Renewal : testing::Test {
  static void expect_all_ports_to_show(const BrokerProcess& node, const std::string& name) {
    for (const char* port : {"remoting", "nameserver", "grpc", "http"})
      EXPECT_THAT(handshake_with(node.address(port)), HasSubstr("subject=CN=" + name)) << port;
  }

  Authority authority;
  Identity own = authority.issue({.subject = "/CN=first"});
};

TEST_F(Renewal, SighupRenewsEveryPortAndDropsNoConnection) {
  const BrokerProcess node{node_toml() + grpc_table + authority.table(own)};
  expect_all_ports_to_show(node, "first");
  const TempDir folder;
  write_file(folder.path() / "old-ca.pem", read_file(authority.file()));
  auto producer = must(
      client::Producer::create({.connection = {.nameservers = node.address("nameserver"),
                                               .tls_authorities = folder.path() / "old-ca.pem"}}));
  ASSERT_TRUE(producer.send({.topic = "orders", .body = "a"}).ok());

  Authority next{"next CA"};
  own.overwrite_with(next.issue({.subject = "/CN=second"}));
  write_file(authority.file(), read_file(next.file()));
  expect_all_ports_to_show(node, "first");
  kill(node.pid(), SIGHUP);
  ASSERT_TRUE(logs(node, "took over a renewed file: the certificate \"CN=second\""));
  expect_all_ports_to_show(node, "second");
  // It could not connect again, because it does not trust the new authority.
  EXPECT_TRUE(producer.send({.topic = "orders", .body = "b"}).ok());
}

TEST_F(Renewal, ABadFileKeepsTheOldCertificate) {
  const BrokerProcess node{node_toml() + grpc_table + authority.table(own)};
  const auto expect_refusal = [&](const Identity& offered, const std::string& reason) {
    own.overwrite_with(offered);
    kill(node.pid(), SIGHUP);
    EXPECT_TRUE(logs(node, reason));
    expect_all_ports_to_show(node, "first");
  };
  const Identity good = authority.issue({.subject = "/CN=second"});
  const Identity cut = authority.issue();
  write_file(cut.certificate,
             read_file(cut.certificate) + read_file(authority.file()).substr(0, 200));
  Authority stranger{"another CA"};
  expect_refusal({good.certificate, cut.key}, "is not the key of the first certificate");
  expect_refusal(cut, "or a damaged one");
  expect_refusal(authority.issue({.days = -1}), "expired on");
  expect_refusal(authority.issue({.names = "DNS:elsewhere"}), "does not name 127.0.0.1");
  expect_refusal(stranger.issue(), "nodes that trust");
  EXPECT_THAT(node.log(), AllOf(HasSubstr("keeping the old"), Not(HasSubstr("took over"))));
}

TEST_F(Renewal, TheCheckTheStartAndSighupRefuseTheSameCertificates) {
  const EtcdProcess etcd{&own};
  const TempDir store;
  const Identity used = authority.issue();
  const std::string toml = fmt::format(R"(
      broker.advertise = "localhost"
      transport.remoting.listen = "127.0.0.1:0"
      storage.commitlog.path = "{}/store"
      replication.failover = {{ id = 1, listen = "127.0.0.1:0", etcd = ["{}"] }})",
                                       store.path().c_str(), etcd.url()) +
                           authority.table(used);
  const std::string names = "DNS:localhost,IP:127.0.0.1";
  used.overwrite_with(authority.issue({.names = names}));
  EXPECT_EQ(check_config(toml).errors, "");
  const BrokerProcess node{toml};
  const std::vector<std::pair<CertificateRequest, std::string>> cases{
      {{.names = "IP:127.0.0.1"}, "does not name localhost"},
      {{.names = "DNS:localhost"}, "does not name 127.0.0.1"},
      {{.names = names, .usage = "serverAuth"}, "is not for clientAuth"}};
  for (const auto& [request, reason] : cases) {
    used.overwrite_with(authority.issue(request));
    const Finished checked = check_config(toml);
    EXPECT_EQ(checked.exit_code, 1);
    EXPECT_THAT(checked.errors, HasSubstr(reason));
    EXPECT_THAT([&] { BrokerProcess{toml}; },
                testing::ThrowsMessage<std::runtime_error>(HasSubstr(reason)));
    kill(node.pid(), SIGHUP);
    EXPECT_TRUE(logs(node, "keeping the old certificates: " + used.certificate + " " + reason));
  }
}

TEST_F(Renewal, ANameServerMayBeDialledByANameSoALackingAddressIsAWarning) {
  const std::string toml =
      "broker.nameservers = ['127.0.0.1:1']\ntransport.http.listen = '127.0.0.1:0'\n"
      "transport.remoting.nameserver_listen = '127.0.0.1:0'" +
      authority.table(authority.issue({.names = "DNS:localhost"}));
  const Finished checked = check_config(toml);
  EXPECT_THAT(checked.output, HasSubstr("is valid: a name server"));
  EXPECT_THAT(checked.errors, AllOf(HasSubstr("warning"), HasSubstr("does not name 127.0.0.1")));
}

TEST_F(Renewal, TheLogsSayWhatAReloadDidWithTheCertificates) {
  const std::string toml = node_toml() + authority.table(own);
  ReloadableBroker node{toml};
  own.overwrite_with(authority.issue({.days = -1}));
  EXPECT_THAT(node.reload(toml), AllOf(HasSubstr(R"("failed" reason="a certificate was refused)"),
                                       Not(HasSubstr(R"(outcome="done")"))));
  own.overwrite_with(authority.issue());
  EXPECT_THAT(node.reload(toml + "mistake"),
              AllOf(HasSubstr("nothing but the certificates has changed"),
                    HasSubstr(R"("renew certificate" subject=")" + own.certificate)));
  EXPECT_THAT(node.reload(toml + "mistake"), HasSubstr("so nothing has changed"));
}

TEST_F(Renewal, IndentedFilesWorkAndOtherEncodingsAreNamed) {
  const std::string toml = node_toml() + authority.table(own);
  for (const auto& [file, tool] : {std::pair{own.certificate, "x509"}, {own.key, "pkey"}}) {
    std::string utf16 = "\xFF\xFE";
    std::string indented = "\xEF\xBB\xBF  ";
    for (const char byte : read_file(file)) {
      utf16 += {byte, '\0'};
      indented += byte == '\n' ? "\r\n\t  " : std::string{byte};
    }
    const auto openssl = [](Arguments arguments) {
      return KeelProcess{std::move(arguments), "/", {}, "openssl"}.read_rest();
    };
    write_file(file, openssl({tool, "-in", file, "-outform", "der"}));
    EXPECT_THAT(check_config(toml).errors, HasSubstr(fmt::format("openssl {} -inform der", tool)));
    write_file(file, openssl({tool, "-inform", "der", "-in", file}));
    EXPECT_EQ(check_config(toml).errors, "");
    write_file(file, utf16);
    EXPECT_THAT(check_config(toml).errors, HasSubstr("it is UTF-16"));
    write_file(file, indented);
    EXPECT_EQ(check_config(toml).errors, "");
  }
}

TEST_F(Renewal, LinksAndUplinksTakeOverANewAuthority) {
  Authority next{"next CA"};
  const Identity next_own = next.issue();
  const std::string of_next = next.table(next_own);
  const BrokerProcess name_server{"transport.remoting.nameserver_listen = '127.0.0.1:0'" + of_next};
  ReplicaProcess master{
      fmt::format("[replication.master_slave]\nlisten = '{}'", own_address(20912)) + of_next};
  const TempDir store;
  const BrokerProcess slave{fmt::format(R"(
      broker.nameservers = ["{}"]
      transport.remoting.listen = "127.0.0.1:0"
      storage.commitlog.path = "{}/store"
      replication.master_slave = {{ id = 1, master = "{}" }})",
                                        name_server.address("nameserver"), store.path().c_str(),
                                        own_address(20912)) +
                            authority.table(own)};
  EXPECT_TRUE(logs(slave, "Add the authority"));

  own.overwrite_with(next_own);
  write_file(authority.file(), read_file(next.file()));
  kill(slave.pid(), SIGHUP);
  master.deliver("a");
  RemotingClient client{name_server.address("nameserver")};
  EXPECT_TRUE(becomes([&] { return client.call({RequestCode::cluster_info}).body; },
                      HasSubstr(slave.address("remoting"))));
}

TEST_F(Renewal, ConfigCheckFailsOnceExpiredAndWarnsFourteenDaysAhead) {
  const auto with_days = [&](int days) {
    return check_config(node_toml() + authority.table(authority.issue({.days = days})));
  };
  const auto is = [](int exit_code, const auto& errors) {
    return AllOf(testing::Field(&Finished::exit_code, exit_code),
                 testing::Field(&Finished::errors, errors));
  };
  EXPECT_THAT(with_days(15), is(0, ""));
  EXPECT_THAT(with_days(13), is(0, AllOf(HasSubstr("warning"), HasSubstr("expires on"))));
  EXPECT_THAT(with_days(-1), is(1, HasSubstr("expired on")));

  const Identity expired = authority.issue({.days = -1});
  EXPECT_THAT(check_config(node_toml({}, fmt::format("certificate = '{}'\nprivate_key = '{}'",
                                                     expired.certificate, expired.key))),
              is(1, HasSubstr(expired.certificate + " expired on")));

  Authority ageing{"ageing CA", 5};
  EXPECT_THAT(check_config(node_toml() + ageing.table(ageing.issue())),
              is(0, HasSubstr("\"CN=ageing CA\" in " + ageing.file())));
  write_file(own.certificate, read_file(own.certificate) + read_file(ageing.file()));
  EXPECT_THAT(check_config(node_toml() + authority.table(own)),
              is(0, HasSubstr("\"CN=ageing CA\" in " + own.certificate)));
}

TEST_F(Renewal, ConfigCheckNamesEachMistakeAndTakesFilesFromWindows) {
  const auto complaint = [](const std::string& table) {
    const Finished finished = check_config(node_toml() + table);
    return finished.exit_code == 1 ? finished.errors : "it passed";
  };
  EXPECT_THAT(complaint("\n[tls]\ncertificate = 'a'\nprivate_key = 'b'"), HasSubstr("has no ca"));
  EXPECT_THAT(complaint(authority.table({"/absent.pem", own.key})), HasSubstr("No such file"));
  EXPECT_THAT(complaint(authority.table({own.key, own.key})), HasSubstr("holds no certificate"));
  EXPECT_THAT(complaint(authority.table(authority.issue_to_user("a"))), HasSubstr("serverAuth"));
  EXPECT_THAT(complaint(authority.table(own) + "client_ca = '/'"), HasSubstr("Is a directory"));

  for (const std::string& file : {own.certificate, own.key, authority.file()}) {
    std::string text = "\xEF\xBB\xBF";
    for (const char byte : read_file(file)) text += byte == '\n' ? " \r\n" : std::string{byte};
    write_file(file, text);
  }
  expect_all_ports_to_show(BrokerProcess{node_toml() + grpc_table + authority.table(own)}, "first");
}

TEST_F(Renewal, TheDoctorAndTheMetricsReportWhatIsInUse) {
  const Identity ageing = authority.issue({.days = 13});
  const BrokerProcess node{node_toml() + authority.table(ageing)};
  const auto days_left = [&] {
    const std::string text = fetch("http://" + node.address("http") + "/metrics").text;
    const std::size_t label = text.find(fmt::format("file=\"{}\"", ageing.certificate),
                                        text.find("keel_certificate_expiry_timestamp_seconds{"));
    const double expires = std::stod(text.substr(text.find("} ", label) + 2));
    return (expires - static_cast<double>(std::time(nullptr))) / 86'400;
  };
  const Shell shell{node.address("nameserver")};
  const Arguments doctor{"doctor", "--json", "--watch", "1ms"};

  ageing.overwrite_with(own);
  EXPECT_NEAR(days_left(), 13, 0.1);
  const json findings = json::parse(shell.run(doctor).output);
  ASSERT_THAT(column(findings, "problem"), ElementsAre("expiring certificate"));
  EXPECT_THAT(findings[0]["evidence"].get<std::string>(), HasSubstr(ageing.certificate));

  kill(node.pid(), SIGHUP);
  ASSERT_TRUE(logs(node, "took over"));
  EXPECT_NEAR(days_left(), 365, 0.1);
  EXPECT_TRUE(shell.exits(0, doctor, ""));
}

}  // namespace
}  // namespace keel::test
