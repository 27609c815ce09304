// How a node asks authenticators about the users that it does not know.

#include "extending/fixture.hpp"

namespace keel::test {
namespace {

std::string with_authenticator(std::string_view flaw) {
  return node_toml("", "[users.root]\nsecret = 'root-secret'\nadmin = true\n" +
                           sample_table("authenticator.broken", fmt::format("flaw = '{}'", flaw)));
}

Frame send_as(const ReloadableBroker& broker, const Credentials& credentials) {
  RemotingClient client{broker.address("remoting")};
  client.credentials = credentials;
  return client.call(requests::send("orders", 0, "paid"));
}

TEST(Authenticators, AFoundUserNeedsItsSecretOnEveryProtocol) {
  const ReloadableBroker broker{with_authenticator("none")};
  const std::string topics = "http://" + broker.address("http") + "/api/topics";
  EXPECT_EQ(fetch(topics, {"--user", "alice:secret"}).status, 200);
  EXPECT_EQ(fetch(topics, {"--user", "alice:guess"}).status, 401);
  EXPECT_EQ(send_as(broker, {"alice", "secret"}).code, 0);
  for (const Credentials& wrong : {Credentials{"alice", "guess"}, {"bob", "secret"}})
    EXPECT_THAT(send_as(broker, wrong).remark,
                HasSubstr("is unknown or disabled, or its secret is wrong"));
}

TEST(Authenticators, RequestsThatWaitForALookUpKeepTheirOrder) {
  for (const auto encoding : {remoting::Encoding::json, remoting::Encoding::binary}) {
    const ReloadableBroker broker{with_authenticator("none")};
    RemotingClient client{broker.address("remoting"), encoding};
    client.credentials = {"alice", "secret"};
    std::vector<std::int32_t> calls(100);
    for (std::int32_t& call : calls)
      call = client.start(requests::send("orders", 0, "paid", "a\1\"b\"\2"));
    for (std::int64_t offset = 0; const std::int32_t call : calls)
      ASSERT_EQ(client.await_reply(call).number("queueOffset"), offset++);
  }
}

TEST(Authenticators, OneThatFailsOrHangsDeniesOnlyItsOwnUsers) {
  for (const char* flaw : {"fails", "hangs", "gives_no_secret", "babbles"}) {
    ReloadableBroker broker{with_authenticator(flaw)};
    RemotingClient alice{broker.address("remoting")};
    alice.credentials = {"alice", "secret"};
    const std::int32_t waiting = alice.start(requests::send("orders", 0, "paid"));
    EXPECT_EQ(send_as(broker, {"root", "root-secret"}).code, 0);
    EXPECT_THAT(alice.await_reply(waiting).remark, HasSubstr("cannot look the user up")) << flaw;
    EXPECT_THAT(broker.log(), HasSubstr("its login is denied"));

    broker.reload(with_authenticator("none"));
    EXPECT_EQ(alice.send("orders", 0, "paid"), 1);
  }
}

TEST(Authenticators, AReloadThatRemovesOneEndsItsUsersRightsAtOnce) {
  ReloadableBroker broker{with_authenticator("none")};
  EXPECT_EQ(send_as(broker, {"alice", "secret"}).code, 0);
  broker.reload(node_toml("", "[users.root]\nsecret = 'root-secret'\nadmin = true"));
  EXPECT_EQ(send_as(broker, {"alice", "secret"}).response_code(), ResponseCode::no_permission);
}

TEST(Authenticators, OneAloneTurnsAuthenticationOnButNotInAReload) {
  const std::string guarded = node_toml("", sample_table("authenticator.broken"));
  const ReloadableBroker closed{guarded};
  EXPECT_EQ(RemotingClient{closed.address("remoting")}
                .call(requests::send("orders", 0, "x"))
                .response_code(),
            ResponseCode::no_permission);
  ReloadableBroker open{node_toml()};
  EXPECT_THAT(open.reload(guarded), HasSubstr("needs a restart"));
}

}  // namespace
}  // namespace keel::test
