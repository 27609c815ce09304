// How operators give a topic its own retention, and that nothing takes it away by accident.

#include "operations/archive_fixture.hpp"
#include "operations/users_fixture.hpp"

namespace keel::test {
namespace {

using ::testing::ContainsRegex;

/// For each broker group: "time size source".
std::vector<std::string> retentions_in(const json& rows, const std::string& prefix = {}) {
  std::vector<std::string> texts;
  for (const json& row : rows) {
    const json size = row.at(prefix + "retention_size");
    texts.push_back(fmt::format("{} {} {}", row.value(prefix + "retention", ""),
                                size.is_null() ? "-" : size.get<std::string>(),
                                row.value(prefix + "retention_from", "")));
  }
  return texts;
}

struct OwnRetention : ::testing::Test {
  std::vector<std::string> of_topic(const std::string& name) const {
    return retentions_in(shell.report({"topic", "describe", name})["settings"]);
  }
  std::vector<std::string> of_group(const std::string& name) const {
    return retentions_in(shell.report({"group", "describe", name})["settings"], "dead_letter_");
  }

  void start_second(bool has_archive) {
    second.emplace(small_log_toml(folder.path() / "b",
                                  has_archive ? folder_archive_table(folder.path() / "old-b") : "",
                                  "broker-b", first->address("nameserver")));
    ASSERT_TRUE(becomes([&] { return shell.run({"cluster", "status"}).output; },
                        HasSubstr(second->address("remoting"))));
  }

  TempDir folder;
  const std::string first_toml =
      small_log_toml(folder.path() / "a", folder_archive_table(folder.path() / "old-a") +
                                              "[topics.declared]\n[groups.declared]");
  std::optional<BrokerProcess> first{std::in_place, first_toml};
  std::optional<BrokerProcess> second;
  const Shell shell{first->address("nameserver")};
  RemotingClient client{first->address("remoting")};
};

TEST_F(OwnRetention, IsSetShownAndTakenBack) {
  shell.keel({"topic", "create", "audit", "--retention", "365d", "--retention-size", "10GiB"});
  EXPECT_THAT(of_topic("audit"), ElementsAre("365d 10GiB topic"));
  EXPECT_THAT(shell.keel({"topic", "list"}), ContainsRegex("audit[^\n]* 365d +10GiB +topic"));
  EXPECT_THAT(shell.keel({"topic", "create", "audit", "--retention", "365d"}),
              HasSubstr("exists already"));
  EXPECT_TRUE(shell.exits(1, {"topic", "create", "audit", "--retention", "1d"}, "other settings"));

  shell.keel({"topic", "update", "audit", "--retention", "Forever"});
  EXPECT_THAT(retentions_in(json::parse(
                  fetch(first->address("http") + "/api/topics?topic=audit").text)["settings"]),
              ElementsAre("forever 10GiB topic"));
  shell.keel({"topic", "update", "audit", "--retention", "default"});
  EXPECT_THAT(of_topic("audit"), ElementsAre("3d 10GiB log"));
  shell.keel({"topic", "update", "audit", "--retention-size", "default"});
  EXPECT_THAT(of_topic("audit"), ElementsAre("3d - log"));
}

TEST_F(OwnRetention, AValueThatCannotBeMeantIsRefused) {
  for (const char* typed : {"0", "365", "999ms", "1y", "", "9999999999999999d"})
    EXPECT_TRUE(shell.exits(2, {"topic", "create", "a", "--retention", typed}, "from 1s")) << typed;
  for (const char* typed : {"0", "10GB", "1023B", "forever"})
    EXPECT_TRUE(shell.exits(2, {"topic", "create", "a", "--retention-size", typed}, "from 1KiB"))
        << typed;
}

TEST_F(OwnRetention, ShorteningItNeedsForceWhileTheTopicHasMessages) {
  shell.keel({"topic", "create", "audit", "--queues", "1", "--retention", "365d"});
  shell.keel({"send", "audit"}, "one\ntwo\n");
  for (const auto& [option, value] :
       {std::pair{"--retention", "364d"}, {"--retention", "default"}, {"--retention-size", "1TiB"}})
    EXPECT_TRUE(shell.exits(1, {"topic", "update", "audit", option, value}, "It has 2 there"))
        << value;
  EXPECT_THAT(of_topic("audit"), ElementsAre("365d - topic"));

  shell.keel({"topic", "update", "audit", "--retention", "366d"});
  shell.keel({"topic", "update", "audit", "--retention", "1s", "--force"});
  EXPECT_TRUE(becomes([&] { return shell.keel({"consume", "audit", "--until-end"}); }, ""));
}

TEST_F(OwnRetention, DeadLettersGetTheirGroups) {
  shell.keel({"group", "set", "billing"});
  EXPECT_THAT(of_group("billing"), ElementsAre("3d - log"));
  shell.keel({"group", "set", "billing", "--dead-letter-retention", "30d",
              "--dead-letter-retention-size", "1GiB"});
  const Frame receipt = client.call(requests::send("declared", 0, "poison"));
  client.call_ok(
      send_back("billing", std::stoull(receipt.fields.at("msgId").substr(16), nullptr, 16), -1));
  EXPECT_THAT(of_topic("%DLQ%billing"), ElementsAre("30d 1GiB topic"));
  EXPECT_THAT(of_group("billing"), ElementsAre("30d 1GiB group"));

  EXPECT_TRUE(
      shell.exits(1, {"group", "set", "billing", "--dead-letter-retention", "7d"}, "(--force "));
  shell.keel({"group", "set", "billing", "--dead-letter-retention", "default", "--force"});
  EXPECT_THAT(of_group("billing"), ElementsAre("3d 1GiB log"));
}

TEST_F(OwnRetention, OutlivesEveryChangeThatDoesNotNameIt) {
  shell.keel({"topic", "update", "declared", "--retention", "365d", "--retention-size", "1GiB"});
  shell.keel({"group", "set", "declared", "--dead-letter-retention", "30d"});

  // These are what mqadmin sends, for one and for a list.
  client.call_ok(requests::create_topic("declared", 9));
  client.call_ok(requests::create_topic("declared", 10).with("attributes", "+owner=finance"));
  client.call_ok({RequestCode::update_topics,
                  {},
                  R"({"topicConfigList": [{"topicName": "declared", "attributes": {}}]})"});
  client.call_ok({RequestCode::update_group, {}, R"({"groupName": "declared", "attributes": {}})"});
  client.call_ok(
      {RequestCode::update_groups, {}, R"({"groupConfigList": [{"groupName": "declared"}]})"});
  // This is how a proxy creates a topic for a gRPC client.
  client.call_ok(requests::create_topic("declared", 1)
                     .with("onlyIfAbsent", "true")
                     .with("attributes", "-keel.retention"));
  client.call_ok(heartbeat("member", "declared", "declared"));
  shell.keel({"topic", "update", "declared", "--access", "read", "--message-type", "fifo"});
  shell.keel({"topic", "purge", "declared"});
  shell.keel({"group", "set", "declared", "--max-retries", "3"});

  ASSERT_EQ(first->terminate(), 0);
  first.emplace(first_toml);
  const Shell again{first->address("nameserver")};
  EXPECT_THAT(retentions_in(again.report({"topic", "describe", "declared"})["settings"]),
              ElementsAre("365d 1GiB topic"));
  EXPECT_THAT(
      retentions_in(again.report({"group", "describe", "declared"})["settings"], "dead_letter_"),
      ElementsAre("30d - group"));
}

TEST_F(OwnRetention, ReserveTimeCountsOnlyWithAnArchiveAndYieldsToTheCommand) {
  start_second(/*has_archive=*/false);
  shell.keel({"topic", "create", "audit"});
  const Request reserve =
      requests::create_topic("audit", 8).with("attributes", "+reserve.time=240");
  client.call_ok(reserve);
  RemotingClient{second->address("remoting")}.call_ok(reserve);
  EXPECT_THAT(of_topic("audit"), ElementsAre("10d - reserve.time", "3d - log"));

  shell.keel({"topic", "update", "audit", "--retention", "1h"});
  EXPECT_THAT(of_topic("audit"), ElementsAre("1h - topic", "1h - topic"));
}

TEST_F(OwnRetention, GoesWithItsTopicOrGroupToANewBrokerGroupAndToACopy) {
  shell.keel({"topic", "create", "audit", "--retention", "365d"});
  shell.keel({"group", "set", "billing", "--dead-letter-retention", "30d"});
  start_second(/*has_archive=*/true);

  shell.keel({"topic", "create", "audit", "--broker", "broker-b"});
  shell.keel({"group", "set", "billing", "--max-retries", "3"});
  shell.keel({"topic", "copy", "audit", "wide", "--queues", "16"});
  for (const char* name : {"audit", "wide"})
    EXPECT_THAT(of_topic(name), ElementsAre("365d - topic", "365d - topic")) << name;
  EXPECT_THAT(of_group("billing"), ElementsAre("30d - group", "30d - group"));
  EXPECT_THAT(doctor_findings(shell), Not(HasSubstr("retention")));
}

TEST_F(OwnRetention, ABrokerGroupWithNoArchiveRefusesBeforeAnyOtherHasChanged) {
  start_second(/*has_archive=*/false);
  shell.keel({"topic", "create", "audit"});
  shell.keel({"group", "set", "billing"});
  for (const Arguments& command :
       {Arguments{"topic", "update", "audit", "--retention", "365d"},
        Arguments{"topic", "create", "new", "--retention", "forever"},
        Arguments{"group", "set", "billing", "--dead-letter-retention", "30d"}}) {
    EXPECT_THAT(shell.run(command).errors,
                ::testing::AllOf(HasSubstr("stopped at broker-b, and changed no other"),
                                 HasSubstr("[archive.")));
  }
  EXPECT_THAT(of_topic("audit"), ElementsAre("3d - log", "3d - log"));
  EXPECT_THAT(of_group("billing"), ElementsAre("3d - log", "3d - log"));
  EXPECT_THAT(shell.keel({"topic", "list"}), Not(HasSubstr("new")));
}

TEST_F(OwnRetention, TheDoctorAndTheListTellWhereBrokerGroupsDiffer) {
  shell.keel({"topic", "create", "audit", "--retention", "365d"});
  shell.keel({"group", "set", "billing", "--dead-letter-retention", "30d"});
  start_second(/*has_archive=*/true);
  RemotingClient other{second->address("remoting")};
  other.create_topic("audit", 8);
  other.call_ok({RequestCode::update_group, {}, R"({"groupName": "billing"})"});

  const std::string findings = doctor_findings(shell);
  EXPECT_THAT(findings, HasSubstr("topic audit: brokers disagree on the retention: The retention "
                                  "is 365d on broker-a, and 3d on broker-b."));
  EXPECT_THAT(
      findings,
      ContainsRegex("dead letters of group billing: brokers disagree[^\n]*30d on broker-a"));
  EXPECT_THAT(shell.keel({"topic", "list"}), ContainsRegex("audit[^\n]* differs +- +differs"));
}

struct RetentionRights : ::testing::Test {
  /// The user "shop" may create and update the topic "orders" and the group "billing".
  void add_shop(bool is_denied_a_look) {
    root.call_ok({RequestCode::create_user,
                  {{"username", "shop"}},
                  R"({"password": "shop-secret", "userType": "Normal"})"});
    json entries = json::array();
    for (const std::string resource : {"Topic:orders", "Group:billing"}) {
      entries.push_back({{"resource", resource + "*"},
                         {"actions", json::array({"Create", "Update"})},
                         {"decision", "Allow"}});
      if (is_denied_a_look)
        entries.push_back(
            {{"resource", resource}, {"actions", json::array({"Get"})}, {"decision", "Deny"}});
    }
    const json policy{{"policyType", "Custom"}, {"entries", entries}};
    root.call_ok({RequestCode::create_acl,
                  {{"subject", "User:shop"}},
                  json{{"policies", json::array({policy})}}.dump()});
  }

  static Request topic_with(std::string_view edits) {
    return requests::create_topic("orders", 1).with("attributes", edits);
  }
  static Request group_with(const json& edits) {
    return {RequestCode::update_group,
            {},
            json{{"groupName", "billing"}, {"attributes", edits}}.dump()};
  }

  void SetUp() override {
    root.call_ok(topic_with("+keel.retention=60000"));
    root.call_ok(group_with({{"+keel.dlq.retention", "60000"}}));
  }

  BrokerProcess broker{node_toml("secret = 'shared'", root_table)};
  RemotingClient root = logged_in(broker.address("remoting"), "root");
  RemotingClient shop = logged_in(broker.address("remoting"), "shop");
};

TEST_F(RetentionRights, ShorteningNeedsTheRightToDelete) {
  add_shop(/*is_denied_a_look=*/false);
  shop.call_ok(topic_with("+keel.retention=70000"));
  shop.call_ok(group_with({{"+keel.dlq.retention", "70000"}}));
  EXPECT_THAT(shop.call(topic_with("+keel.retention=1000")).remark,
              HasSubstr("lacks the action Delete"));
  EXPECT_THAT(shop.call(group_with({{"+keel.dlq.retention", "1000"}})).remark,
              HasSubstr("lacks the action Delete"));
}

TEST_F(RetentionRights, AUserWhoMayChangeButNotLookDropsNothing) {
  add_shop(/*is_denied_a_look=*/true);
  shop.call_ok(requests::create_topic("orders", 2));
  shop.call_ok(group_with(json::object()));
  EXPECT_THAT(root.call({RequestCode::topic_config, {{"topic", "orders"}}}).body,
              HasSubstr("60000"));
  EXPECT_THAT(root.call({RequestCode::group_config, {{"group", "billing"}}}).body,
              HasSubstr("60000"));
}

TEST_F(OwnRetention, ATableThatIsAddedForItStrandsNothing) {
  for (const char* topic : {"kept", "typed"}) {
    shell.keel({"topic", "create", topic, "--queues", "16"});
    client.send(topic, 15, "last");
  }
  shell.keel({"topic", "update", "kept", "--access", "read"});
  shell.keel({"group", "set", "billing", "--max-retries", "3"});
  ASSERT_EQ(first->terminate(), 0);
  first.emplace(first_toml + R"(
      [topics.kept]
      retention = "365d"
      [topics.typed]
      message_type = "normal"
      [groups.billing]
      dead_letter_retention = "30d")");

  const Shell again{first->address("nameserver")};
  for (const char* topic : {"kept", "typed"})
    EXPECT_EQ(again.report({"topic", "describe", topic})["messages"], 1) << topic;
  const json kept = again.report({"topic", "describe", "kept"})["settings"];
  EXPECT_THAT(retentions_in(kept), ElementsAre("365d - topic"));
  EXPECT_EQ(kept[0]["access"], "read");
  const json billing = again.report({"group", "describe", "billing"})["settings"];
  EXPECT_THAT(retentions_in(billing, "dead_letter_"), ElementsAre("30d - group"));
  EXPECT_EQ(billing[0]["max_retries"], 3);
}

TEST_F(OwnRetention, AGroupAndItsDeadLetterTopicAlwaysAgree) {
  shell.keel({"group", "set", "billing", "--dead-letter-retention", "30d"});
  shell.keel({"topic", "create", "%DLQ%billing"});
  shell.keel({"topic", "update", "%DLQ%billing", "--retention", "1h"});
  EXPECT_THAT(of_group("billing"), ElementsAre("1h - group"));

  shell.keel({"group", "set", "billing", "--dead-letter-retention", "30d"});
  EXPECT_THAT(of_topic("%DLQ%billing"), ElementsAre("30d - topic"));
}

}  // namespace
}  // namespace keel::test
