#include <fmt/core.h>
#include <gmock/gmock.h>

#include <keel/conformance/interceptor_driver.hpp>

#include "support/broker_process.hpp"
#include "support/plugin_rig.hpp"
#include "support/remoting_client.hpp"
#include "support/results.hpp"

namespace keel::test {
namespace {

using conformance::Interception;
using conformance::InterceptorDriver;
using conformance::SampleSend;
using testing::HasSubstr;

struct Intercepting : testing::Test {
  Result<InterceptorDriver> create(const std::string& name, std::string_view toml) {
    const keel_plugin& plugin = PluginRig::load("interceptor." + name);
    return InterceptorDriver::create(plugin, rig.host(plugin, toml));
  }

  PluginRig rig;
};

using Require = Intercepting;
using Quota = Intercepting;

TEST_F(Require, NamesAllThatAMessageLacks) {
  const auto require = must(create("require", "properties = ['region', 'TAGS']\nkeys = true"));
  const auto outcome = [&](decltype(Interception::properties) properties) {
    return must(require.intercept({{std::move(properties)}}));
  };
  EXPECT_TRUE(outcome({{"region", "eu"}, {"TAGS", "paid"}, {"KEYS", "7"}}).is_accepted());

  const Interception refused = outcome({{"Region", "eu"}, {"TAGS", "paid"}, {"KEYS", "  "}});
  EXPECT_EQ(refused.admission, KEEL_ADMISSION_REFUSE);
  EXPECT_THAT(refused.reason, HasSubstr(R"(lacks the property "region" and a key.)"));
  EXPECT_THAT(outcome({{"region", "eu"}, {"KEYS", "7"}}).reason,
              HasSubstr(R"(lacks the property "TAGS".)"));
}

TEST_F(Require, NeedsNoKeyUnlessItIsToldTo) {
  const auto require = must(create("require", "properties = ['region']"));
  SampleSend send;
  send.message.properties["region"] = "eu";
  EXPECT_TRUE(must(require.intercept(send)).is_accepted());
}

TEST_F(Require, RefusesSettingsThatCannotBeMeant) {
  EXPECT_TRUE(fails(create("require", ""), Cause::invalid_argument, "it requires nothing"));
  EXPECT_TRUE(fails(create("require", "properties = ['a ']"), Cause::invalid_argument, "no space"));
  std::string names;
  for (int i = 0; i < 65; ++i) names += fmt::format("'p{}',", i);
  EXPECT_TRUE(fails(create("require", "properties = [" + names + "]"), Cause::invalid_argument,
                    "at most 64"));
}

SampleSend send_to(std::string topic, std::size_t bytes = 0, std::string user = {}) {
  return {{.body = std::string(bytes, 'x'), .topic = std::move(topic)}, std::move(user)};
}

/// How many are accepted before the first refusal, up to 10,000.
int count_accepted(const InterceptorDriver& quota, const SampleSend& send) {
  int accepted = 0;
  while (accepted < 10'000 && must(quota.intercept(send)).is_accepted()) ++accepted;
  return accepted;
}

TEST_F(Quota, AllowsOneSecondsWorthAtOnceAndThenTheRate) {
  const auto quota = must(create("quota", "messages = 10"));
  EXPECT_EQ(count_accepted(quota, send_to("orders")), 10);
  const Interception refused = must(quota.intercept(send_to("orders")));
  EXPECT_EQ(refused.admission, KEEL_ADMISSION_SLOW_DOWN);
  EXPECT_EQ(refused.reason,
            R"(topic "orders" is over its quota of 10 messages a second. Send again in 100 ms.)");

  int accepted = 0;
  for (int ms = 0; ms < 5'000; ++ms) {
    rig.advance(1);
    accepted += count_accepted(quota, send_to("orders"));
  }
  EXPECT_EQ(accepted, 50);
  rig.advance(3'600'000);
  EXPECT_EQ(count_accepted(quota, send_to("orders")), 10);
}

TEST_F(Quota, AStepOfTheWallClockGivesAndTakesNothing) {
  const auto quota = must(create("quota", "messages = 10"));
  count_accepted(quota, send_to("orders"));
  rig.step_wall_clock(60'000);
  EXPECT_EQ(count_accepted(quota, send_to("orders")), 0);
  rig.step_wall_clock(-120'000);
  rig.advance(500);
  EXPECT_EQ(count_accepted(quota, send_to("orders")), 5);
}

TEST_F(Quota, ABatchPassesWholeAndItsDebtIsPaidOff) {
  const auto quota = must(create("quota", "messages = 10"));
  for (SampleSend send = send_to("orders"); send.batch_index < 30; ++send.batch_index) {
    ASSERT_TRUE(must(quota.intercept(send)).is_accepted());
  }
  rig.advance(2'099);
  EXPECT_EQ(count_accepted(quota, send_to("orders")), 0);
  rig.advance(1);
  EXPECT_EQ(count_accepted(quota, send_to("orders")), 1);
}

TEST_F(Quota, AMessageLargerThanTheQuotaOfBytesPassesAndLeavesADebt) {
  const auto quota = must(create("quota", "messages = 100\nbytes = 1000"));
  EXPECT_EQ(count_accepted(quota, send_to("orders", 3'000)), 1);
  EXPECT_THAT(must(quota.intercept(send_to("orders"))).reason,
              HasSubstr("1000 bytes a second. Send again in 2001 ms."));
  rig.advance(3'000);
  EXPECT_EQ(count_accepted(quota, send_to("orders", 100)), 10);
}

TEST_F(Quota, EachTopicOrEachUserHasItsOwn) {
  const auto per_topic = must(create("quota", "messages = 3"));
  const auto per_user = must(create("quota", "messages = 3\nper = 'user'"));
  for (const InterceptorDriver* quota : {&per_topic, &per_user}) {
    EXPECT_EQ(count_accepted(*quota, send_to("orders", 0, "shop")), 3);
    EXPECT_EQ(count_accepted(*quota, send_to("orders", 0, "billing")), quota == &per_user ? 3 : 0);
    EXPECT_EQ(count_accepted(*quota, send_to("refunds", 0, "shop")), quota == &per_user ? 0 : 3);
  }
}

TEST_F(Quota, ForgetsOnlyTheNameThatWasUnusedForLongest) {
  const auto quota = must(create("quota", "messages = 1"));
  for (const char* topic : {"busy", "idle"}) count_accepted(quota, send_to(topic));
  for (int i = 0; i < 99'998; ++i) must(quota.intercept(send_to(std::to_string(i))));
  EXPECT_EQ(count_accepted(quota, send_to("busy")), 0);

  must(quota.intercept(send_to("one-too-many")));
  EXPECT_EQ(count_accepted(quota, send_to("busy")), 0);
  EXPECT_EQ(count_accepted(quota, send_to("idle")), 1);
}

TEST_F(Quota, DoesNotStartWithoutALimit) {
  EXPECT_TRUE(fails(create("quota", "per = 'user'"), Cause::invalid_argument, "it limits nothing"));
}

TEST(ShippedInterceptors, AnswerAProducerInItsProtocol) {
  const BrokerProcess broker{R"(
      transport.remoting.listen = "127.0.0.1:0"
      storage.memory = {}
      replication.standalone = {}
      filter.tag = {}
      topics = { orders.queues = 1, logs.queues = 1 }
      [interceptor.require]
      topics = ["ord*"]
      keys = true
      [interceptor.quota]
      topics = ["logs"]
      bytes = 1)"};
  RemotingClient client{broker.address("remoting")};

  const Frame refused = client.call(requests::send("orders", 0, "no key"));
  EXPECT_EQ(refused.code, 13);
  EXPECT_THAT(refused.remark, HasSubstr("lacks a key"));
  client.send("orders", 0, "keyed", "KEYS\1k\2");
  EXPECT_THAT(client.pull("g", "orders", 0, 0).bodies(), testing::ElementsAre("keyed"));

  // Its debt lasts longer than any test.
  const std::vector<std::string> batch(3, std::string(1'000, 'x'));
  client.call_ok(requests::send_batch("logs", 0, batch));
  const Frame slowed = client.call(requests::send("logs", 0, "more"));
  EXPECT_EQ(slowed.code, 2);
  EXPECT_THAT(slowed.remark, HasSubstr("over its quota"));
  EXPECT_EQ(client.pull("g", "logs", 0, 0).bodies(), batch);
}

}  // namespace
}  // namespace keel::test
