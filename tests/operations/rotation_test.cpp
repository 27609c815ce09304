// Two secrets at once, and taking users over on SIGHUP.

#include "operations/users_fixture.hpp"

namespace keel::test {
namespace {

std::string with_shop(const std::string& keys) {
  return node_toml("", std::string{root_table} + "[users.shop]\n" + keys);
}

/// Returns once the broker holds it.
std::int32_t start_long_poll(RemotingClient& client) {
  const std::int32_t poll = client.start(requests::pull("billing", "orders", 0, 0)
                                             .with("sysFlag", "6")
                                             .with("suspendTimeoutMillis", "20000"));
  client.call_ok({RequestCode::max_offset, {{"topic", "orders"}, {"queueId", "0"}}});
  return poll;
}

TEST(UsersAtReload, AreAddedChangedAndRemoved) {
  ReloadableBroker broker{node_toml("", root_table)};
  const std::string address = broker.address("remoting");
  EXPECT_FALSE(can_send(address, "shop"));
  EXPECT_THAT(broker.reload(with_shop("secret = 'shop-secret'\npublish = ['orders']")),
              Not(HasSubstr("need a restart")));
  EXPECT_TRUE(can_send(address, "shop"));
  broker.reload(with_shop("secret = 'shop-secret'\npublish = ['notes']"));
  EXPECT_FALSE(can_send(address, "shop"));
  EXPECT_TRUE(can_send(address, "shop", "", "notes"));
  broker.reload(node_toml("", root_table));
  EXPECT_FALSE(can_send(address, "shop", "", "notes"));
}

TEST(UsersAtReload, AMistakeOrTurningAuthenticationOnOrOffChangesNothing) {
  ReloadableBroker broker{with_shop("secret = 'shop-secret'\npublish = ['orders']")};
  EXPECT_THAT(
      broker.reload(with_shop("secret = 'new'\n[users.z]\nsecret = 'z'\naddresses = ['x']")),
      HasSubstr("nothing has changed"));
  EXPECT_THAT(broker.reload(node_toml()), HasSubstr("turning authentication off needs a restart"));
  EXPECT_TRUE(can_send(broker.address("remoting"), "shop"));
  EXPECT_FALSE(can_send(broker.address("remoting"), "stranger"));

  ReloadableBroker open{node_toml()};
  EXPECT_THAT(open.reload(node_toml("", root_table)),
              HasSubstr("turning authentication on needs a restart"));
  EXPECT_TRUE(can_send(open.address("remoting"), "stranger"));
}

TEST(UsersAtReload, ASecretIsReadFromItsFileAgain) {
  const TempDir folder;
  write_file(folder.path() / "secret", "old\n");
  const std::string toml = with_shop(
      fmt::format("secret = {{ file = '{}/secret' }}\npublish = ['*']", folder.path().c_str()));
  ReloadableBroker broker{toml};
  write_file(folder.path() / "secret", "new\n");
  broker.reload(toml);
  EXPECT_FALSE(can_send(broker.address("remoting"), "shop", "old"));
  EXPECT_TRUE(can_send(broker.address("remoting"), "shop", "new"));
}

TEST(SecondSecret, AWaitingRequestLastsAsLongAsTheSecretThatItWasSignedWith) {
  const std::string rights = "\nsubscribe = ['orders']\ngroups = ['billing']";
  ReloadableBroker broker{with_shop("secret = 'old'\nsecond_secret = 'new'" + rights)};
  const std::string address = broker.address("remoting");
  RemotingClient stale = logged_in(address, "shop", "old");
  RemotingClient fresh = logged_in(address, "shop", "new");
  const std::int32_t stale_poll = start_long_poll(stale);
  const std::int32_t fresh_poll = start_long_poll(fresh);
  broker.reload(with_shop("secret = 'new'" + rights));
  logged_in(address, "root").send("orders", 0, "paid");
  EXPECT_EQ(stale.await_reply(stale_poll).response_code(), ResponseCode::no_permission);
  EXPECT_THAT(fresh.await_reply(fresh_poll).bodies(), ElementsAre("paid"));
}

TEST(SecondSecret, AnEmptyPasswordDoesNotMatchOneThatIsUnset) {
  const BrokerProcess broker{node_toml("", root_table)};
  for (const char* login : {"root:", "stranger:", "keel-node:", "keel-node/x:"})
    EXPECT_EQ(fetch("http://" + broker.address("http") + "/metrics", {"--user", login}).status,
              401);
}

TEST(SecondSecret, WorksForAUserOfTheFileAuthenticator) {
  const TempDir folder;
  write_file(folder.path() / "users.toml",
             "[users.shop]\nsecret = 'old'\nsecond_secret = 'new'\npublish = ['orders']");
  const BrokerProcess broker{node_toml(
      "", fmt::format("[authenticator.file]\npath = '{}/users.toml'", folder.path().c_str()))};
  EXPECT_TRUE(can_send(broker.address("remoting"), "shop", "old"));
  EXPECT_TRUE(can_send(broker.address("remoting"), "shop", "new"));
  EXPECT_FALSE(can_send(broker.address("remoting"), "shop", "other"));
}

TEST(SecondSecret, LetsNodesThatSignWithEitherRegisterAndReplicate) {
  const auto node = [](const std::string& settings, const std::string& replication) {
    return fmt::format(
        "[broker]\n{}\n[storage.memory]\n[topics.orders]\n[transport.remoting]\nlisten = "
        "'127.0.0.1:0'\nnameserver_listen = '127.0.0.1:0'\n[replication.master_slave]\n{}",
        settings, replication);
  };
  const BrokerProcess master{
      node("secret = 'old'\nsecond_secret = 'new'", "mode = 'async'\nlisten = '127.0.0.1:0'")};
  const BrokerProcess slave{
      node(fmt::format("secret = 'new'\nsecond_secret = 'old'\nnameservers = "
                       "['{}']",
                       master.address("nameserver")),
           fmt::format("id = 1\nmaster = '{}'", master.address("replication")))};
  RemotingClient{master.address("remoting")}.send("orders", 0, "paid");
  RemotingClient reader{slave.address("remoting")};
  EXPECT_TRUE(becomes([&] { return reader.call(requests::pull("billing", "orders", 0, 0)).body; },
                      HasSubstr("paid")));
  RemotingClient names{master.address("nameserver")};
  EXPECT_TRUE(becomes([&] { return names.call({RequestCode::cluster_info}).body; },
                      HasSubstr(slave.address("remoting"))));
}

TEST(SecondSecret, OfTheClusterIsRefusedWithoutAFirst) {
  EXPECT_THAT([] { const BrokerProcess broker{node_toml("second_secret = 'x'")}; },
              ::testing::ThrowsMessage<std::runtime_error>(HasSubstr("but no secret")));
}

}  // namespace
}  // namespace keel::test
