// Topics' and groups' settings on the wire, and the limits that Apache's programs count on.

#include <nlohmann/json.hpp>

#include "served_broker.hpp"

namespace keel::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

struct Configs : ServedBroker {
  Frame put_group(json settings) {
    settings["groupName"] = "g";
    return client.call({RequestCode::update_group, {}, settings.dump()});
  }
  json group() {
    return json::parse(client.call_ok({RequestCode::group_config, {{"group", "g"}}}).body);
  }
};

TEST_F(Configs, AGroupReadsBackItsPolicyAndAttributesAndTakesThemAgain) {
  const json policy{{"type", "EXPONENTIAL"},
                    {"exponentialRetryPolicy", {{"initial", 10}, {"max", 900}, {"multiplier", 3}}}};
  put_group(
      {{"groupRetryPolicy", policy}, {"attributes", {{"+team", "tax"}, {"+keel.start", "last"}}}});
  const json stored = group();
  EXPECT_EQ(stored["groupRetryPolicy"], policy);
  EXPECT_EQ(stored["attributes"], (json{{"team", "tax"}, {"keel.start", "last"}}));
  EXPECT_EQ(put_group(stored).response_code(), ResponseCode::success);
  EXPECT_EQ(group(), stored);

  EXPECT_THAT(put_group({{"attributes", {{"team", "audit"}}}}).remark, HasSubstr("+key"));
  put_group({{"attributes", {{"-team", ""}, {"-keel.start", ""}}}});
  EXPECT_EQ(group()["attributes"], json::object());
}

TEST_F(Configs, PostingBackTheDelayLevelsSetsNoPolicy) {
  put_group(group());
  const json all = json::parse(client.call_ok({RequestCode::all_group_configs}).body);
  EXPECT_EQ(all["subscriptionGroupTable"]["g"]["groupRetryPolicy"], (json{{"type", "CUSTOMIZED"}}));
}

TEST_F(Configs, ARetryPolicyThatCannotBeReadIsRefused) {
  for (const char* policy :
       {R"({"type": "LINEAR"})", R"({"customizedRetryPolicy": {"next": []}})",
        R"({"customizedRetryPolicy": {"next": ["soon"]}})",
        R"({"type": "EXPONENTIAL", "exponentialRetryPolicy": {"multiplier": 0}})"}) {
    EXPECT_THAT(put_group({{"groupRetryPolicy", json::parse(policy)}}).remark,
                HasSubstr("retry policy"))
        << policy;
  }
}

TEST_F(Configs, ATypeBindsRemotingSendsOnlyIfKeelsOwnCommandSetIt) {
  const Request typed =
      requests::create_topic("typed", 1).with("attributes", "+message.type=NORMAL");
  const Request delayed = requests::send("typed", 0, "x", "DELAY\0011\2");
  client.call_ok(typed);
  client.call_ok(delayed);
  client.call_ok(typed.with("keelStrictType", "true"));
  EXPECT_EQ(client.call(delayed).response_code(), ResponseCode::illegal_message);
}

TEST_F(Configs, APullOfApachesClientsGets32MessagesAtMost) {
  client.call_ok(requests::send_batch("orders", 0, std::vector<std::string>(50, "x")));
  const Request pull = requests::pull("g", "orders", 0, 0).with("maxMsgNums", "40");
  EXPECT_EQ(client.call_ok(pull).bodies().size(), 32);
  EXPECT_EQ(client.call_ok(pull.with("keelUncapped", "true")).bodies().size(), 40);

  const BrokerProcess raised{remoting_toml("max_pull_messages = 36")};
  RemotingClient other{raised.address("remoting")};
  other.call_ok(requests::send_batch("orders", 0, std::vector<std::string>(50, "x")));
  EXPECT_EQ(other.call_ok(pull).bodies().size(), 36);
}

TEST_F(Configs, ARequestThatMeansNothingInKeelIsRefusedWithTheReason) {
  const Frame refusal = client.call({static_cast<RequestCode>(513)});
  EXPECT_EQ(refusal.response_code(), ResponseCode::unknown_request);
  EXPECT_THAT(refusal.remark, HasSubstr("static topics"));
}

}  // namespace
}  // namespace keel::test
