// A replica's TLS to a real etcd, and its login there.

#include <csignal>

#include "tls/fixture.hpp"

namespace keel::test {
namespace {

struct SecuredEtcd : testing::Test {
  /// A broker group of one replica. `more` continues its [replication.failover] table.
  std::string replica_toml(const std::string& url, const std::string& more = {}) {
    return fmt::format(R"(
        broker.name = "group-{0}"
        transport.remoting.listen = "127.0.0.1:0"
        storage.commitlog = {{ path = "{1}/{0}", flush = "async" }}
        topics.orders.queues = 1
        [replication.failover]
        id = 1
        listen = "127.0.0.1:0"
        min_replicas = 1
        etcd = ["{2}"]
        {3})",
                       ++groups, stores.path().c_str(), url, more);
  }

  static testing::AssertionResult leads(const BrokerProcess& replica) {
    RemotingClient client{replica.address("remoting")};
    return becomes([&] { return client.call(requests::send("orders", 0, "a")).response_code(); },
                   ResponseCode::success)
           << replica.log();
  }

  /// Gives etcd's answer.
  std::string administer(const EtcdProcess& etcd, const std::string& path, const json& request,
                         const std::string& token = {}) const {
    const Page page =
        fetch(etcd.url() + "/v3/auth/" + path,
              posting(request.dump(), {"--cacert", authority.file(), "--cert", own.certificate,
                                       "--key", own.key, "--header", "Authorization: " + token}));
    EXPECT_EQ(page.status, 200) << path << ": " << page.text;
    return page.text;
  }

  /// User "keel" may use the prefix /keel/, and "guest" nothing.
  void enable_authentication(const EtcdProcess& etcd) const {
    for (const char* name : {"root", "keel", "guest"}) {
      administer(etcd, "user/add", {{"name", name}, {"password", "of " + std::string{name}}});
      administer(etcd, "role/add", {{"name", name}});
      administer(etcd, "user/grant", {{"user", name}, {"role", name}});
    }
    const json prefix{{"permType", "READWRITE"}, {"key", "L2tlZWwv"}, {"range_end", "L2tlZWww"}};
    administer(etcd, "role/grant", {{"name", "keel"}, {"perm", prefix}});
    administer(etcd, "enable", json::object());
  }

  Arguments asking_for_certificates() const {
    return {"--client-cert-auth", "--trusted-ca-file=" + authority.file()};
  }

  Authority authority;
  Identity own = authority.issue();
  std::string trust = fmt::format("etcd_ca = '{}'\n", authority.file());
  std::string login = "etcd_user = 'keel'\netcd_password = 'of keel'\n";
  TempDir stores;
  int groups = 0;
};

TEST_F(SecuredEtcd, TheNodesCertificateServesAndProxyVariablesAreIgnored) {
  const EtcdProcess etcd{&own, asking_for_certificates()};
  const std::string dead = "=http://" + own_address(22378);
  EXPECT_TRUE(
      leads(BrokerProcess{replica_toml(etcd.url(), authority.table(own)),
                          {"https_proxy" + dead, "ALL_PROXY" + dead, "no_proxy=", "NO_PROXY="}}));
}

TEST_F(SecuredEtcd, EachMismatchOfTlsIsNamed) {
  const EtcdProcess etcd{&own, asking_for_certificates()};
  const Authority stranger{"another CA"};
  const std::vector<std::pair<std::string, std::string>> cases{
      {replica_toml(own_address(22379)), "write its address with https://"},
      {replica_toml(etcd.url()), "come from an authority in etcd_ca"},
      {replica_toml(etcd.url(), fmt::format("etcd_ca = '{}'", stranger.file())), "in etcd_ca"},
      {replica_toml(etcd.url(), trust), "Set etcd_certificate and etcd_private_key"}};
  for (const auto& [toml, complaint] : cases) EXPECT_TRUE(logs(BrokerProcess{toml}, complaint));
}

TEST_F(SecuredEtcd, ItsHostNameIsChecked) {
  const Identity elsewhere = authority.issue({.names = "DNS:elsewhere.test"});
  const EtcdProcess etcd{&elsewhere};
  EXPECT_TRUE(logs(BrokerProcess{replica_toml(etcd.url(), trust)}, "subject name matches"));
}

TEST_F(SecuredEtcd, SighupRenewsTheClientCertificate) {
  const EtcdProcess etcd{&own, asking_for_certificates()};
  const Identity shown = authority.issue({.days = -1});
  const BrokerProcess replica{replica_toml(
      etcd.url(), trust + fmt::format("etcd_certificate = '{}'\netcd_private_key = '{}'",
                                      shown.certificate, shown.key))};
  EXPECT_TRUE(logs(replica, "Set etcd_certificate"));
  shown.overwrite_with(own);
  kill(replica.pid(), SIGHUP);
  EXPECT_TRUE(leads(replica));
}

TEST_F(SecuredEtcd, ItLogsInWhenAskedAndAgainWhenItsTokenIsRevoked) {
  const EtcdProcess etcd{&own, asking_for_certificates()};
  const BrokerProcess replica{replica_toml(etcd.url(), login + authority.table(own))};
  ASSERT_TRUE(leads(replica));
  const auto await_logins = [&](int count) {
    const Arguments as_client{"--cacert",      authority.file(), "--cert",
                              own.certificate, "--key",          own.key};
    const std::string series = fmt::format(
        R"("OK",grpc_method="Authenticate",grpc_service="etcdserverpb.Auth",grpc_type="unary"}} {})",
        count);
    return becomes(
        [&] { return fetch(etcd.url() + "/metrics", as_client).text.find(series + "\n"); },
        testing::Ne(std::string::npos));
  };
  enable_authentication(etcd);
  EXPECT_TRUE(await_logins(1));

  // Setting a password, even the same one, revokes the user's tokens.
  const json root =
      json::parse(administer(etcd, "authenticate", {{"name", "root"}, {"password", "of root"}}));
  administer(etcd, "user/changepw", {{"name", "keel"}, {"password", "of keel"}}, root["token"]);
  EXPECT_TRUE(await_logins(3));
  EXPECT_TRUE(leads(replica));
  EXPECT_THAT(replica.log(), Not(HasSubstr("fails")));
}

TEST_F(SecuredEtcd, EachRefusalOfALoginIsNamed) {
  const EtcdProcess etcd{&own, asking_for_certificates()};
  enable_authentication(etcd);
  const std::string tls = authority.table(own);
  const std::vector<std::pair<std::string, std::string>> cases{
      {tls, "it requires a login"},
      {"etcd_user = 'keel'\netcd_password = 'wrong'" + tls, "it refuses the login"},
      {"etcd_user = 'guest'\netcd_password = 'of guest'" + tls, "write the prefix /keel/"},
      {login + authority.table(authority.issue({.subject = "/CN=keel"})), "has a common name"}};
  for (const auto& [settings, complaint] : cases)
    EXPECT_TRUE(logs(BrokerProcess{replica_toml(etcd.url(), settings)}, complaint));
  EXPECT_TRUE(leads(BrokerProcess{replica_toml(etcd.url(), login + tls)}));
}

TEST_F(SecuredEtcd, SettingsThatWouldBeIgnoredAreRefused) {
  const auto starting = [&](const std::string& more) {
    return [toml = replica_toml(own_address(22379), more)] { const BrokerProcess replica{toml}; };
  };
  using testing::ThrowsMessage;
  EXPECT_THAT(starting(trust), ThrowsMessage<std::exception>(HasSubstr("no member uses TLS")));
  EXPECT_THAT(starting("etcd_user = 'keel'"),
              ThrowsMessage<std::exception>(HasSubstr("both etcd_user and etcd_password")));
}

}  // namespace
}  // namespace keel::test
