#include "gateway/cluster.hpp"

#include <gmock/gmock.h>

#include <keel/thread_executor.hpp>

#include "routing/route_table.hpp"
#include "support/plugin_rig.hpp"

namespace keel::test {
namespace {

/// A connection that carries no call, and is down when the test says so.
struct IdleConnection final : Master {
  using Master::Master;

  bool is_up() const override { return !is_down; }
  void close() override { is_closed = true; }
  void describe_topic(const std::string&, Done<Result<TopicConfig>>) override {}
  void describe_group(const std::string&, Done<Result<GroupRules>>) override {}
  void create_topic(const std::string&, const TopicConfig&, Done<Status>) override {}
  void check_filter(const std::string&, const Subscription&, Done<Status>) override {}
  void send(std::span<const Outgoing>, SendDone) override {}
  void decide(const SendPermit&, const TransactionId&, Decision, Done<Status>) override {}
  void recall(const SendPermit&, const std::string&, Done<Result<std::string>>) override {}
  void join_producers(const std::string&) override {}
  void leave_producers(const std::string&) override {}
  void receive(const ReceiveRequest&, TimeMs, const std::stop_token&,
               Done<Result<std::vector<Delivery>>>) override {}
  void ack(const ReadPermit&, std::span<const Lease>, Done<std::vector<Status>>) override {}
  void hide(const ReadPermit&, const Lease&, TimeMs, LeaseChange, Done<Result<Lease>>) override {}
  void dead_letter(const ReadPermit&, const Lease&, Done<Status>) override {}

  bool is_down = false;
  bool is_closed = false;
};

struct FormerMasters : testing::Test {
  /// Gives the connection that the gateway uses once that replica leads.
  std::shared_ptr<IdleConnection> elect(const std::string& address) {
    EXPECT_TRUE(routes.register_broker({.broker = {{"b", "c"}, master_id, address},
                                        .epoch = ++epoch,
                                        .topics = {{"orders", {}}}}));
    std::shared_ptr<Master> found;
    cluster.find_master("orders", "b", [&](const gateway::FoundMaster& one) { found = *one; });
    return std::static_pointer_cast<IdleConnection>(found);
  }

  PluginRig rig;
  const Host host = rig.host(std::span<const keel_setting>{});
  routing::RouteTable routes{host};
  ThreadExecutor executor;
  gateway::Cluster cluster{
      routes,
      nullptr,
      Caller{},
      {.host = host,
       .executor = executor,
       .connect = [](const MasterAddress& origin,
                     const OnCheck&) { return std::make_shared<IdleConnection>(origin); }},
      nullptr};
  Epoch epoch = 0;
};

TEST_F(FormerMasters, OneThatWentDownIsDialledAfreshWhenItLeadsAgain) {
  const auto first = elect("one:1");
  first->is_down = true;
  EXPECT_EQ(elect("one:1"), first);
  const auto second = elect("two:1");
  EXPECT_TRUE(first->is_closed);
  EXPECT_TRUE(elect("one:1")->is_up());
  EXPECT_EQ(elect("two:1"), second);
}

}  // namespace
}  // namespace keel::test
