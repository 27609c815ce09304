// `keel user`, on two broker groups.

#include <future>

#include "operations/users_fixture.hpp"

namespace keel::test {
namespace {

struct UserCommand : ::testing::Test {
  UserCommand() {
    write_file(folder.path() / "shop", "\xEF\xBB\xBFshop-secret\r\n");
    start_second();
  }

  void start_second() {
    second.emplace(fmt::format(R"(
        broker = {{name = "broker-b", secret = "shared", nameservers = ["{}"]}}
        transport.remoting.listen = "127.0.0.1:0"
        storage.commitlog.path = "data"
        replication.standalone = {{}}
        topics.orders = {{}}
        {})",
                               first.address("nameserver"), root_table),
                   Arguments{});
  }

  Finished run(const Arguments& arguments, std::string_view input = {}) const {
    return run_keel(arguments, folder.path(),
                    {"NAMESRV_ADDR=" + first.address("nameserver"), "KEEL_USER=root",
                     "KEEL_SECRET=root-secret", "NEW=new-secret"},
                    input);
  }

  /// What it prints, after its exit code.
  std::string user(Arguments arguments, std::string_view input = {}) const {
    arguments.insert(arguments.begin(), "user");
    const Finished finished = run(arguments, input);
    return fmt::format("{} {}{}", finished.exit_code, finished.output, finished.errors);
  }

  void await_both() const {
    ASSERT_TRUE(becomes([&] { return run({"cluster", "status"}).output; }, HasSubstr(b())));
  }

  std::string a() const { return first.address("remoting"); }
  std::string b() const { return second.value().address("remoting"); }

  TempDir folder;
  BrokerProcess first{node_toml("secret = 'shared'", root_table)};
  std::optional<BrokerProcess> second;
  const Arguments add{"add", "shop", "--secret-file", "shop", "--publish", "or*, !origins"};
};

TEST_F(UserCommand, RightsMeanWhatTheyDoInTheFileOnEveryBrokerGroup) {
  await_both();
  EXPECT_EQ(user(add), "0 added user shop on broker-a,broker-b\n");
  for (const std::string& address : {a(), b()}) {
    EXPECT_TRUE(can_send(address, "shop"));
    EXPECT_FALSE(can_send(address, "shop", "", "origins"));
  }
  const Request pull = requests::pull("billing", "orders", 0, 0);
  EXPECT_THAT(logged_in(a(), "shop").call(pull).remark, HasSubstr("keel user set shop"));
  user({"set", "shop", "--subscribe", "orders", "--groups", "billing"});
  logged_in(a(), "shop").call_ok(pull);
  EXPECT_TRUE(can_send(a(), "shop")) << "what is not given stays";
  user({"set", "shop", "--addresses", "10.0.0.0/8"});
  EXPECT_FALSE(can_send(a(), "shop"));
  user({"set", "shop", "--addresses", ""});
  EXPECT_TRUE(can_send(a(), "shop"));

  EXPECT_EQ(user({"delete", "shop"}), "0 deleted user shop on broker-a,broker-b\n");
  EXPECT_FALSE(can_send(b(), "shop"));
  EXPECT_THAT(user({"delete", "shop"}), HasSubstr("no broker group has a user"));
}

TEST_F(UserCommand, ARuleThatDeniesBeatsTheRights) {
  user(add);
  logged_in(a(), "root")
      .call_ok({RequestCode::create_acl,
                {{"subject", "User:shop"}},
                R"({"policies":[{"entries":[{"resource":"Topic:orders","actions":["Pub"],
                    "decision":"Deny"}]}]})"});
  EXPECT_FALSE(can_send(a(), "shop"));
  EXPECT_TRUE(can_send(a(), "shop", "", "organs"));
}

TEST_F(UserCommand, RotatesASecretAndNeverShowsOne) {
  await_both();
  user(add);
  user({"set", "shop", "--second-secret-env", "NEW"});
  EXPECT_TRUE(can_send(b(), "shop"));
  EXPECT_TRUE(can_send(b(), "shop", "new-secret"));
  const std::string seen = user({"list", "--json"}) + first.log() +
                           logged_in(a(), "root").call_ok({RequestCode::keel_copy_accounts}).body;
  EXPECT_THAT(seen, Not(HasSubstr("-secret")));
  user({"set", "shop", "--secret-file", "-", "--no-second-secret"}, "new-secret\n");
  EXPECT_FALSE(can_send(b(), "shop"));
  EXPECT_TRUE(can_send(b(), "shop", "new-secret"));
}

TEST_F(UserCommand, NamesAStoppedBrokerGroupAndFinishesWhenRepeated) {
  await_both();
  second.reset();
  EXPECT_TRUE(becomes([&] { return user({"list"}); }, HasSubstr("broker-b: it is not running")));
  EXPECT_THAT(user(add), ::testing::AllOf(::testing::StartsWith("1 "),
                                          HasSubstr("changed on broker-a, but not everywhere"),
                                          HasSubstr("broker-b: it is not running")));
  start_second();
  await_both();
  EXPECT_THAT(user({"list"}), HasSubstr("user \"shop\" is missing on broker-b"));
  EXPECT_THAT(user(add), ::testing::StartsWith("0 "));
  EXPECT_THAT(user({"list"}), ::testing::StartsWith("0 "));
  EXPECT_TRUE(can_send(b(), "shop"));
}

TEST_F(UserCommand, ListShowsASecretThatDiffers) {
  await_both();
  user(add);
  logged_in(b(), "root")
      .call_ok({RequestCode::update_user, {{"username", "shop"}}, R"({"password":"other"})"});
  const Finished listed = run({"user", "list", "--json"});
  EXPECT_EQ(listed.exit_code, 1);
  EXPECT_THAT(listed.errors, HasSubstr("disagree on user \"shop\""));
  EXPECT_THAT(column(json::parse(listed.output), "brokers"),
              ElementsAre(json::array({"broker-a"}), json::array({"broker-b"})));
}

TEST_F(UserCommand, AnAddThatTheFirstBrokerGroupRefusesGoesNoFurther) {
  await_both();
  // Another add has come this far.
  logged_in(a(), "root")
      .call_ok({RequestCode::create_user, {{"username", "shop"}}, R"({"password":"other"})"});
  EXPECT_THAT(user(add), HasSubstr("no broker group has changed"));
  EXPECT_FALSE(can_send(b(), "shop"));
}

TEST_F(UserCommand, OfTwoAddsAtOnceExactlyOneWins) {
  await_both();
  for (const char* name : {"ann", "bob", "cy", "di", "ed"}) {
    const Arguments arguments{"user", "add", name, "--secret-file", "-"};
    auto one = std::async(std::launch::async, [&] { return run(arguments, "one").exit_code; });
    const int other = run(arguments, "other").exit_code;
    EXPECT_EQ(one.get() + other, 1) << name;
  }
  EXPECT_THAT(user({"list"}), ::testing::StartsWith("0 "));
}

TEST_F(UserCommand, TwoEqualAddsAgreeInWhateverOrderTheyArrive) {
  await_both();
  for (const auto& [address, time] : {std::pair{a(), 1}, {a(), 2}, {b(), 2}, {b(), 1}}) {
    logged_in(address, "root")
        .call_ok({RequestCode::keel_put_user,
                  {{"username", "shop"}, {"isNew", "true"}},
                  json{{"password", "same"}, {"changed_at", time}}.dump()});
  }
  EXPECT_THAT(user({"list"}), ::testing::StartsWith("0 "));
}

TEST_F(UserCommand, TheDoctorReportsUsersThatDifferAndItsCommandsMendThem) {
  await_both();
  user(add);
  logged_in(b(), "root")
      .call_ok({RequestCode::update_user, {{"username", "shop"}}, R"({"password":"other"})"});
  logged_in(b(), "root")
      .call_ok({RequestCode::create_user, {{"username", "ann"}}, R"({"password":"hers"})"});
  const Arguments doctor{"doctor", "--json", "--watch", "1ms"};
  const json findings = json::parse(run(doctor).output);
  ASSERT_THAT(column(findings, "problem"), ElementsAre("user missing", "user differs"));
  EXPECT_THAT(findings[0].dump(), HasSubstr("keel user delete ann"));
  EXPECT_THAT(findings[1].dump(), HasSubstr("keel user set shop --secret-file"));

  user({"delete", "ann"});
  user({"set", "shop", "--secret-file", "shop"});
  EXPECT_EQ(run(doctor).exit_code, 0);
}

TEST_F(UserCommand, MistakesNameTheirCauseAndChangeNothing) {
  user(add);
  write_file(folder.path() / "latin", "caf\xE9");
  const std::vector<std::pair<Arguments, const char*>> mistakes{
      {{"add", "shop", "--secret-env", "NEW"}, "with other settings"},
      {{"add", "ann"}, "--secret-file"},
      {{"add", "ann", "--secret-file", "none"}, "No such file"},
      {{"add", "ann", "--secret-env", "UNSET"}, "unset"},
      {{"add", "a/b", "--secret-env", "NEW"}, "none of"},
      {{"add", "root", "--secret-env", "NEW"}, "in the broker's file"},
      {{"set", "shop"}, "at least one"},
      {{"set", "shop", "--secret-file", "latin"}, "UTF-8"},
      {{"set", "shop", "--secret-env", "NEW", "--addresses", "10.0.0.*"}, "10.0.0.0/8"},
      {{"set", "ann", "--admin", "true"}, "does not exist"}};
  for (const auto& [arguments, cause] : mistakes) EXPECT_THAT(user(arguments), HasSubstr(cause));
  EXPECT_TRUE(can_send(a(), "shop"));
}

}  // namespace
}  // namespace keel::test
