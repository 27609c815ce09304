// What the default retention spares, and how losses are counted.

#include "broker/control/import_writer.hpp"
#include "broker/retention/retention_reporter.hpp"
#include "replica_pair.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

constexpr QueueName retries_of_g{"%RETRY%g", 0};
constexpr QueueName dead_letters_of_g{"%DLQ%g", 0};
constexpr const char* set_retention = "retention = '72h'";

/// The first round takes a snapshot and decides, and the next counts what that has deleted.
void let_pass(TestBroker& broker, TimeMs time) {
  for (const TimeMs part : {time - (1 * minutes), 1 * minutes}) {
    broker.advance(part);
    broker.settle();
  }
}

std::int64_t stored_in(TestBroker& broker, QueueName queue = orders) {
  const QueueBounds bounds = broker->offsets.bounds(queue);
  return bounds.end - bounds.start;
}

/// By topic.
std::map<std::string, std::int64_t> losses_of(TestBroker& broker, const std::string& group = "g") {
  std::map<std::string, std::int64_t> losses;
  for (const RetentionReport& report : broker->retention.report(group)) {
    if (report.expired_unread != 0) losses[report.topic] = report.expired_unread;
  }
  return losses;
}

void keep_a_member_for(TestBroker& broker, TimeMs time) {
  for (; time > 0; time -= 1 * days) {
    broker.connect({.client_id = "one", .consumers = {{.group = "g"}}});
    let_pass(broker, 1 * days);
  }
}

/// Gives group "g" one retry that has fallen due, or one dead letter, and nothing else to read.
void fail_one(TestBroker& broker, bool is_final) {
  const Receipt sent = must(broker.send(orders, "fails"));
  must(broker.retry({.group = "g", .position = sent.position, .delay_level = is_final ? -1 : 1}));
  must(broker->offsets.commit("g", orders, sent.offset + 1));
  broker.advance(1 * seconds);
}

void redrive(TestBroker& broker, QueueOffset offset) {
  must(broker->redriving.redrive({.group = "g", .from = offset, .end = offset + 1},
                                 [](std::string_view) { return Status{}; }));
}

struct DefaultRetention : testing::Test {
  void leave_unread(std::size_t count) {
    must(broker->offsets.commit("g", orders, 0));
    broker.fill(count);
  }

  TestBroker broker{{}};
};

TEST_F(DefaultRetention, DeletesWhatEveryGroupHasFinished) {
  broker.fill(3);
  must(broker->offsets.commit("g", orders, 3));
  let_pass(broker, 71 * hours);
  EXPECT_EQ(stored_in(broker), 3);
  let_pass(broker, 2 * hours);
  EXPECT_EQ(stored_in(broker), 0);
  EXPECT_THAT(losses_of(broker), IsEmpty());
}

TEST_F(DefaultRetention, CountsNoMessageThatWasAcknowledgedAheadOfAnEarlierOne) {
  for (int i = 0; i < 3; ++i) must(broker.send(orders, "x", {{"__SHARDINGKEY", "a"}}));
  const auto leases =
      must(broker.pop({.group = "g", .queue = orders, .order = Order::by_message_group}));
  must(broker->leases.ack("g", "orders", std::span{leases}.subspan(1)));
  let_pass(broker, 11 * days);
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("orders", 1)));
}

TEST_F(DefaultRetention, SparesUnreadMessagesUntilTheyAreRead) {
  const TimeMs sent_at = broker.now();
  leave_unread(3);
  let_pass(broker, 5 * days);
  broker.restart();
  must(broker->offsets.commit("g", orders, 1));
  let_pass(broker, 1 * hours);
  EXPECT_EQ(stored_in(broker), 3);
  const RetentionReport report = broker->retention.report("g").at(0);
  EXPECT_EQ(report.held, 2);
  EXPECT_EQ(report.held_until, sent_at + (10 * days));

  must(broker->offsets.commit("g", orders, 3));
  let_pass(broker, 2 * minutes);
  EXPECT_EQ(stored_in(broker), 0);
  EXPECT_THAT(losses_of(broker), IsEmpty());
}

TEST_F(DefaultRetention, DeletesWhatLiesBeforeTheOldestWantedMessage) {
  broker.fill(2);
  let_pass(broker, 1 * days);
  broker.fill(3);
  must(broker->offsets.commit("g", orders, 2));
  let_pass(broker, 5 * days);
  EXPECT_EQ(broker->offsets.bounds(orders), (QueueBounds{2, 5}));
}

TEST_F(DefaultRetention, SparesALeasedMessage) {
  broker.fill(2);
  const std::vector<LeaseId> leases = must(broker.pop({.group = "g", .queue = orders}));
  must(broker->leases.ack("g", "orders", {&leases.at(1), 1}));
  let_pass(broker, 5 * days);
  EXPECT_EQ(must(broker.pop({.group = "g", .queue = orders})).at(0).offset, 0);
}

TEST_F(DefaultRetention, SparesARetryAndADeadLetter) {
  for (const QueueName queue : {retries_of_g, dead_letters_of_g}) {
    TestBroker own{{}};
    fail_one(own, queue.topic == dead_letters_of_g.topic);
    let_pass(own, 5 * days);
    EXPECT_EQ(stored_in(own, queue), 1) << queue.topic;
    must(own->offsets.commit("g", queue, 1));
    let_pass(own, 2 * minutes);
    EXPECT_EQ(stored_in(own, queue), 0) << queue.topic;
  }
}

TEST_F(DefaultRetention, SparesDeadLettersUntilTheLastIsRedriven) {
  for (int i = 0; i < 3; ++i) fail_one(broker, true);
  let_pass(broker, 4 * days);
  for (const QueueOffset offset : {2, 0}) redrive(broker, offset);
  let_pass(broker, 1 * hours);
  EXPECT_EQ(stored_in(broker, dead_letters_of_g), 3);
  redrive(broker, 1);
  let_pass(broker, 1 * hours);
  EXPECT_EQ(stored_in(broker, dead_letters_of_g), 0);
  EXPECT_THAT(losses_of(broker), IsEmpty());
}

TEST_F(DefaultRetention, SparesForAGroupThatSubscribedAndNeverCommitted) {
  broker.connect(
      {.client_id = "one", .consumers = {{.group = "g", .subscriptions = {{"orders"}}}}});
  broker.fill(3);
  let_pass(broker, 5 * days);
  EXPECT_EQ(stored_in(broker), 3);
  let_pass(broker, 3 * days);
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("orders", 3)));
}

TEST_F(DefaultRetention, AGroupStopsHoldingAWeekAfterItsLastSignOfLife) {
  leave_unread(3);
  let_pass(broker, 7 * days);
  EXPECT_EQ(stored_in(broker), 3);
  const TimeMs until = broker->retention.report("g").at(0).held_until;
  EXPECT_EQ(until, broker.now() + (1 * hours));
  let_pass(broker, 2 * hours);
  EXPECT_EQ(stored_in(broker), 0);
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("orders", 3)));
}

TEST_F(DefaultRetention, AMemberHoldsForSevenMoreDaysAndNoLonger) {
  leave_unread(3);
  keep_a_member_for(broker, 10 * days);
  EXPECT_EQ(stored_in(broker), 3);
  let_pass(broker, 2 * minutes);
  EXPECT_EQ(stored_in(broker), 0);
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("orders", 3)));
}

TEST_F(DefaultRetention, ActivityAddsNoAppendToACommitOrARepeatedHeartbeat) {
  broker.fill(2);
  must(broker->offsets.commit("g", orders, 0));
  const auto appends = [&] {
    return broker.storage().queue_bounds(broker::changes_queue, end_of_log).end;
  };
  broker.connect({.client_id = "one", .consumers = {{.group = "g"}}});
  broker.advance(2 * hours);
  const QueueOffset before = appends();
  must(broker->offsets.commit("g", orders, 1));
  broker.connect({.client_id = "one", .consumers = {{.group = "g"}}});
  EXPECT_EQ(appends(), before + 1);
}

TEST_F(DefaultRetention, NothingIsSparedOnceHalfOfTheDiskIsTaken) {
  leave_unread(3);
  broker.free_percent = 50;
  let_pass(broker, 4 * days);
  EXPECT_EQ(stored_in(broker), 3);
  broker.free_percent = 49;
  let_pass(broker, 2 * minutes);
  EXPECT_EQ(stored_in(broker), 0);
  EXPECT_THAT(broker.rig.log(), HasSubstr("less than half of a replica's disk"));
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("orders", 3)));
}

TEST(SetRetention, IsAHardLimit) {
  TestBroker broker{{.storage_settings = set_retention}};
  must(broker->offsets.commit("g", orders, 0));
  broker.fill(3);
  let_pass(broker, 73 * hours);
  EXPECT_EQ(stored_in(broker), 0);
}

TEST(SetRetention, SoIsASize) {
  for (const char* storage : {"commitlog", "memory"}) {
    TestBroker broker{{.storage = storage, .storage_settings = "retention_size = '1MiB'"}};
    must(broker->offsets.commit("g", orders, 0));
    for (int i = 0; i < 30; ++i) {
      must(broker.send(orders, std::string(100'000, 'x')));
      broker.settle();
    }
    const QueueOffset start = broker->offsets.bounds(orders).start;
    EXPECT_GT(start, 10) << storage;
    EXPECT_THAT(broker.rig.log(), Not(HasSubstr("are being kept"))) << storage;
    EXPECT_THAT(losses_of(broker), ElementsAre(Pair("orders", start))) << storage;
  }
}

struct ReplicatedRetention : testing::Test, ReplicaPair {
  ReplicatedRetention() {
    must(leader->offsets.commit("g", orders, 0));
    leader.fill(3);
    let_both_pass(5 * days);
  }

  void let_both_pass(TimeMs time) {
    advance(time);
    advance(1 * minutes);
  }
};

TEST_F(ReplicatedRetention, AFollowerKeepsJustWhatItsLeaderSpares) {
  follower.restart();
  to_follower.broker->committed(follower.storage().bounds().end);
  let_both_pass(1 * hours);
  EXPECT_EQ(stored_in(follower), 3);
  must(leader->offsets.commit("g", orders, 3));
  let_both_pass(1 * minutes);
  EXPECT_EQ(stored_in(follower), 0);
}

TEST_F(ReplicatedRetention, ANewLeaderGoesOnSparing) {
  fail_over();
  let_pass(follower, 1 * days);
  EXPECT_EQ(stored_in(follower), 3);
}

TEST_F(ReplicatedRetention, AFollowerThatIsShortOfSpaceEndsTheHoldForAll) {
  follower.free_percent = 49;
  let_both_pass(1 * minutes);
  EXPECT_EQ(stored_in(follower), 3);
  to_leader.broker->set_followers_have_spare_space(to_follower.broker->has_spare_space());
  let_both_pass(1 * minutes);
  EXPECT_EQ(stored_in(leader), 0);
  EXPECT_EQ(stored_in(follower), 0);

  fail_over();
  let_pass(follower, 1 * hours);
  EXPECT_THAT(losses_of(follower), ElementsAre(Pair("orders", 3)));
  EXPECT_THAT(follower.rig.log(), Not(HasSubstr("had not finished")));
}

TEST_F(ReplicatedRetention, AFollowerThatIsNotHeardDoesNotFillItsDisk) {
  follower.free_percent = 24;
  let_both_pass(1 * minutes);
  EXPECT_EQ(stored_in(leader), 3);
  EXPECT_EQ(stored_in(follower), 0);

  fail_over();
  let_pass(follower, 1 * hours);
  EXPECT_THAT(losses_of(follower), ElementsAre(Pair("orders", 3)));
}

struct ExpiredUnread : testing::Test {
  void expire() { let_pass(broker, 73 * hours); }

  /// Deletes the messages in the storage itself, so that no round of the scheduler sees it.
  void expire_unseen() {
    broker.rig.advance(73 * hours);
    broker.storage().expire(end_of_log);
    ASSERT_EQ(stored_in(broker), 0);
  }

  TestBroker broker{{.storage_settings = set_retention}};
};

TEST_F(ExpiredUnread, IsCountedOnceAndLogged) {
  broker.fill(5);
  must(broker->offsets.commit("g", orders, 2));
  must(broker->offsets.commit("done", orders, 5));
  expire();
  EXPECT_THAT(
      broker.rig.log(),
      HasSubstr("deleted 3 messages of topic \"orders\" that group \"g\" had not finished"));

  broker.restart();
  broker.fill(4);
  expire();
  must(broker->offsets.commit("g", orders, 9));
  broker.restart();
  expire();
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("orders", 7)));
  EXPECT_THAT(losses_of(broker, "done"), ElementsAre(Pair("orders", 4)));
}

TEST_F(ExpiredUnread, IsCountedWhenTheGroupMovesPastTheGapFirst) {
  broker.fill(5);
  for (const char* group : {"commits", "resets"}) must(broker->offsets.commit(group, orders, 1));
  must(broker.pop({.group = "pops", .queue = orders, .max_messages = 2}));
  expire_unseen();

  must(broker->offsets.commit("commits", orders, 5));
  must(broker->resetting.reset({.group = "resets", .topic = "orders", .time = broker.now()}));
  broker.fill(1);
  EXPECT_EQ(must(broker.pop({.group = "pops", .queue = orders})).at(0).offset, 5);
  let_pass(broker, 1 * hours);
  EXPECT_THAT(losses_of(broker, "commits"), ElementsAre(Pair("orders", 4)));
  EXPECT_THAT(losses_of(broker, "resets"), ElementsAre(Pair("orders", 4)));
  EXPECT_THAT(losses_of(broker, "pops"), ElementsAre(Pair("orders", 5)));
}

TEST_F(ExpiredUnread, IncludesLeasesAndNotWhatWasAcknowledged) {
  broker.fill(10);
  const auto leases = must(broker.pop({.group = "g", .queue = orders, .max_messages = 6}));
  must(broker->leases.ack("g", "orders", std::span{leases}.subspan(1, 4)));
  expire();
  let_pass(broker, 1 * hours);
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("orders", 6)));
}

TEST_F(ExpiredUnread, IncludesRetriesAndDeadLetters) {
  for (const bool is_final : {false, true, true}) fail_one(broker, is_final);
  expire();
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("%DLQ%g", 2), Pair("%RETRY%g", 1)));
}

TEST_F(ExpiredUnread, ExcludesDeadLettersThatWereRedriven) {
  for (int i = 0; i < 6; ++i) fail_one(broker, true);
  for (const QueueOffset offset : {0, 2, 3, 5}) redrive(broker, offset);
  must(broker->offsets.commit("g", retries_of_g, 4));
  expire();
  fail_one(broker, true);
  redrive(broker, 6);
  EXPECT_THAT(losses_of(broker), ElementsAre(Pair("%DLQ%g", 2)));
}

TEST_F(ExpiredUnread, ExcludesWhatAResetSkippedOrCameBeforeTheStart) {
  must(broker->offsets.commit("g", orders, 0));
  broker.fill(5);
  broker.advance(1 * seconds);
  must(broker->resetting.reset({.group = "g", .topic = "orders", .time = broker.now()}));
  expire();

  must(broker->offsets.commit("late", orders, 0));
  must(broker->catalog.put_group("first", {.start = GroupStart::first}));
  broker.connect(
      {.client_id = "one", .consumers = {{.group = "first", .subscriptions = {{"orders"}}}}});
  broker.fill(2);
  expire();
  for (const char* group : {"g", "late", "first"}) {
    EXPECT_THAT(losses_of(broker, group), ElementsAre(Pair("orders", 2))) << group;
  }
}

TEST_F(ExpiredUnread, CoversManyGroupsAndQueuesInSteps) {
  must(broker->catalog.put_topic("wide", {.read_queues = 100, .write_queues = 100}));
  for (std::int32_t id = 0; id < 100; ++id) {
    must(broker.send({"wide", id}, "x"));
    for (int group = 0; group < 10; ++group) {
      must(broker->offsets.commit(std::to_string(group), {"wide", id}, 0));
    }
  }
  expire();
  EXPECT_EQ(broker->log.read()->expired_unread.size(), 1'000U);
  EXPECT_THAT(losses_of(broker, "9"), ElementsAre(Pair("wide", 100)));
}

TEST_F(ExpiredUnread, ItsRowsGoWithTheTopicAndTheGroup) {
  must(broker->offsets.commit("g", orders, 0));
  broker.fill(1);
  expire();
  must(broker->deleting.delete_topic("orders"));
  let_pass(broker, 1 * hours);
  EXPECT_EQ(broker->log.read()->expired_unread.size(), 0U);
  must(broker->deleting.delete_group("g"));
  EXPECT_EQ(broker->log.read()->group_activity.size(), 0U);
}

TEST(Importing, RefusesUnreadMessagesThatTheDefaultRetentionIsAboutToDelete) {
  TestBroker broker{{}};
  must(broker.send(orders, "unread"));
  must(broker->offsets.commit("g", orders, 0));
  const auto check = [&] { return broker.engine().import_writer().check_retention(); };
  keep_a_member_for(broker, 8 * days);
  must(check());
  keep_a_member_for(broker, 1 * days);
  EXPECT_TRUE(fails(check(), Cause::invalid_argument, "9 days old"));
  must(broker->offsets.commit("g", orders, 1));
  must(check());
}

}  // namespace
}  // namespace keel::test
