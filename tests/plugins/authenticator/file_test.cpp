#include <fmt/core.h>
#include <gmock/gmock.h>

#include <keel/conformance/authenticator_driver.hpp>

#include "support/becomes.hpp"
#include "support/broker_process.hpp"
#include "support/files.hpp"
#include "support/plugin_rig.hpp"
#include "support/remoting_client.hpp"
#include "support/results.hpp"

namespace keel::test {
namespace {

using conformance::AuthenticatorDriver;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct UsersFile : testing::Test {
  Result<AuthenticatorDriver> create() {
    const keel_plugin& plugin = PluginRig::load("authenticator.file");
    return AuthenticatorDriver::create(plugin, rig.host(plugin, "path = '" + path + "'"));
  }

  Result<AuthenticatorDriver> create_with(std::string_view text) {
    write_file(path, text);
    return create();
  }

  static std::string secret_of(const AuthenticatorDriver& users, std::string_view name) {
    return must(users.find(name)).value_or(UserRecord{"unknown"}).secret;
  }

  PluginRig rig;
  TempDir folder;
  std::string path = folder.path() / "users.toml";
};

TEST_F(UsersFile, GivesEveryKeyOfAUser) {
  const auto users = must(create_with(R"(
      [users.shop]
      secret = "s"
      publish = ["orders", "!audit"]
      subscribe = ["b"]
      groups = ["c"]
      manage_topics = ["d"]
      manage_groups = ["e"]
      addresses = ["10.0.0.0/8", "::1"]
      observe = true
      read_secrets = false
      [users."ops.eu"]
      secret = "t"
      admin = true)"));
  const UserRecord shop = must(users.find("shop")).value();
  EXPECT_EQ(shop.secret, "s");
  EXPECT_THAT(shop.publish, ElementsAre("orders", "!audit"));
  EXPECT_THAT(shop.subscribe, ElementsAre("b"));
  EXPECT_THAT(shop.groups, ElementsAre("c"));
  EXPECT_THAT(shop.manage_topics, ElementsAre("d"));
  EXPECT_THAT(shop.manage_groups, ElementsAre("e"));
  EXPECT_THAT(shop.addresses, ElementsAre("10.0.0.0/8", "::1"));
  EXPECT_TRUE(shop.observe && !shop.admin);
  const UserRecord ops = must(users.find("ops.eu")).value();
  EXPECT_TRUE(ops.admin && !ops.observe);
  EXPECT_EQ(secret_of(users, "Shop"), "unknown");
}

TEST_F(UsersFile, IsFollowedThroughChangesAndDeniesWhileItIsBroken) {
  const auto users = must(create_with("\xEF\xBB\xBF[users.a]\r\nsecret = 'one'\r\n"));
  EXPECT_EQ(secret_of(users, "a"), "one");
  write_file(path, "\xEF\xBB\xBF[users.a]\r\nsecret = 'two'\r\n");
  EXPECT_EQ(secret_of(users, "a"), "two");

  write_file(path, "[users.a]\nsecret = 'two'\n[users.b]\n");
  EXPECT_TRUE(fails(users.find("a"), Cause::internal, "users.toml:3: this user has no secret"));
  EXPECT_TRUE(fails(users.find("a"), Cause::internal)) << "the same text is still broken";
  std::filesystem::remove(path);
  EXPECT_TRUE(fails(users.find("a"), Cause::internal, "No such file"));

  write_file(path, "");
  EXPECT_EQ(secret_of(users, "a"), "unknown");
  write_file(path, "[users.b]\nsecret = 'three'");
  EXPECT_EQ(secret_of(users, "b"), "three");
}

TEST_F(UsersFile, AMistakeIsRefusedAtTheStartWithItsLineAndWithoutItsText) {
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"[users.a]\nsecret = hunter2", ":2: not valid TOML"},
      {"[users.a]\nsecret = 'x'\nhunter2 = 1\nhunter2 = 1", ":4: not valid TOML"},
      {"[users.a]\nsecret = ['hunter2']", ":2: secret must be a text"},
      {"[users.a]\nsecret = ''", ":2: secret must be a text"},
      {"[users.a]\npassword = 'hunter2'", ":2: a user has no such key"},
      {"[users.a]\npublish = 'hunter2'", ":2: publish must be a list"},
      {"[users.a]\ngroups = [\n1]", ":3: groups must be a list"},
      {"[users.a]\nadmin = 'hunter2'", ":2: admin must be true or false"},
      {"[users.a]\naddresses = ['hunter2']", ":2: this is no address"},
      {"[users.a]\naddresses = ['10.0.0.0/33']", ":2: this is no address"},
      {"[users.a]\nread_secrets = true", ":2: only a user of the main configuration"},
      {"[users.a.b]\nsecret = 'hunter2'", ":1: a user holds no table"},
      {"[users]\na = 'hunter2'", ":2: put this below a line like [users.NAME]"},
      {"\n[user.a]\nsecret = 'hunter2'", ":2: this file holds only [users.NAME] tables"},
      {"[users.keel-node]\nsecret = 'hunter2'", ":1: a user needs a name"},
      {"[users.'a b']\nsecret = 'hunter2'", ":1: a user needs a name"},
      {"\xFF\xFE[", ":1: the file is UTF-16"},
      {"\n" + std::string(17'000, '#'), ":2: this line is longer than 16 KiB"},
      {std::string((4 << 20) + 1, '\n'), "larger than 4 MiB"}};
  for (const auto& [text, expected] : mistakes) {
    const auto users = create_with(text);
    ASSERT_TRUE(fails(users, Cause::invalid_argument, expected));
    EXPECT_THAT(users.error().message, Not(HasSubstr("hunter2")));
  }
  std::filesystem::remove(path);
  EXPECT_TRUE(fails(create(), Cause::invalid_argument, "No such file or directory. Set path"));
}

TEST_F(UsersFile, DecidesWhoMaySendToARunningBroker) {
  write_file(path, "[users.shop]\nsecret = 'first-secret'\npublish = ['orders']");
  const BrokerProcess broker{fmt::format(R"(
      transport.remoting.listen = "127.0.0.1:0"
      storage.memory = {{}}
      replication.standalone = {{}}
      topics = {{ orders.queues = 1, audit.queues = 1 }}
      authenticator.file = {{ path = "{}", cache_time = "1s" }})",
                                         path)};
  const auto answer = [&](const char* secret, const char* topic) {
    RemotingClient client{broker.address("remoting")};
    client.credentials = {"shop", secret};
    const Frame reply = client.call(requests::send(topic, 0, "a"));
    return reply.code == 0 ? "stored" : reply.remark;
  };
  EXPECT_EQ(answer("first-secret", "orders"), "stored");
  EXPECT_THAT(answer("first-secret", "audit"), HasSubstr("may not send"));
  EXPECT_THAT(answer("guess", "orders"), HasSubstr("its secret is wrong"));

  write_file(path, "[users.shop]\nsecret = second-secret\npublish = ['orders']");
  EXPECT_TRUE(becomes([&] { return answer("first-secret", "orders"); }, HasSubstr("cannot look")));
  EXPECT_THAT(broker.log(), HasSubstr(path));

  write_file(path, "[users.shop]\nsecret = 'second-secret'\npublish = ['orders']");
  EXPECT_TRUE(becomes([&] { return answer("second-secret", "orders"); }, "stored"));
  EXPECT_THAT(answer("first-secret", "orders"), HasSubstr("its secret is wrong"));
  EXPECT_THAT(broker.log(), Not(HasSubstr("-secret")));
}

}  // namespace
}  // namespace keel::test
