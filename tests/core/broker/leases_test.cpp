// Leases are stored as runs of offsets, and are taken with no lock held.
#include <future>
#include <map>
#include <random>
#include <ranges>

#include "test_broker.hpp"

namespace keel::test {
namespace {

struct Leases : testing::Test {
  std::size_t runs() const {
    const auto state = broker->log.read();
    EXPECT_EQ(state->leases.size(), state->lease_ends.size());
    return state->leases.size();
  }

  QueueOffset appends() {
    return broker.storage().queue_bounds(broker::changes_queue, end_of_log).end;
  }

  TestBroker broker{{.storage = "memory"}};
  PopRequest request{.group = "g", .queue = orders, .invisible_ms = 100};
};

TEST_F(Leases, APopIsOneRowAndItsAcknowledgementsOneAppend) {
  broker.fill(32);
  const std::vector<LeaseId> leases = must(broker.pop(request));
  EXPECT_EQ(runs(), 1);

  must(broker->leases.ack("g", "orders", {&leases[10], 1}));
  EXPECT_EQ(runs(), 2);

  std::vector<Acknowledgement> acks{{"g", "unknown", leases[0]}};
  for (const LeaseId& lease : leases) acks.insert(acks.begin(), {"g", "orders", lease});
  const QueueOffset before = appends();
  const std::vector<Result<LeaseState>> outcomes = broker->leases.ack(acks);
  EXPECT_EQ(appends(), before + 1);
  EXPECT_EQ(runs(), 0);
  EXPECT_EQ(must(outcomes[0]), LeaseState::current);
  EXPECT_EQ(must(outcomes[21]), LeaseState::ended);
  EXPECT_TRUE(fails(outcomes.back(), Cause::no_such_topic));
}

TEST_F(Leases, APopThatFindsNothingTakesNoWriteLock) {
  must(broker.pop(request));
  const std::uint64_t before = broker.rig.counter("write_lock_nanoseconds");
  must(broker.pop(request));
  EXPECT_EQ(broker.rig.counter("write_lock_nanoseconds"), before);
}

TEST_F(Leases, RunsBehaveAsOneLeaseForEachMessage) {
  struct Held {
    LeaseId id;
    TimeMs visible_at = 0;
  };
  must(broker->catalog.put_group("g", {.max_retries = 1'000'000}));
  broker.fill(3'000);
  std::mt19937 random{7};
  std::map<QueueOffset, Held> model;
  for (int step = 0; step < 600; ++step) {
    request.max_messages = static_cast<std::int32_t>(1 + (random() % 20));
    for (const LeaseId& id : must(broker.pop(request))) {
      ASSERT_LE(model[id.offset].visible_at, broker.now()) << "offset " << id.offset << " is out";
      model[id.offset] = {id, broker.now() + request.invisible_ms};
    }

    std::vector<LeaseId> chosen;
    for (const auto& [offset, held] : model) {
      if (random() % 8 == 0) chosen.push_back(held.id);
    }
    std::ranges::shuffle(chosen, random);
    const bool extends = random() % 2 == 0;
    if (!extends) {
      ASSERT_THAT(must(broker->leases.ack("g", "orders", chosen)),
                  testing::Each(LeaseState::current));
    }
    for (const LeaseId& id : chosen) {
      if (extends) must(broker->leases.hide("g", "orders", id, 50, LeaseChange::extend));
      model[id.offset].visible_at = broker.now() + 50;
      if (!extends) model.erase(id.offset);
    }

    std::vector<QueueOffset> stored;
    for (const auto state = broker->log.read(); const auto& [first, run] : state->leases) {
      for (std::int32_t i = 0; i < run.count; ++i) stored.push_back(first.offset + i);
    }
    const auto expected = std::views::keys(model);
    ASSERT_EQ(stored, std::vector(expected.begin(), expected.end()));
    broker.advance(static_cast<TimeMs>(random() % 30));
    if (step % 100 == 0) broker.restart();
  }
}

TEST_F(Leases, PopsOnSeveralThreadsGetEachMessageOnce) {
  constexpr std::size_t messages = 4'000;
  broker.fill(messages);
  request.max_messages = 7;
  const auto drain = [&] {
    std::vector<QueueOffset> taken;
    for (auto leases = must(broker.pop(request)); !leases.empty();
         leases = must(broker.pop(request))) {
      EXPECT_THAT(must(broker->leases.ack("g", "orders", leases)),
                  testing::Each(LeaseState::current));
      for (const LeaseId& lease : leases) taken.push_back(lease.offset);
    }
    return taken;
  };
  std::vector<std::future<std::vector<QueueOffset>>> threads(4);
  for (auto& thread : threads) thread = std::async(std::launch::async, drain);

  std::vector<int> deliveries(messages);
  for (auto& thread : threads) {
    for (const QueueOffset offset : thread.get()) ++deliveries.at(offset);
  }
  EXPECT_THAT(deliveries, testing::Each(1));
  EXPECT_EQ(runs(), 0);
}

}  // namespace
}  // namespace keel::test
