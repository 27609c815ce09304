// What a node refuses once its memory budget is used up.

#include <sys/resource.h>

#include <list>

#include "operations/fixture.hpp"

namespace keel::test {
namespace {

class MemoryBudgetOfANode : public ::testing::Test {
 protected:
  /// In MiB.
  double metric(const std::string& name) const {
    const std::string page = fetch("http://" + broker.address("http") + "/metrics").text;
    return std::stod(page.substr(page.find("} ", page.find('\n' + name + '{')) + 2)) / (1 << 20);
  }

  /// Leaves out what the scrape itself has set aside.
  double used() const { return metric("keel_memory_used_bytes") - 8; }

  /// Opens connections that each wait with long polls, until the broker refuses one. Returns why.
  std::string wait_until_refused() {
    const Request poll = requests::pull("g", "orders", 0, 0)
                             .with("sysFlag", "6")
                             .with("suspendTimeoutMillis", "120000")
                             .with("subscription", std::string(60'000, 'x'));
    while (crowd.size() < 20) {
      RemotingClient& client = crowd.emplace_back(broker.address("remoting"));
      for (int i = 0; i < 100; ++i) client.start(poll);
      client.query_offset("g", "orders", 0);
      if (!client.unclaimed().empty()) return client.unclaimed().front().remark;
    }
    return "none was refused";
  }

  BrokerProcess broker{node_toml("max_memory = '128MiB'", "threads = 1")};
  RemotingClient bystander{broker.address("remoting")};
  std::list<RemotingClient> crowd;
};

TEST_F(MemoryBudgetOfANode, IsHalfOfItsMemory) {
  EXPECT_EQ(metric("keel_memory_budget_bytes"), 64);
}

TEST_F(MemoryBudgetOfANode, RefusesLongPollsByNameAndGoesOnServing) {
  EXPECT_THAT(wait_until_refused(),
              HasSubstr("memory budget of 64 MiB has no room for another waiting request"));
  EXPECT_THAT(used(), ::testing::AllOf(::testing::Gt(48), ::testing::Lt(64)));

  RemotingClient newcomer{broker.address("remoting")};
  newcomer.create_topic("other", 1);
  const std::string large(2 << 20, 'x');
  EXPECT_EQ(bystander.pull("g", "other", 0, newcomer.send("other", 0, large)).bodies().size(), 1);

  crowd.clear();
  EXPECT_TRUE(becomes([&] { return used(); }, ::testing::Lt(16)));
}

TEST_F(MemoryBudgetOfANode, RefusesConnectionsByNameOnceOthersHaveTakenIt) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  wait_until_refused();
  const auto connect = [&] {
    for (int i = 0; i < 100 && crowd.size() < 3'000; ++i)
      crowd.emplace_back(broker.address("remoting"));
    return broker.log();
  };
  EXPECT_TRUE(becomes(connect, HasSubstr("has no room for another connection")));
  EXPECT_EQ(bystander.send("orders", 0, "served"), 0);
}

}  // namespace
}  // namespace keel::test
