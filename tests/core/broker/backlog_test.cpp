// Listing and ending timers and transactions, and measuring what a broker has left.

#include <fmt/core.h>

#include <set>

#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Backlogged : testing::Test {
  void delay(const std::string& id, TimeMs time, QueueName queue = orders) {
    must(broker.send(queue, id, {{"TIMER_DELAY_MS", std::to_string(time)}, {"UNIQ_KEY", id}}));
  }
  void begin(const std::string& id) {
    must(broker.send(orders, id, {{"TRAN_MSG", "true"}, {"PGROUP", "p"}, {"UNIQ_KEY", id}}));
  }
  /// The ids on all pages.
  Texts listed(PendingQuery query) {
    Texts ids;
    while (true) {
      const PendingPage page = must(broker->pending.list(query));
      EXPECT_LE(std::ssize(page.messages), query.count);
      for (const PendingMessage& one : page.messages) ids.push_back(one.id);
      if (!page.has_more) return ids;
      query.from = page.messages.back().place;
      ++query.from.number;
    }
  }
  std::int64_t end(PendingChange::Action action, const std::string& id,
                   const std::string& topic = "orders") {
    return must(broker->pending.change({action, topic, id}));
  }
  Texts left() {
    Texts rows;
    for (const BacklogEntry& one : must(broker->backlog.measure()).entries) {
      rows.push_back(fmt::format("{} {} {} {} {}", one.topic, one.group, one.messages, one.timers,
                                 one.transactions));
    }
    return rows;
  }

  TestBroker broker{{.topics = {{"orders", "queues = 2"}, {"other", "queues = 1"}}}};
};

TEST_F(Backlogged, DelaysAndInstantsAreListedTogetherByTheWallClock) {
  delay("third", 3 * hours);
  delay("first", 1 * hours);
  delay("elsewhere", 4 * hours, {"other", 0});
  must(broker.send(
      orders, "x",
      {{"TIMER_DELIVER_MS", std::to_string(broker.now() + (2 * hours))}, {"UNIQ_KEY", "second"}}));
  EXPECT_THAT(listed({.count = 1}), ElementsAre("first", "second", "third", "elsewhere"));
  broker.step_wall_clock(90 * minutes);
  EXPECT_THAT(listed({.topic = "orders", .count = 2}), ElementsAre("second", "first", "third"));
  EXPECT_EQ(must(broker->pending.list({.topic = "orders", .count = 1})).total, 3);
}

TEST_F(Backlogged, AListOfManyTimersMissesNoneAndWritesNothing) {
  broker.fill(5'000, to_properties({{"TIMER_DELAY_SEC", "60"}}));
  delay("last", 1 * hours, {"other", 0});
  const Position before = broker.storage().bounds().end;
  const Texts all = listed({.count = PendingQuery::max_count});
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 5'001U);
  EXPECT_EQ(all.size(), 5'001U);
  EXPECT_THAT(listed({.topic = "other"}), ElementsAre("last"));
  EXPECT_EQ(broker.storage().bounds().end, before);
  EXPECT_FALSE(broker->pending.list({.count = PendingQuery::max_count + 1}));
  EXPECT_FALSE(broker->pending.list({.topic = "missing"}));
}

TEST_F(Backlogged, ATimerIsCancelledByItsIdAfterRetentionHasMovedIt) {
  delay("twice", 30 * days);
  delay("twice", 30 * days);
  delay("kept", 30 * days);
  delay("twice", 30 * days, {"other", 0});
  for (const TimeMs time : {5 * days, 1 * minutes}) {
    broker.advance(time);
    broker.settle();
  }
  ASSERT_GT(broker.storage().bounds().start, 0U);
  EXPECT_EQ(end(PendingChange::Action::cancel_timer, "twice"), 2);
  EXPECT_EQ(end(PendingChange::Action::cancel_timer, "twice"), 0);
  broker.advance(25 * days);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("kept"));
  EXPECT_THAT(broker.bodies({"other", 0}), ElementsAre("twice"));
  EXPECT_EQ(broker->log.read()->pending_bytes(), 0U);
}

TEST_F(Backlogged, TheFirstDecisionOfATransactionWins) {
  using enum PendingChange::Action;
  for (const char* id : {"yes", "no", "open"}) begin(id);
  EXPECT_THAT(listed({.kind = PendingKind::transaction, .count = 2}),
              ElementsAre("yes", "no", "open"));
  EXPECT_EQ(end(commit, "yes", "other"), 0);
  EXPECT_EQ(end(cancel_timer, "yes"), 0);
  EXPECT_EQ(end(commit, "yes"), 1);
  EXPECT_EQ(end(roll_back, "no"), 1);
  EXPECT_EQ(end(commit, "no"), 0);
  EXPECT_THAT(broker.bodies(orders), ElementsAre("yes"));
  EXPECT_THAT(listed({.kind = PendingKind::transaction}), ElementsAre("open"));
}

TEST_F(Backlogged, AllThatWouldBeLostIsLeft) {
  EXPECT_THAT(left(), IsEmpty());
  must(broker->offsets.commit("g", orders, 0));
  const Position position = must(broker.send(orders, "fails")).position;
  must(broker.retry({.group = "g", .position = position, .delay_level = 18}));
  must(broker.retry({.group = "g", .position = position, .delay_level = -1}));
  must(broker.send({"other", 0}, "nobody reads it"));
  delay("timer", 1 * hours);
  begin("half");
  EXPECT_THAT(left(), ElementsAre("%DLQ%g g 1 0 0", "%RETRY%g g 0 1 0", "orders g 1 0 0",
                                  "orders  0 1 1", "other  1 0 0"));

  must(broker->offsets.commit("g", orders, 1));
  must(broker->redriving.redrive({.group = "g", .end = 1},
                                 [](std::string_view) { return Status{}; }));
  EXPECT_THAT(left(), ElementsAre("%RETRY%g g 1 1 0", "orders  0 1 1", "other  1 0 0"));
}

TEST_F(Backlogged, TheQuietTimeStartsAgainWithADrainAMessageOrARestart) {
  const auto quiet_ms = [&] { return must(broker->backlog.measure()).quiet_ms; };
  broker.advance(1 * hours);
  must(broker->catalog.set_permissions(permission::read));
  broker.advance(10 * seconds);
  must(broker->catalog.set_permissions(permission::read));
  must(broker->offsets.commit("g", orders, 0));
  EXPECT_EQ(quiet_ms(), 10 * seconds);
  must(broker.send(orders, "on an old route"));
  broker.advance(3 * seconds);
  EXPECT_EQ(quiet_ms(), 3 * seconds);
  broker.restart();
  EXPECT_EQ(quiet_ms(), 0);
}

}  // namespace
}  // namespace keel::test
