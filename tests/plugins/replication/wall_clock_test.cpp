// Real processes whose wall clocks are set a year ahead or back.

#include <fmt/core.h>

#include <chrono>

#include "replica_process.hpp"
#include "support/becomes.hpp"
#include "support/faked_clock.hpp"

namespace keel::test {
namespace {

using remoting::RequestCode;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::Ge;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Le;

TimeMs true_time() {
  return std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds{1};
}

Request pop_of(const char* group, TimeMs invisible_ms, TimeMs wait_ms = 0) {
  return {RequestCode::pop,
          {{"consumerGroup", group},
           {"topic", "orders"},
           {"queueId", "0"},
           {"maxMsgNums", "1"},
           {"invisibleTime", std::to_string(invisible_ms)},
           {"pollTime", std::to_string(wait_ms)},
           {"initMode", "0"},
           {"expType", "TAG"},
           {"exp", "first"}}};
}

std::string replica_toml(std::string_view replication) {
  return fmt::format(R"(
      [storage.commitlog]
      retention = "72h"
      reserve = "1MiB"
      {}
      [filter.tag]
      [allocator.average]
      [topics.orders]
      queues = 1
      [transport.remoting]
      listen = "127.0.0.1:0")",
                     replication);
}

/// Sends a message, and checks that it shows the true time plus `offset`.
void expect_store_time(RemotingClient& client, TimeMs offset) {
  // The broker ignores a step of up to 10 ms.
  const TimeMs before = true_time() + offset - 20;
  const std::int64_t index = client.send("orders", 0, "timed");
  const Frame pulled = client.pull("check", "orders", 0, 0);
  EXPECT_THAT(pulled.messages().at(index).store_time,
              AllOf(Ge(before), Le(true_time() + offset + 20)));
}

struct WallClock : ::testing::TestWithParam<TimeMs> {
  const TimeMs step = GetParam() * 365 * 24 * 3'600'000;
  FakedClock faked;
};
INSTANTIATE_TEST_SUITE_P(, WallClock, ::testing::Values(1, -1),
                         [](const auto& one) { return one.param > 0 ? "ahead" : "back"; });

TEST_P(WallClock, AStepAndItsReturnMoveOnlyTheStoreTime) {
  const BrokerProcess broker{replica_toml("[replication.standalone]"), faked.environment()};
  RemotingClient client{broker.address("remoting")};
  client.send("orders", 0, "first", "TAGS\1first\2");
  client.send("orders", 0, "delayed", "TIMER_DELAY_SEC\0013600\2");
  client.call_ok({RequestCode::heartbeat,
                  {},
                  R"({"clientID":"one","consumerDataSet":[{"groupName":"members"}]})"});
  ASSERT_THAT(client.call(pop_of("slow", 3'600'000)).bodies(), ElementsAre("first"));
  ASSERT_THAT(client.call(pop_of("quick", 1'500)).bodies(), ElementsAre("first"));

  // Nothing is written until the log's line, so a whole round of the scheduler has seen the step.
  faked.set_offset(step);
  EXPECT_TRUE(becomes([&] { return broker.log(); }, HasSubstr("the wall clock is 3153")));
  expect_store_time(client, step);
  const Frame again = client.call(pop_of("quick", 60'000, 20'000));
  EXPECT_THAT(again.bodies(), ElementsAre("first"));
  EXPECT_LT(std::abs(again.number("popTime") - true_time() - step), 60'000);
  EXPECT_THAT(client.call(pop_of("slow", 60'000)).bodies(), IsEmpty());

  faked.set_offset(0);
  expect_store_time(client, 0);
  EXPECT_THAT(client.pull("late", "orders", 0, 0).bodies(), ElementsAre("first", "timed", "timed"));
  EXPECT_THAT(client.call_ok({RequestCode::consumer_list, {{"consumerGroup", "members"}}}).body,
              HasSubstr("one"));
}

TEST_P(WallClock, AFailoverToAReplicaWithAnotherWallTimeEndsNoLease) {
  const TempDir folder;
  const std::string clients = "http://" + own_address(22379);
  const std::string peers = "http://" + own_address(22380);
  const KeelProcess etcd{
      {"--data-dir=etcd", "--listen-client-urls=" + clients, "--advertise-client-urls=" + clients,
       "--listen-peer-urls=" + peers, "--initial-advertise-peer-urls=" + peers,
       "--initial-cluster=default=" + peers},
      folder.path(),
      {},
      "etcd"};
  const auto toml = [&](int id) {
    return replica_toml(fmt::format(
        "[replication.failover]\nid = {}\nlisten = '127.0.0.1:0'\netcd = ['{}']\nlease = '2s'\n"
        "min_replicas = 1",
        id, own_address(22379)));
  };
  BrokerProcess first{toml(0)};
  ASSERT_TRUE(becomes([&] { return first.log(); }, HasSubstr("accepting sends")));
  RemotingClient old_client{first.address("remoting")};
  old_client.send("orders", 0, "first", "TAGS\1first\2");
  ASSERT_THAT(old_client.call(pop_of("slow", 3'600'000)).bodies(), ElementsAre("first"));
  ASSERT_THAT(old_client.call(pop_of("quick", 3'000)).bodies(), ElementsAre("first"));

  faked.set_offset(step);
  const BrokerProcess second{toml(1), faked.environment()};
  ASSERT_TRUE(becomes([&] { return first.log(); }, HasSubstr("in sync are: 0, 1")));
  first.kill();
  ASSERT_TRUE(becomes([&] { return second.log(); }, HasSubstr("accepting sends")));

  RemotingClient client{second.address("remoting")};
  expect_store_time(client, step);
  EXPECT_THAT(client.call(pop_of("slow", 60'000)).bodies(), IsEmpty());
  EXPECT_THAT(client.call(pop_of("quick", 60'000, 20'000)).bodies(), ElementsAre("first"));
}

}  // namespace
}  // namespace keel::test
