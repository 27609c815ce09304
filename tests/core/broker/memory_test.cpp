// What clients can make the broker hold counts against its memory budget.
#include <fmt/core.h>

#include "test_broker.hpp"

namespace keel::test {
namespace {

struct Memory : testing::Test {
  /// Repeats the request until it is refused.
  static Status first_refusal(const auto& request) {
    for (int i = 0; i < 100'000; ++i) {
      if (const auto outcome = request(i); !outcome) return outcome.error();
    }
    return {};
  }

  std::shared_ptr<MemoryBudget> budget = std::make_shared<MemoryBudget>(1 << 20);
  TestBroker broker{{.storage = "memory", .memory = budget}};
};

TEST_F(Memory, OnlyTheGroupThatDoesNotAcknowledgeIsRefusedLeases) {
  broker.fill(3'000);
  PopRequest request{.group = "greedy", .queue = orders, .max_messages = 1};
  EXPECT_TRUE(fails(first_refusal([&](int) { return broker.pop(request); }), Cause::limit_reached,
                    "unacknowledged messages"));

  request.group = "diligent";
  for (int i = 0; i < 10; ++i)
    must(broker->leases.ack("diligent", "orders", must(broker.pop(request))));
  EXPECT_EQ(broker->offsets.committed("diligent", orders), 10);
}

TEST_F(Memory, FullStateRefusesTopicsAndTimersButNoSendOrDeadLetter) {
  const Receipt failed = must(broker.send(orders, "failed"));
  for (const char* group : {"g", "readers"}) must(broker->catalog.put_group(group, {}));
  const auto create = [&](int i) { return broker->catalog.put_topic(fmt::format("t{}", i), {}); };
  EXPECT_TRUE(fails(first_refusal(create), Cause::limit_reached, "memory budget of 1 MiB"));
  EXPECT_TRUE(
      fails(broker.send(orders, "later", {{"DELAY", "1"}}), Cause::limit_reached, "memory"));

  must(broker.send(orders, "now"));
  must(broker.retry({.group = "g", .position = failed.position, .delay_level = -1}));
  EXPECT_THAT(broker.bodies({"%DLQ%g", 0}), testing::ElementsAre("failed"));
}

TEST_F(Memory, FiltersInUseAreLimitedAndUnusedOnesMakeRoom) {
  const auto tag = [](int i) { return FilterExpression{.text = fmt::format("tag{}", i)}; };
  for (int i = 0; i < 1'000; ++i) must(broker.pull(orders, 0, tag(i)));

  std::vector<std::shared_ptr<Client>> members;
  const auto subscribe = [&](int i) {
    members.push_back(
        broker.connect({fmt::format("m{}", i), {}, {{"g", true, {{"orders", tag(i)}}}}}));
    return broker.pull({.session = members.back()->session, .group = "g", .queue = orders});
  };
  EXPECT_TRUE(fails(first_refusal(subscribe), Cause::limit_reached, "compiled filters"));

  for (const auto& member : members) broker->membership.close_session(member->session);
  broker.advance(seconds);
  must(broker.pull(orders, 0, tag(-1)));
}

TEST_F(Memory, AStoppedBrokerHasGivenItAllBack) {
  broker.fill(10);
  const FilterExpression filter{.text = "a || b"};
  must(broker.pop({.group = "g", .queue = orders, .filter = &filter}));
  EXPECT_GT(budget->used(), 0);
  broker.stop();
  EXPECT_EQ(budget->used(), 0);
}

}  // namespace
}  // namespace keel::test
