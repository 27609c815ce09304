// A filter or allocator that is slow, or never returns, affects only its own users.
#include <atomic>
#include <future>
#include <keel/allocator.hpp>
#include <keel/filter.hpp>
#include <thread>

#include "support/becomes.hpp"
#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

/// The test plugins wait here for as long as a test wants.
struct Gate {
  void pass() {
    ++arrivals;
    is_open.wait(false);
  }

  void open() {
    is_open = true;
    is_open.notify_all();
  }

  std::atomic<bool> is_open = false;
  std::atomic<int> arrivals = 0;
};

Gate gate;

/// Waits at the gate: in `create` for the expression "early", and otherwise in each match.
struct GatedFilter {
  static Result<GatedFilter> compile(Host /*host*/, std::string_view expression) {
    if (expression == "early") gate.pass();
    return GatedFilter{};
  }

  static bool matches(const Candidate& message) {
    gate.pass();
    return message.body() != "unwanted";
  }
};

/// It promises to return soon, and does not.
struct LyingFilter : GatedFilter {
  static constexpr bool has_bounded_cost = true;

  static Result<LyingFilter> compile(Host /*host*/, std::string_view /*expression*/) {
    return LyingFilter{};
  }
};

struct GatedAllocator {
  static Result<GatedAllocator> create(Host /*host*/) { return GatedAllocator{}; }

  static Status allocate(const Allocation& /*allocation*/, std::span<std::uint32_t> owners) {
    gate.pass();
    std::ranges::fill(owners, 0);
    return {};
  }
};

std::atomic<int> matches_on_test_thread = 0;
thread_local bool is_test_thread = false;

/// Its cost is bounded, but each match takes longer than a network thread may be kept.
struct CostlyFilter {
  static constexpr bool has_bounded_cost = true;

  static Result<CostlyFilter> compile(Host /*host*/, std::string_view /*expression*/) {
    return CostlyFilter{};
  }

  static bool matches(const Candidate& message) {
    if (is_test_thread) ++matches_on_test_thread;
    const auto end = std::chrono::steady_clock::now() + (2 * broker::inline_filter_time);
    while (std::chrono::steady_clock::now() < end) {
    }
    return message.body() == "wanted";
  }
};

struct Containment : testing::Test {
  Containment() {
    gate.is_open = false;
    gate.arrivals = 0;
  }

  ~Containment() override { gate.open(); }

  static void await_gate() {
    ASSERT_TRUE(becomes([] { return gate.arrivals.load(); }, testing::Gt(0)));
  }

  void await(const WaitPoint& point) {
    answer_of<bool>([&](const auto& done) { broker->waiting.wait(point, [done] { done(true); }); });
  }

  Result<Pulled> pull_once(QueueOffset offset = 0) {
    return broker.pull(
        {.group = "g", .queue = orders, .offset = offset, .filter = &filter, .may_defer = true});
  }

  /// Pulls as a transport does.
  Result<Pulled> pull_patiently(QueueOffset offset = 0) {
    while (true) {
      Result<Pulled> pulled = pull_once(offset);
      if (!pulled || pulled->outcome != PullOutcome::fetching) return pulled;
      await(pulled->wait_point);
    }
  }

  Result<Texts> pop_patiently() {
    while (true) {
      Texts bodies;
      const Result<PopResult> result = broker->popping.pop(
          {.group = "poppers", .queue = orders, .filter = &filter, .may_defer = true},
          [&](const Message& message) { bodies.emplace_back(message.body); });
      if (!result) return result.error();
      if (!result->is_deferred) return bodies;
      await(result->wait_point);
    }
  }

  void let_it_get_stuck() {
    await_gate();
    for (int second = 0; second < 5; ++second) broker.advance(seconds);
  }

  void expect_others_to_be_served() {
    must(broker.send({"orders", 1}, "other", {{"TAGS", "t"}}));
    const FilterExpression tagged{.text = "t"};
    EXPECT_THAT(broker.bodies({"orders", 1}, tagged), ElementsAre("other"));
    EXPECT_THAT(must(broker.pop({.group = "others", .queue = {"orders", 1}})), SizeIs(1));
  }

  TestBroker broker{
      {.storage = "memory",
       .plugins = {filter_plugin<GatedFilter>({"gated", "1", "A test filter."}),
                   filter_plugin<LyingFilter>({"lying", "1", "A test filter."}),
                   filter_plugin<CostlyFilter>({"costly", "1", "A test filter."}),
                   allocator_plugin<GatedAllocator>({"gated", "1", "A test allocator."})}}};
  FilterExpression filter{FilterKind::sql92, "gated: near Oslo"};
};

TEST_F(Containment, APullReturnsWhileItsFilterRuns) {
  for (const char* body : {"a", "unwanted", "b"}) must(broker.send(orders, body));
  auto pulled = std::async(std::launch::async, [&] {
    // The time at the gate can use up the filter's turn, which ends a reply early.
    Texts bodies;
    for (Pulled part; part.next < 3; std::ranges::copy(part.bodies(), std::back_inserter(bodies))) {
      part = must(pull_patiently(part.next));
    }
    return bodies;
  });
  await_gate();
  EXPECT_EQ(must(pull_once()).outcome, PullOutcome::fetching);
  expect_others_to_be_served();

  gate.open();
  EXPECT_THAT(pulled.get(), ElementsAre("a", "b"));
  EXPECT_EQ(gate.arrivals, 3) << "each message is judged once";
}

TEST_F(Containment, AStuckMatchIsNamedFailsItsUsersAndSkipsNothing) {
  must(broker.send(orders, "a"));
  auto popped = std::async(std::launch::async, [&] { return pop_patiently(); });
  let_it_get_stuck();

  const char* report = R"([filter.gated] is stuck: its match call for the expression "near Oslo")";
  EXPECT_TRUE(fails(popped.get(), Cause::internal, report));
  EXPECT_TRUE(fails(pull_once(), Cause::internal, report));
  EXPECT_THAT(broker.rig.log(), HasSubstr(report));
  ASSERT_THAT(broker.engine().plugin_faults(), SizeIs(1));
  EXPECT_EQ(broker.engine().plugin_faults()[0].plugin, "filter.gated");
  expect_others_to_be_served();

  gate.open();
  EXPECT_TRUE(becomes(
      [&] {
        broker.advance(seconds);
        return broker.engine().plugin_faults().size();
      },
      0));
  broker.advance(minutes);
  EXPECT_THAT(must(pop_patiently()), ElementsAre("a"));
}

TEST_F(Containment, AFilterThatHangsOnANetworkThreadIsNamedAndGetsNoOther) {
  filter.text = "lying: x";
  must(broker.send(orders, "a"));
  auto pulled = std::async(std::launch::async, [&] { return pull_patiently(); });
  let_it_get_stuck();
  EXPECT_THAT(broker.rig.log(), HasSubstr("[filter.lying] is stuck: its match call"));
  EXPECT_TRUE(
      fails(broker.pull(orders, 0, {FilterKind::sql92, "lying: y"}), Cause::internal, "is stuck"));
  gate.open();
  pulled.wait();
}

TEST_F(Containment, AStuckCreateHoldsUpNoHeartbeat) {
  filter.text = "gated: early";
  broker.connect({"member", {}, {{"g", false, {{"orders", filter}}}}});
  auto checked = std::async(std::launch::async, [&] {
    return answer_of<Status>(
        [&](const auto& done) { broker->membership.check_filter(filter, done); });
  });
  let_it_get_stuck();
  EXPECT_TRUE(fails(checked.get(), Cause::internal, "its create call"));
  expect_others_to_be_served();
}

TEST_F(Containment, AStuckAllocatorLeavesTheOthersWorking) {
  broker.connect({"member", {}, {{"g", false, {{"orders"}}}}});
  const auto assign = [&](const char* allocator) {
    return answer_of<Result<Assignment>>([&](const auto& done) {
      broker->assigning.assign({"g", "orders", "member", allocator}, done);
    });
  };
  auto assigned = std::async(std::launch::async, assign, "gated");
  let_it_get_stuck();
  EXPECT_TRUE(
      fails(assigned.get(), Cause::internal, R"(allocate call for group "g" on topic "orders")"));
  EXPECT_THAT(must(assign("average")).value(), SizeIs(2));
}

TEST_F(Containment, TheBrokerStopsWithoutItsStuckPlugin) {
  must(broker.send(orders, "a"));
  EXPECT_TRUE(becomes(
      [&] {
        must(pull_once());
        return gate.arrivals.load();
      },
      1));
  broker.restart();
  gate.open();
  EXPECT_THAT(must(pull_patiently()).bodies(), ElementsAre("a"));
}

TEST_F(Containment, AJumpOfTheClockBlamesNoPlugin) {
  must(broker.send(orders, "a"));
  auto pulled = std::async(std::launch::async, [&] { return pull_patiently(); });
  await_gate();
  broker.advance(seconds);
  broker.advance(days);
  EXPECT_THAT(broker.engine().plugin_faults(), IsEmpty());
  gate.open();
  EXPECT_THAT(must(pulled.get()).bodies(), ElementsAre("a"));
}

TEST_F(Containment, ACostlyBoundedFilterMovesToItsWorkers) {
  is_test_thread = true;
  matches_on_test_thread = 0;
  filter.text = "costly: x";
  broker.fill(200);
  must(broker.send(orders, "wanted"));

  Texts found;
  for (QueueOffset next = 0; next < 201;) {
    const Pulled pulled = must(pull_patiently(next));
    std::ranges::copy(pulled.bodies(), std::back_inserter(found));
    next = pulled.next;
  }
  EXPECT_THAT(found, ElementsAre("wanted"));
  EXPECT_THAT(must(pop_patiently()), ElementsAre("wanted"));
  EXPECT_EQ(matches_on_test_thread, 1);
}

TEST_F(Containment, AnOrderedPopThatIsHeldUpSleepsAlthoughItsFilterHasMatchesReady) {
  gate.open();
  broker.fill(1'100, to_properties({{"__SHARDINGKEY", "one"}}));
  const PopRequest request{.group = "g",
                           .queue = orders,
                           .max_messages = 30,
                           .filter = &filter,
                           .order = Order::by_message_group,
                           .may_defer = true};
  const auto pop = [&] {
    while (true) {
      const PopResult result = must(broker->popping.pop(request, [](const Message&) {}));
      if (!result.is_deferred) return result;
      await(result.wait_point);
    }
  };
  const int out = pop().delivered;
  while (broker->offsets.committed("g", orders) < out + 1'024) pop();

  // The worker's own notice that it has finished may come late, but only once.
  const auto is_woken_at_once = [&] {
    const WaitPoint point = pop().wait_point;
    std::atomic<bool> is_woken = false;
    broker->waiting.cancel(point, broker->waiting.wait(point, [&] { is_woken = true; }));
    return is_woken.load();
  };
  EXPECT_TRUE(becomes(is_woken_at_once, false));
}

TEST_F(Containment, APopStartsAgainIfItsQueueIsResetWhileItFilters) {
  for (const char* body : {"a", "b"}) must(broker.send(orders, body));
  auto popped = std::async(std::launch::async, [&] {
    return must(broker.pop({.group = "g", .queue = orders, .filter = &filter}));
  });
  await_gate();
  must(broker->resetting.reset({.group = "g", .topic = "orders", .queue_id = 0, .offset = 1}));
  gate.open();
  EXPECT_THAT(popped.get(), ElementsAre(testing::Field(&LeaseId::offset, 1)));
}

TEST_F(Containment, APopLeavesNoRowsIfItsGroupIsDeletedWhileItFilters) {
  must(broker.send(orders, "a"));
  must(broker->catalog.put_group("g", {}));
  must(broker->catalog.set_auto_creation({.groups = false}));
  auto popped = std::async(std::launch::async, [&] {
    return broker.pop({.group = "g", .queue = orders, .filter = &filter});
  });
  await_gate();
  must(broker->deleting.delete_group("g"));
  gate.open();
  EXPECT_TRUE(fails(popped.get(), Cause::no_such_group));
  EXPECT_EQ(broker->log.read()->leases.size(), 0);
  EXPECT_EQ(broker->log.read()->offsets.size(), 0);
}

}  // namespace
}  // namespace keel::test
