// A topic's own retention: the settings, and limits that are shorter than the log's.

#include "replica_pair.hpp"
#include "with_archive.hpp"

namespace keel::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Ge;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Le;
using testing::SizeIs;
using testing::ThrowsMessage;

struct ShortRetention : OnEachStorage {
  ShortRetention() { must(keep_for(broker, "audit", 10 * minutes)); }

  void limit_size(std::int64_t bytes) {
    must(set_attributes(broker, "audit", {{retention_attribute::size, std::to_string(bytes)}}));
  }
  std::int64_t held() {
    return std::ssize(broker.bodies(audit)) + std::ssize(broker.bodies({"audit", 1}));
  }
};
KEEL_ON_EACH_STORAGE(ShortRetention);

TEST_P(ShortRetention, TakesOnlyThatTopicsOldMessagesAndAtMostAHundredthLate) {
  send_named(broker, audit, "old", 3);
  const Texts others = send_named(broker, orders, "other", 2);
  pass_time(broker, 5 * minutes);
  const Texts young = send_named(broker, audit, "young", 2);
  pass_time(broker, (5 * minutes) - 1);
  EXPECT_THAT(broker.bodies(audit), SizeIs(5));

  pass_time(broker, (6 * seconds) + 2);
  EXPECT_EQ(broker.bodies(audit), young);
  EXPECT_EQ(broker.bodies(orders), others);
  const Pulled moved = must(broker.pull(audit, 0));
  EXPECT_EQ(moved.outcome, PullOutcome::moved);
  EXPECT_EQ(moved.next, 3);
  EXPECT_EQ(must(broker->offsets.offset_at(audit, 0)), 3);
}

TEST_P(ShortRetention, NoLookUpFindsAnExpiredMessage) {
  const Receipt sent = must(broker.send(audit, "old", {{"KEYS", "k"}, {"UNIQ_KEY", "one"}}));
  const Receipt delayed =
      must(broker.send(audit, "old", {{"TIMER_DELAY_SEC", "60"}, {"UNIQ_KEY", "two"}}));
  const Receipt half =
      must(broker.send(audit, "old", {{"TRAN_MSG", "true"}, {"PGROUP", "p"}, {"UNIQ_KEY", "3"}}));
  must(broker->transacting.decide({"p", half.offset, half.position}, Decision::commit));
  pass_time(broker, 1 * minutes);
  ASSERT_THAT(must(broker->explaining.by_id("", "two")), SizeIs(1));
  pass_time(broker, 11 * minutes);
  must(broker.send(audit, "new", {{"KEYS", "k"}}));

  EXPECT_THAT(must(find_by_key(broker, {"audit", "k"})), ElementsAre("new"));
  EXPECT_THAT(must(broker->finding.read(audit, 0, 10)).messages, SizeIs(1));
  for (const Position position : {sent.position, delayed.position, half.position}) {
    EXPECT_TRUE(fails(find_at(broker, position), Cause::not_found)) << position;
  }
  for (const char* id : {"one", "two", "3"}) {
    EXPECT_THAT(must(broker->explaining.by_id("", id)), IsEmpty()) << id;
  }
  EXPECT_FALSE(broker->explaining.by_offset("g", audit, 0));
}

TEST_P(ShortRetention, ADelayedMessagesTimeStartsWhenItIsDelivered) {
  must(broker.send(audit, "later", {{"TIMER_DELAY_SEC", "3600"}, {"UNIQ_KEY", "one"}}));
  pass_time(broker, 59 * minutes);
  EXPECT_EQ(must(broker->explaining.by_id("", "one")).at(0).fate, Fate::scheduled);
  pass_time(broker, 1 * minutes);
  pass_time(broker, 9 * minutes);
  EXPECT_THAT(broker.bodies(audit), ElementsAre("later"));
  pass_time(broker, 2 * minutes);
  EXPECT_THAT(broker.bodies(audit), IsEmpty());
}

TEST_P(ShortRetention, UnreadAndLeasedMessagesAreCountedOnceAcrossRestarts) {
  send_named(broker, audit, "m", 5);
  must(broker->offsets.commit("g", audit, 2));
  const auto leases = must(broker.pop({.group = "pops", .queue = audit, .max_messages = 3}));
  must(broker->leases.ack("pops", "audit", std::span{leases}.first(1)));
  broker.stop();
  broker.rig.advance(11 * minutes);
  broker.start();
  pass_time(broker, 1 * seconds);
  EXPECT_EQ(broker->offsets.bounds(audit), (QueueBounds{5, 5}));
  EXPECT_EQ(expired_unread(broker), 3);

  broker.restart();
  EXPECT_EQ(broker->offsets.bounds(audit), (QueueBounds{5, 5}));
  EXPECT_THAT(must(broker.pop({.group = "pops", .queue = audit})), IsEmpty());
  pass_time(broker, 11 * days);
  pass_time(broker, 1 * hours);
  EXPECT_EQ(expired_unread(broker), 3);
  EXPECT_EQ(expired_unread(broker, "pops"), 4);
  EXPECT_EQ(must(broker.send(audit, "new")).offset, 5);
}

TEST_P(ShortRetention, LengtheningSavesWhatIsLeftAndBringsNothingBack) {
  send_named(broker, audit, "old", 1);
  pass_time(broker, 11 * minutes);
  const Texts saved = send_named(broker, audit, "saved", 1);
  pass_time(broker, 9 * minutes);
  must(keep_for(broker, "audit", 1 * hours));
  pass_time(broker, 30 * minutes);
  EXPECT_EQ(broker.bodies(audit), saved);
  must(set_attributes(broker, "audit", {}));
  pass_time(broker, 2 * hours);
  EXPECT_EQ(broker.bodies(audit), saved);
}

TEST_P(ShortRetention, ShorteningAppliesToWhatIsStoredAlready) {
  must(keep_for(broker, "audit", 2 * days));
  for (const QueueName queue : {audit, orders}) send_named(broker, queue, "old", 1);
  pass_time(broker, 1 * hours);
  for (const char* topic : {"audit", "orders"}) must(keep_for(broker, topic, 1 * minutes));
  pass_time(broker, 1 * seconds);
  EXPECT_THAT(broker.bodies(audit), IsEmpty());
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
}

TEST_P(ShortRetention, AStepOfTheWallClockExpiresNothingAndSparesNothing) {
  send_named(broker, audit, "m", 1);
  broker.step_wall_clock(400 * days);
  pass_time(broker, 1 * minutes);
  EXPECT_EQ(held(), 1);
  broker.step_wall_clock(-800 * days);
  pass_time(broker, 10 * minutes);
  EXPECT_EQ(held(), 0);
}

TEST_P(ShortRetention, ASizeKeepsTheNewestMessagesOfAllQueuesTogether) {
  limit_size(100'000);
  must(broker->offsets.commit("g", audit, 0));
  send_named(broker, audit, "old", 50, 1'000);
  send_named(broker, orders, "other", 200, 1'000);
  pass_time(broker, 1 * seconds);
  EXPECT_EQ(held(), 50);

  const Texts young = send_named(broker, {"audit", 1}, "young", 60, 1'000);
  pass_time(broker, 1 * seconds);
  EXPECT_THAT(held(), AllOf(Ge(75), Le(100)));
  EXPECT_EQ(broker.bodies({"audit", 1}), young);
  EXPECT_EQ(expired_unread(broker), 110 - held());
  EXPECT_THAT(broker.bodies(orders), SizeIs(200));
}

TEST_P(ShortRetention, ASizeCountsWhatWasStoredBeforeItWasSetOrBeforeARestart) {
  send_named(broker, audit, "a", 200, 1'000);
  limit_size(100'000);
  pass_time(broker, 1 * seconds);
  const std::int64_t fitting = held();
  EXPECT_THAT(fitting, AllOf(Ge(75), Le(100)));

  broker.restart();
  pass_time(broker, 1 * seconds);
  EXPECT_THAT(held(), AllOf(Ge(fitting - 2), Le(fitting)));
  send_named(broker, audit, "b", 50, 1'000);
  pass_time(broker, 1 * seconds);
  EXPECT_THAT(held(), AllOf(Ge(75), Le(100)));
}

TEST_P(ShortRetention, APurgeGivesTheWholeSizeBack) {
  limit_size(100'000);
  send_named(broker, audit, "a", 70, 1'000);
  pass_time(broker, 1 * seconds);
  must(broker->purging.purge("audit"));
  const Texts after = send_named(broker, audit, "b", 70, 1'000);
  pass_time(broker, 1 * seconds);
  EXPECT_EQ(broker.bodies(audit), after);
}

TEST_P(ShortRetention, WhicheverLimitComesFirstApplies) {
  must(set_attributes(
      broker, "audit",
      {{retention_attribute::time, "600000"}, {retention_attribute::size, "20000"}}));
  send_named(broker, audit, "m", 50, 1'000);
  pass_time(broker, 1 * seconds);
  EXPECT_THAT(held(), AllOf(Ge(15), Le(20)));
  pass_time(broker, 11 * minutes);
  EXPECT_EQ(held(), 0);
}

TEST_P(ShortRetention, ATopicThatIsMadeAgainDoesNotInheritIt) {
  send_named(broker, audit, "old", 1);
  pass_time(broker, 1 * minutes);
  must(broker->deleting.delete_topic("audit"));
  must(set_attributes(broker, "audit", {}));
  const Texts bodies = send_named(broker, audit, "new", 1);
  pass_time(broker, 1 * hours);
  EXPECT_EQ(broker.bodies(audit), bodies);
}

TEST(ShortRetentions, ApplyToLiteTopics) {
  TestBroker broker{{.topics = {{"chats", "message_type = 'lite'\nretention = '10m'"}}}};
  const LiteClients clients{&broker};
  clients.set_group({});
  clients.send({"a1", "b1"});
  pass_time(broker, 6 * minutes);
  clients.send({"a2"});
  pass_time(broker, 6 * minutes);
  clients.subscribe("one", {"a", "b"}, {LiteSeek::To::first});
  EXPECT_THAT(clients.drain("one"), ElementsAre("a2"));
}

TEST(ShortRetentions, ReachFollowersAndAreNotCountedAgainAfterAFailover) {
  ReplicaPair pair;
  must(keep_for(pair.leader, "audit", 10 * minutes));
  must(pair.leader->offsets.commit("g", audit, 0));
  send_named(pair.leader, audit, "old", 3);
  pair.advance(6 * minutes);
  send_named(pair.leader, audit, "young", 2);
  pair.advance(6 * minutes);
  EXPECT_EQ(pair.follower->offsets.bounds(audit), (QueueBounds{3, 5}));
  pair.fail_over();
  pass_time(pair.follower, 6 * minutes);
  EXPECT_EQ(pair.follower->offsets.bounds(audit), (QueueBounds{5, 5}));
  EXPECT_EQ(expired_unread(pair.follower), 5);
}

TEST(ShortRetentions, DoNotMakeTheLogSpareWhatHasExpired) {
  TestBroker broker{{.topics = {{"audit", "retention = '1h'"}}}};
  must(broker->offsets.commit("g", audit, 0));
  send_named(broker, audit, "unread", 1);
  const Position end = broker.storage().bounds().end;
  for (const TimeMs time : {2 * hours, 73 * hours, 1 * hours}) pass_time(broker, time);
  EXPECT_GE(broker.storage().bounds().start, end);
}

struct DeadLetterRetention : testing::Test {
  static constexpr QueueName dead_letters{"%DLQ%g", 0};

  void bury(const std::string& body) {
    const Receipt sent = must(broker.send(orders, body));
    must(broker.retry({.group = "g", .position = sent.position, .delay_level = -1}));
  }

  TestBroker broker{{.groups = {{"g", "dead_letter_retention = '1h'"}}}};
};

TEST_F(DeadLetterRetention, AppliesToDeadLettersAloneAndOutlivesTheGroup) {
  bury("first");
  pass_time(broker, 40 * minutes);
  bury("second");
  pass_time(broker, 22 * minutes);
  EXPECT_THAT(broker.bodies(dead_letters), ElementsAre("second"));
  EXPECT_THAT(broker.bodies(orders), SizeIs(2));

  must(broker->deleting.delete_group("g"));
  EXPECT_THAT(broker.bodies(dead_letters), ElementsAre("second"));
  pass_time(broker, 40 * minutes);
  EXPECT_THAT(broker.bodies(dead_letters), IsEmpty());
}

TEST_F(DeadLetterRetention, FollowsAChangeOfTheGroup) {
  bury("kept");
  must(broker->catalog.put_group(
      "g", {.attributes = {{retention_attribute::dead_letter_time, spell_retention(5 * hours)}}}));
  pass_time(broker, 4 * hours);
  EXPECT_THAT(broker.bodies(dead_letters), SizeIs(1));
  must(broker->catalog.put_group(
      "g", {.attributes = {{retention_attribute::dead_letter_time, "default"}}}));
  EXPECT_THAT(broker->catalog.find_topic(dead_letters.topic).value_or(TopicConfig{}).attributes,
              IsEmpty());
  pass_time(broker, 4 * hours);
  EXPECT_THAT(broker.bodies(dead_letters), SizeIs(1));
  must(broker->catalog.put_group(
      "g", {.attributes = {{retention_attribute::dead_letter_size, "1024"}}}));
  for (int i = 0; i < 3; ++i) bury(std::string(600, 'x'));
  pass_time(broker, 1 * seconds);
  EXPECT_THAT(broker.bodies(dead_letters), SizeIs(Le(1)));
}

TEST(RetentionSettings, OneAboveTheLogsIsRefusedWithoutAnArchive) {
  TestBroker broker{{}};
  for (const TimeMs time : {(72 * hours) + 1, kept_forever}) {
    EXPECT_TRUE(fails(keep_for(broker, "audit", time), Cause::invalid_argument, "[archive."));
    EXPECT_TRUE(fails(
        broker->catalog.put_group(
            "g", {.attributes = {{retention_attribute::dead_letter_time, spell_retention(time)}}}),
        Cause::invalid_argument, "[archive."));
  }
  EXPECT_FALSE(broker->catalog.find_topic("audit"));
  must(keep_for(broker, "audit", 72 * hours));

  const auto names_the_fix = ThrowsMessage<std::runtime_error>(HasSubstr("[archive."));
  EXPECT_THAT([] { TestBroker({.topics = {{"audit", "retention = '4d'"}}}); }, names_the_fix);
  EXPECT_THAT([] { TestBroker({.groups = {{"g", "dead_letter_retention = 'forever'"}}}); },
              names_the_fix);
}

TEST(RetentionSettings, AChangeThatWasPreparedEarlierDoesNotUndoIt) {
  TestBroker broker{{}};
  must(keep_for(broker, "audit", 1 * hours));
  const TopicConfig read = broker->catalog.find_topic("audit").value_or(TopicConfig{});
  TopicConfig wider = read;
  wider.read_queues = 16;

  must(keep_for(broker, "audit", 48 * hours));
  must(broker->catalog.put_topic("audit", change_between(read, wider)));

  const TopicConfig stored = broker->catalog.find_topic("audit").value_or(TopicConfig{});
  EXPECT_EQ(stored.read_queues, 16);
  EXPECT_EQ(RetentionRules{}.of(stored).time_ms, 48 * hours);
}

TEST(RetentionSettings, AValueThatIsNoRetentionIsRefused) {
  TestBroker broker{{}};
  for (const char* value : {"soon", "0", "-5000", "999", "1.5", "99999999999999999999"}) {
    for (const char* name : {retention_attribute::time, retention_attribute::size}) {
      EXPECT_TRUE(fails(set_attributes(broker, "audit", {{name, value}}), Cause::invalid_argument))
          << name << " = " << value;
    }
  }
}

TEST(RetentionSettings, ADeclaredTopicKeepsWhatAnOperatorSetUnlessItsTableHasARetention) {
  TestBroker broker{{.topics = {{"orders", ""}, {"audit", "retention = '1h'"}}}};
  for (const char* topic : {"orders", "audit"}) must(keep_for(broker, topic, 1 * minutes));
  broker.restart();
  for (const QueueName queue : {orders, audit}) send_named(broker, queue, "m", 1);
  pass_time(broker, 2 * minutes);
  EXPECT_THAT(broker.bodies(orders), IsEmpty());
  EXPECT_THAT(broker.bodies(audit), SizeIs(1));
}

TEST(RetentionSettings, ALogThatIsShortenedBelowAStoredRetentionDoesNotStartWithoutAnArchive) {
  TestBroker broker{{}};
  must(keep_for(broker, "audit", 2 * days));
  broker.setup.storage_settings = "retention = '1h'";
  EXPECT_THAT([&] { broker.restart(); },
              ThrowsMessage<std::runtime_error>(AllOf(HasSubstr("audit"), HasSubstr("[archive."))));
}

TEST(ReserveTime, OnlyLengthensAndOnlyWithAnArchive) {
  for (const bool has_archive : {false, true}) {
    SCOPED_TRACE(has_archive);
    TestBroker broker{{.storage_settings = "retention = '72h'",
                       .archive = has_archive ? std::make_shared<TestArchive>() : nullptr}};
    must(set_attributes(broker, "orders", {{"reserve.time", "1"}}));
    must(set_attributes(broker, "audit", {{"reserve.time", "240"}}));
    for (const QueueName queue : {orders, audit}) send_named(broker, queue, "m", 1);
    pass_time(broker, 71 * hours);
    EXPECT_THAT(broker.bodies(orders), SizeIs(1));
    for (const TimeMs time : {2 * hours, 160 * hours}) pass_time(broker, time);
    EXPECT_THAT(broker.bodies(orders), IsEmpty());
    EXPECT_THAT(broker.bodies(audit), SizeIs(has_archive ? 1 : 0));
    pass_time(broker, 8 * hours);
    EXPECT_THAT(broker.bodies(audit), IsEmpty());
  }
}

TEST(ReserveTime, DoesNotTakeWhatTheLogSparesForAReader) {
  TestBroker broker{{.archive = std::make_shared<TestArchive>()}};
  must(set_attributes(broker, "audit", {{"reserve.time", "96"}}));
  must(broker->offsets.commit("g", audit, 0));
  const Texts unread = send_named(broker, audit, "m", 2);
  for (int day = 0; day < 6; ++day) pass_time(broker, 1 * days);
  EXPECT_EQ(broker.bodies(audit), unread);
}

}  // namespace
}  // namespace keel::test
