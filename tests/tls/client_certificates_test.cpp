// A client's certificate stands for the user with its common name.

#include <keel/bytes.hpp>

#include "tls/fixture.hpp"

namespace keel::test {
namespace {

constexpr const char* certified_users = R"(
    [users.alice]
    secret = "of alice"
    admin = true
    [users.bob]
    secret = "of bob"
    )";

struct ClientCertificates : testing::Test {
  std::string settings() {
    return certified_users + authority.table(authority.issue()) +
           fmt::format("client_ca = '{}'\n", users_authority.file());
  }

  Arguments send_as(const Identity& user) const {
    return {"send",           "orders",    "--tls", authority.file(), "--tls-certificate",
            user.certificate, "--tls-key", user.key};
  }

  Arguments curl_as(const Identity& user) const {
    return {"--cacert", authority.file(), "--cert", user.certificate, "--key", user.key};
  }

  Authority authority;
  Authority users_authority{"users' CA"};
  Identity alice = users_authority.issue_to_user("alice");
  Identity bob = users_authority.issue_to_user("bob");
  /// It has the right name, but the nodes' authority does not sign for users.
  Identity untrusted = authority.issue_to_user("alice");
  BrokerProcess broker{node_toml("secret = 'shared'") + grpc_table + settings()};
};

TEST_F(ClientCertificates, RemotingAppliesTheUsersRightsAlsoThroughAProxy) {
  const BrokerProcess proxy{access_point_toml(broker.address("nameserver")) + settings()};
  for (const std::string& address : {broker.address("nameserver"), proxy.address("proxy")}) {
    const Shell shell{address};
    EXPECT_TRUE(
        becomes([&] { return shell.run(send_as(alice), "a").errors; }, Not(HasSubstr("keel:"))));
    EXPECT_TRUE(shell.exits(0, send_as(alice), "", "a"));
    EXPECT_TRUE(shell.exits(1, send_as(bob), "bob", "a"));
    EXPECT_TRUE(shell.exits(1, send_as(untrusted), "Add its authority to client_ca", "a"));
    EXPECT_TRUE(shell.exits(1, send_as(users_authority.issue_to_user("keel-node")), "", "a"));
    EXPECT_TRUE(shell.exits(1, send_as(users_authority.issue_to_user("nobody")), "", "a"));
    EXPECT_TRUE(shell.exits(1, {"send", "orders", "--tls", authority.file()}, "credentials", "a"));
  }
}

TEST_F(ClientCertificates, ASlaveThatForwardsPassesTheNameOn) {
  const TempDir stores;
  const auto replica = [&](int id, const char* setting) {
    return fmt::format(R"(
        broker.secret = "shared"
        transport.remoting.listen = "127.0.0.1:0"
        storage.commitlog.path = "{0}/{1}"
        replication.master_slave = {{ id = {1}, {2} = "{3}" }}
        filter.tag = {{}}
        topics.orders.queues = 1)",
                       stores.path().c_str(), id, setting, own_address(20912)) +
           settings();
  };
  const BrokerProcess master{replica(0, "listen")};
  const BrokerProcess slave{replica(1, "master")};
  RemotingClient reader{master.address("remoting")};
  reader.credentials = {"alice", "of alice"};
  ASSERT_TRUE(
      becomes([&] { return reader.call(requests::send("orders", 0, "first")).response_code(); },
              ResponseCode::success));

  // Keel's own clients would go to the master, so this one is openssl with one frame.
  const Request send = requests::send("orders", 0, "forwarded");
  const std::string header = json{{"code", send.code}, {"extFields", send.fields}}.dump();
  std::string frame;
  append_big_endian<std::uint32_t>(
      frame, static_cast<std::uint32_t>(4 + header.size() + send.body.size()));
  append_big_endian<std::uint32_t>(frame, static_cast<std::uint32_t>(header.size()));
  const KeelProcess sender{{"s_client", "-quiet", "-connect", slave.address("remoting"), "-cert",
                            alice.certificate, "-key", alice.key},
                           "/",
                           {},
                           "openssl",
                           frame + header + send.body};
  EXPECT_TRUE(becomes([&] { return reader.pull("g", "orders", 0, 0).bodies(); },
                      testing::Contains("forwarded")));
}

TEST_F(ClientCertificates, CredentialsInTheRequestComeFirst) {
  const auto sends = [&](const Identity& shown, const char* user, const char* secret) {
    auto producer = must(client::Producer::create({.connection = {
                                                       .nameservers = broker.address("nameserver"),
                                                       .user = user,
                                                       .secret = secret,
                                                       .tls_authorities = authority.file(),
                                                       .tls_certificate = shown.certificate,
                                                       .tls_private_key = shown.key,
                                                   }}));
    return producer.send({.topic = "orders", .body = "a"}).ok();
  };
  EXPECT_TRUE(sends(alice, "", ""));
  EXPECT_TRUE(sends({}, "alice", "of alice"));
  EXPECT_TRUE(sends(bob, "alice", "of alice"));
  EXPECT_FALSE(sends(alice, "bob", "of bob"));
  EXPECT_FALSE(sends(alice, "alice", "wrong"));
}

TEST_F(ClientCertificates, HttpAndGrpcTakeThemToo) {
  const std::string url = "https://" + broker.address("http") + "/api/replicas";
  EXPECT_EQ(fetch(url, curl_as(alice)).status, 200);
  EXPECT_EQ(fetch(url, curl_as(bob)).status, 403);
  EXPECT_EQ(fetch(url, curl_as(untrusted)).status, 0);
  EXPECT_EQ(fetch(url, {"--cacert", authority.file()}).status, 401);

  EXPECT_THAT(grpc_route(broker, curl_as(alice)), HasSubstr("broker-a"));
  EXPECT_THAT(grpc_route(broker, curl_as(bob)), HasSubstr("bob"));
  EXPECT_EQ(grpc_route(broker, curl_as(untrusted)), "");
  EXPECT_THAT(grpc_route(broker, {"--cacert", authority.file()}), HasSubstr("credentials"));
}

TEST_F(ClientCertificates, WithoutClientCaNoneCounts) {
  const BrokerProcess other{node_toml() + grpc_table + certified_users +
                            authority.table(authority.issue())};
  EXPECT_TRUE(Shell{other.address("nameserver")}.exits(1, send_as(untrusted), "credentials", "a"));
  EXPECT_EQ(fetch("https://" + other.address("http") + "/metrics", curl_as(untrusted)).status, 401);
  EXPECT_THAT(grpc_route(other, curl_as(untrusted)), HasSubstr("credentials"));
}

TEST_F(ClientCertificates, ACommandNamesWhatItLacks) {
  const Shell shell{broker.address("nameserver")};
  EXPECT_THAT(shell.run({"topic", "list", "--tls-certificate", alice.certificate}).errors,
              HasSubstr("needs TLS"));
  EXPECT_THAT(shell.run(send_as({alice.certificate, bob.key})).errors, HasSubstr("is not the key"));
}

}  // namespace
}  // namespace keel::test
