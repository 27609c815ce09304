// The gateway's renewal of push consumers' leases, which takes hours and so a fake clock.

#include "gateway/renewals.hpp"

#include "core/broker/test_broker.hpp"

namespace keel::test {
namespace {

struct Renewing : testing::Test {
  Renewing() {
    must(broker.send(orders, "x"));
    lease.taken_at = broker.now();
    EXPECT_TRUE(can_pop());
    const Lease held{lease};
    renewals.hold(source, {&held, 1});
  }

  bool can_pop() {
    const PopRequest request{.group = "g", .queue = orders, .invisible_ms = renewed_lease_ms};
    return must(broker->popping.pop(request, [](const Message&) {})).delivered > 0;
  }

  /// Lets time pass for as long as the message stays hidden.
  TimeMs hidden_for(TimeMs at_most, bool client_is_alive) {
    const TimeMs start = broker.now();
    while (broker.now() - start < at_most && !can_pop()) {
      broker.advance(gateway::Renewals::sweep_interval_ms);
      if (client_is_alive) renewals.heard_from("client");
      renewals.sweep();
    }
    return broker.now() - start;
  }

  /// Keel's brokers keep the lease, and Apache's replace it.
  Result<Lease> hide(const Lease& held, std::optional<TimeMs> invisible_ms, LeaseChange change) {
    if (outages-- > 0) return Error{Cause::unavailable, "no master"};
    const Result<LeaseId> id = broker->leases.hide(
        "g", "orders", held.id, invisible_ms.value_or(rules.delay_after(held.retries)),
        replaces_leases ? LeaseChange::replace : change);
    if (!id) return id.error();
    return Lease{*id};
  }

  GroupRules rules;
  bool replaces_leases = false;
  int outages = 0;
  TestBroker broker{{.storage = "memory"}};
  gateway::Renewals renewals{
      [this](const auto& /*source*/, const Lease& held, auto invisible_ms, LeaseChange change,
             const auto& done) { done(hide(held, invisible_ms, change)); },
      broker.rig.host(std::span<const keel_setting>{})};
  const gateway::Renewals::Source source{"client", "broker-a", "g", "orders"};
  LeaseId lease;
};

TEST_F(Renewing, TheFirstLeaseStillAcknowledgesAfterAnHour) {
  EXPECT_EQ(hidden_for(1 * hours, true), 1 * hours);
  EXPECT_EQ(must(broker->leases.ack("g", "orders", {&lease, 1})).at(0), LeaseState::current);
}

TEST_F(Renewing, TheFirstLeaseLeadsToTheOneThatReplacedIt) {
  replaces_leases = true;
  EXPECT_EQ(hidden_for(1 * hours, true), 1 * hours);
  const LeaseId current = renewals.forget(source, {lease}).id;
  EXPECT_EQ(must(broker->leases.ack("g", "orders", {&current, 1})).at(0), LeaseState::current);
}

TEST_F(Renewing, ItCarriesOnAfterAFailover) {
  outages = 2;
  EXPECT_EQ(hidden_for(1 * hours, true), 1 * hours);
}

TEST_F(Renewing, ItCarriesOnThroughStepsOfTheWallClock) {
  for (const TimeMs step : {365 * days, -2 * 365 * days}) {
    broker.step_wall_clock(step);
    EXPECT_EQ(hidden_for(1 * hours, true), 1 * hours);
  }
}

TEST_F(Renewing, AfterThreeHoursTheRetryPolicySaysWhenTheMessageComesAgain) {
  rules.follow({.delays_ms = {1, 2, 20 * minutes}});
  EXPECT_EQ(hidden_for(4 * hours, true), 3 * hours + 20 * minutes);
  EXPECT_EQ(rules.delay_after(7), 20 * minutes);
  rules.follow({.delays_ms = {1'000, 60'000}, .multiplier = 3});
  EXPECT_EQ(rules.delay_after(2), 9'000);
  EXPECT_EQ(rules.delay_after(1'000'000'000), 60'000);
}

TEST_F(Renewing, AMessageThatNeverReachedItsClientUsesUpNoRetry) {
  must(broker->catalog.put_group("g", {.max_retries = 0}));
  const Lease lost{lease};
  renewals.give_back(source, {&lost, 1});
  broker.advance(1 * seconds);
  std::vector<std::int32_t> retries;
  must(broker->popping.pop({.group = "g", .queue = orders}, [&](const Message& message) {
    retries.push_back(message.reconsume_times);
  }));
  EXPECT_THAT(retries, testing::ElementsAre(0));
}

TEST_F(Renewing, ASilentClientLosesItsMessagesAfterTwoMinutes) {
  EXPECT_EQ(hidden_for(1 * hours, false), 130 * seconds);
}

TEST_F(Renewing, AClientThatLeavesGivesThemBackInASecond) {
  renewals.client_left("another");
  broker.advance(1 * seconds);
  EXPECT_FALSE(can_pop());
  renewals.client_left("client");
  broker.advance(1 * seconds);
  EXPECT_TRUE(can_pop());
}

TEST_F(Renewing, ALeaseThatTheClientReplacedIsLeftAlone) {
  must(broker->leases.hide("g", "orders", lease, 40 * seconds));
  EXPECT_EQ(hidden_for(1 * hours, true), 40 * seconds);
}

}  // namespace
}  // namespace keel::test
