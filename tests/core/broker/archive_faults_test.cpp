// An archive that is down, damaged, shared or the wrong one loses nothing and skips nothing.

#include "replica_pair.hpp"
#include "with_archive.hpp"

namespace keel::test {
namespace {

using testing::Contains;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

struct ArchiveFaults : WithArchive {
  /// More than the log may hold.
  void overfill() {
    for (int i = 0; i < 20; ++i) send_filler(broker);
  }

  void end_outage() {
    archive->is_down = false;
    pass_time(broker, 1 * minutes);
  }

  /// Three objects, with two messages of "audit" in each.
  void archive_three_objects() {
    for (const std::string prefix : {"first", "middle", "last"}) {
      bodies = joined(bodies, archive_named(audit, prefix, 2, 3'000));
    }
    middle = archive->objects_holding("middle").at(0);
    middle_position = broker.read_all(audit).at(2).numbers.position;
  }

  void expect_only_the_middle_object_to_fail() {
    broker.restart();
    EXPECT_TRUE(fails(broker.pull(audit, 2), Cause::damaged, middle));
    EXPECT_TRUE(fails(pull_deferring(broker, audit, 2), Cause::damaged, middle));
    EXPECT_TRUE(fails(find_at(broker, middle_position), Cause::damaged, middle));
    EXPECT_TRUE(fails(find_by_key(broker, {"audit", "middle0"}), Cause::damaged, middle));
    for (const QueueOffset offset : {0, 4}) {
      const Pulled pulled = must(pull_deferring(broker, audit, offset));
      EXPECT_TRUE(pulled.bodies() == (Texts{bodies[offset], bodies[offset + 1]})) << offset;
      EXPECT_EQ(pulled.next, offset + 2);
    }
    EXPECT_THAT(archive_state(broker).damage, Contains(HasSubstr(middle)));
    EXPECT_EQ(archive_state(broker).fault, "");
  }

  Texts bodies;
  std::string middle;
  Position middle_position = 0;
  const PopRequest popping{.group = "g", .queue = audit, .invisible_ms = 1 * seconds};
};
KEEL_ON_EACH_STORAGE(ArchiveFaults);

TEST_P(ArchiveFaults, WhileItIsDownNothingLeavesTheLogAndSendsAndRecentReadsGoOn) {
  bodies = archive_named(audit, "old", 2);
  archive->is_down = true;
  const Texts recent = send_named(broker, audit, "recent", 2);
  overfill();
  broker.restart();
  pass_time(broker, 5 * days);
  pass_time(broker, 1 * minutes);
  EXPECT_EQ(must(pull_deferring(broker, audit, 2)).bodies(), recent);
  const ArchiveState down = archive_state(broker);
  EXPECT_THAT(down.fault, HasSubstr("cut the archive off"));
  EXPECT_GT(down.waiting_bytes, 300'000U);
  EXPECT_GE(down.waiting_ms, 1 * minutes);
  EXPECT_THAT(down.damage, IsEmpty());
  EXPECT_GT(broker.rig.counter("archive_errors"), 0U);

  end_outage();
  const ArchiveState up = archive_state(broker);
  EXPECT_EQ(up.fault, "");
  EXPECT_EQ(up.waiting_bytes, 0U);
  EXPECT_EQ(up.waiting_ms, 0);
  EXPECT_LT(broker.storage().bounds().end - broker.storage().bounds().start, 400'000U);
  EXPECT_EQ(broker.bodies(audit), joined(bodies, recent));
}

TEST_P(ArchiveFaults, AnArchiveThatIsDownFromTheStartHoldsTheLogToo) {
  archive->is_down = true;
  TestBroker own{archiving_setup(archive, GetParam())};
  bodies = send_named(own, audit, "m", 2);
  for (int i = 0; i < 20; ++i) send_filler(own);
  EXPECT_EQ(own.bodies(audit), bodies);
  archive->is_down = false;
  pass_time(own, 1 * minutes);
  push_out_of_log(own);
  EXPECT_EQ(own.bodies(audit), bodies);
}

TEST_P(ArchiveFaults, AnOutageDoesNotHoldALogThatHasNothingToArchive) {
  broker.setup.topics.erase("audit");
  must(broker->deleting.delete_topic("audit"));
  archive->is_down = true;
  pass_an_hour(broker);
  EXPECT_NO_THROW(push_out_of_log(broker));
}

TEST_P(ArchiveFaults, WhileItIsDownOldReadsFailAndNoneSkips) {
  const Receipt sent = must(broker.send(audit, "leased", {{"KEYS", "k"}, {"UNIQ_KEY", "id"}}));
  ASSERT_THAT(must(pop_from(broker, popping)).messages, SizeIs(1));
  const TimeMs sent_at = broker.now();
  bodies = joined({"leased"}, archive_named(audit, "old", 2));
  broker.advance(1 * minutes);
  bodies = joined(bodies, send_named(broker, audit, "recent", 1));
  must(broker->offsets.commit("resets", audit, 4));
  broker.restart();
  archive->is_down = true;

  const auto is_outage = [](const auto& outcome) { return fails(outcome, Cause::io, "cut the"); };
  for (const TimeMs pause : {0 * seconds, 0 * seconds, 5 * minutes}) {
    pass_time(broker, pause);
    EXPECT_TRUE(is_outage(broker.pull(audit, 0)));
    EXPECT_TRUE(is_outage(pull_deferring(broker, audit, 1)));
    EXPECT_TRUE(is_outage(pull_deferring(broker, audit, 0, {FilterKind::tag, "absent"})));
    EXPECT_TRUE(is_outage(pop_from(broker, popping)));
    EXPECT_TRUE(is_outage(pop_deferring(broker, popping)));
    EXPECT_TRUE(is_outage(find_at(broker, sent.position)));
    EXPECT_TRUE(is_outage(find_by_key(broker, {"audit", "k"})));
    EXPECT_TRUE(is_outage(broker->finding.read(audit, 0, 10)));
    EXPECT_TRUE(is_outage(broker->explaining.by_id("audit", "id")));
    EXPECT_TRUE(is_outage(broker.retry({.group = "other", .position = sent.position})));
    const auto reset = broker->resetting.reset({"resets", "audit", 0, sent_at});
    EXPECT_TRUE(reset ? reset->at(0) == 0 : is_outage(reset));
  }
  EXPECT_EQ(broker->offsets.bounds(audit), (QueueBounds{0, 4}));

  end_outage();
  Texts popped;
  for (int i = 0; i < 3; ++i) popped = joined(popped, must(pop_from(broker, popping)).bodies());
  EXPECT_THAT(popped, testing::UnorderedElementsAreArray(bodies));
  EXPECT_EQ(expired_unread(broker), 0);
}

TEST_P(ArchiveFaults, AnOutageExpiresNothingEarlyAndDoesNotStopOtherTopicsExpiry) {
  archive_named(audit, "old", 1);
  pass_time(broker, 10 * days);
  const Texts young = archive_named(audit, "young", 1);
  must(keep_for(broker, "brief", 1 * hours));
  send_named(broker, {"brief", 0}, "brief", 1);
  broker.restart();
  archive->is_down = true;
  pass_time(broker, 21 * days);
  EXPECT_EQ(broker->offsets.bounds({"brief", 0}), (QueueBounds{1, 1}));
  end_outage();
  EXPECT_EQ(broker.bodies(audit), young);
}

TEST_P(ArchiveFaults, AnUploadWithoutItsRowIsRepeatedAndThenSwept) {
  for (const bool restarts : {false, true}) {
    bodies = joined(bodies, send_named(broker, audit, restarts ? "crashed" : "unanswered", 3));
    const std::size_t before = archive->objects().size();
    archive->after_upload = [] { return TestArchive::outage(); };
    overfill();
    ASSERT_GT(archive->objects().size(), before);
    ASSERT_EQ(archive_state(broker).objects, before);
    if (restarts) broker.restart();
    archive->after_upload = {};
    pass_time(broker, 1 * minutes);
    push_out_of_log(broker);
    pass_an_hour(broker);
    EXPECT_THAT(archive->objects(), SizeIs(before + 1));
    EXPECT_EQ(broker.bodies(audit), bodies);
  }
}

TEST_P(ArchiveFaults, AMissingObjectFailsOnlyItsOwnReadsUntilItIsPutBack) {
  archive_three_objects();
  const std::string content = archive->content(middle);
  archive->lose(middle);
  broker.restart();
  pass_an_hour(broker);
  EXPECT_THAT(archive_state(broker).damage, Contains(HasSubstr(middle))) << "with no read";
  expect_only_the_middle_object_to_fail();
  EXPECT_THAT(must(pop_from(broker, popping)).messages, SizeIs(2));
  EXPECT_TRUE(fails(pop_from(broker, popping), Cause::damaged, middle));

  archive->replace(middle, content);
  pass_an_hour(broker);
  EXPECT_TRUE(broker.bodies(audit) == bodies);
  EXPECT_THAT(archive_state(broker).damage, IsEmpty());
}

TEST_P(ArchiveFaults, SoDoesOneThatIsCutOrOverwrittenOrSwappedForAnother) {
  archive_three_objects();
  const std::string content = archive->content(middle);
  for (const std::string& wrong : {content.substr(0, 100), std::string(content.size(), '\0'),
                                   archive->content(archive->objects_holding("first").at(0))}) {
    archive->replace(middle, wrong);
    expect_only_the_middle_object_to_fail();
  }
}

TEST_P(ArchiveFaults, NoFlippedByteEverGivesAWrongMessage) {
  archive_three_objects();
  const std::string content = archive->content(middle);
  for (std::size_t at = 0; at < content.size(); at += 1 + (content.size() / 13)) {
    std::string flipped = content;
    flipped[at] ^= 1;
    archive->replace(middle, flipped);
    broker.restart();
    bool was_noticed = false;
    const auto is_sound = [&](const auto& outcome) {
      was_noticed |= !outcome.ok();
      EXPECT_TRUE(outcome.ok() || fails(outcome, Cause::damaged, middle)) << at;
      return outcome.ok();
    };
    for (const QueueOffset offset : {2, 3}) {
      if (const auto pulled = broker.pull(audit, offset); is_sound(pulled)) {
        EXPECT_TRUE(pulled->bodies().at(0) == bodies[offset]) << at;
      }
    }
    is_sound(find_at(broker, middle_position));
    is_sound(find_by_key(broker, {"audit", "middle0"}));
    EXPECT_TRUE(was_noticed) << at;
  }
}

TEST_P(ArchiveFaults, ADamagedObjectStopsNeitherArchivingNorExpiryNorAPurgesCleanUp) {
  archive_three_objects();
  archive->replace(middle, std::string(archive->objects().at(middle), '\0'));
  broker.restart();
  must(keep_for(broker, "secrets", 30 * days));
  pass_time(broker, 10 * days);
  send_named(broker, {"secrets", 0}, "secret", 1, 200);
  const Texts later = archive_named(audit, "later", 2);
  must(broker->purging.purge("secrets"));
  pass_an_hour(broker);
  EXPECT_THAT(archive->objects_holding("secret"), IsEmpty());

  pass_time(broker, 21 * days);
  EXPECT_EQ(broker.bodies(audit), later);
  for (int i = 0; i < 8; ++i) pass_time(broker, 6 * hours);
  EXPECT_THAT(archive->objects(), SizeIs(1));
  EXPECT_THAT(archive_state(broker).damage, IsEmpty());
}

TEST_P(ArchiveFaults, TwoBrokersOnOnePrefixLeaveEachOthersObjectsAlone) {
  TestBroker twin{archiving_setup(archive, GetParam())};
  const Texts twins = send_named(twin, audit, "twin", 2, 100);
  push_out_of_log(twin);
  bodies = archive_named(audit, "mine", 2, 100);
  for (TestBroker* each : {&broker, &twin}) {
    each->restart();
    pass_an_hour(*each);
  }
  EXPECT_EQ(broker.bodies(audit), bodies);
  must(broker->deleting.delete_topic("audit"));
  pass_an_hour(broker);
  EXPECT_THAT(archive->objects_holding("mine"), IsEmpty());
  EXPECT_EQ(twin.bodies(audit), twins);
}

TEST_P(ArchiveFaults, AWrongArchiveGetsNothingAndTheRightOneIsWholeAfterwards) {
  bodies = archive_named(audit, "old", 2);
  const auto wrong = std::make_shared<TestArchive>();
  broker.setup.archive = wrong;
  broker.restart();
  bodies = joined(bodies, send_named(broker, audit, "new", 2));
  overfill();
  pass_an_hour(broker);
  EXPECT_THAT(wrong->objects(), IsEmpty());
  EXPECT_THAT(archive_state(broker).fault, HasSubstr("keel archive adopt"));
  EXPECT_FALSE(broker.pull(audit, 0));

  broker.setup.archive = archive;
  broker.restart();
  pass_time(broker, 1 * minutes);
  push_out_of_log(broker);
  EXPECT_EQ(broker.bodies(audit), bodies);
}

TEST_P(ArchiveFaults, AWipedArchiveIsUsedAgainOnceItIsAdopted) {
  archive_named(audit, "lost", 2);
  broker.setup.archive = std::make_shared<TestArchive>();
  broker.restart();
  bodies = send_named(broker, audit, "new", 2);
  overfill();
  ASSERT_THAT(archive_state(broker).fault, Not(IsEmpty()));

  EXPECT_EQ(must(broker->archive->adopt()), 0U);
  pass_time(broker, 1 * minutes);
  push_out_of_log(broker);
  EXPECT_EQ(archive_state(broker).fault, "");
  EXPECT_TRUE(fails(broker.pull(audit, 0), Cause::damaged));
  EXPECT_EQ(must(broker.pull(audit, 2)).bodies(), bodies);
}

/// Gives the refusal, once the archive is down and the broker has no more room.
Error send_until_refused(TestBroker& broker, Texts& sent) {
  while (sent.size() < 2'000) {
    const std::string body = fmt::format("{:<30000}", sent.size());
    if (const Result<Receipt> receipt = broker.send(audit, body); !receipt) return receipt.error();
    sent.push_back(body);
    pass_time(broker, 1 * seconds);
  }
  return {Cause::internal, "no send was refused"};
}

TEST(ArchiveOutage, AMemoryStorageRefusesSendsNamingTheArchiveUntilItIsBack) {
  const auto archive = std::make_shared<TestArchive>();
  TestBroker::Setup setup = archiving_setup(archive, "memory");
  setup.broker = "archive_object_size = '128KiB'";
  TestBroker broker{setup};
  archive->is_down = true;
  Texts sent;
  const Error refusal = send_until_refused(broker, sent);
  EXPECT_TRUE(fails(Status{refusal}, Cause::no_space, archive->traits().location));
  EXPECT_LT(sent.size(), 40U);
  must(broker->offsets.commit("g", audit, 1));

  archive->is_down = false;
  pass_time(broker, 1 * minutes);
  must(broker.send(audit, sent.emplace_back("resumed")));
  EXPECT_TRUE(broker.bodies(audit) == sent);
}

struct ReplicasWithArchive : testing::Test {
  static TestBroker::Setup with(std::shared_ptr<Archive> shared, ReplicaPair::Link& link) {
    TestBroker::Setup setup = archiving_setup(std::move(shared));
    setup.replication = &link;
    return setup;
  }

  ReplicasWithArchive() { must(to_leader.broker->lead({.epoch = 1})); }

  void copy() {
    while (follower.storage().bounds().end < leader.storage().bounds().end) {
      must(leader.storage().read_raw(
          follower.storage().bounds().end, 1 << 20,
          [&](std::string_view bytes) { must(to_follower.broker->copy(bytes)); }));
    }
    pass_time(follower, 0);
  }

  void overfill() {
    for (int i = 0; i < 20; ++i) {
      send_filler(leader);
      copy();
    }
  }

  const std::shared_ptr<TestArchive> archive = std::make_shared<TestArchive>();
  ReplicaPair::Link to_leader;
  ReplicaPair::Link to_follower;
  TestBroker leader{with(archive, to_leader)};
  TestBroker follower{with(archive, to_follower)};
};

TEST_F(ReplicasWithArchive, AFollowerReadsItAndDeletesNothingThatTheLeaderHasNotArchived) {
  const Texts old = send_named(leader, audit, "old", 2);
  overfill();
  EXPECT_GT(follower.storage().bounds().start, 0U);
  EXPECT_EQ(follower.bodies(audit), old);
  EXPECT_EQ(follower.rig.counter("archive_uploads"), 0U);

  archive->after_upload = [] { return TestArchive::outage(); };
  const Texts bodies = joined(old, send_named(leader, audit, "new", 2));
  overfill();
  leader.stop();
  archive->after_upload = {};
  must(to_follower.broker->lead({.epoch = 2}));
  push_out_of_log(follower);
  pass_an_hour(follower);
  EXPECT_EQ(follower.bodies(audit), bodies);
  EXPECT_THAT(archive->objects(), SizeIs(2));
}

TEST_F(ReplicasWithArchive, ADeposedLeaderThatStillRunsSweepsNoneOfItsSuccessorsObjects) {
  Texts bodies = send_named(leader, audit, "old", 2);
  overfill();
  must(to_follower.broker->lead({.epoch = 2}));
  bodies = joined(bodies, send_named(follower, audit, "new", 2));
  push_out_of_log(follower);
  pass_an_hour(leader);
  EXPECT_EQ(follower.bodies(audit), bodies);
}

TEST_F(ReplicasWithArchive, AFollowerWithAnotherArchiveOrNoneMayNotFollow) {
  send_named(leader, audit, "m", 2);
  overfill();
  must(to_follower.broker->may_follow());
  const auto wrong = std::make_shared<TestArchive>();
  follower.setup.archive = wrong;
  follower.restart();
  pass_time(follower, 1 * seconds);
  const Status refusal = to_follower.broker->may_follow();
  ASSERT_FALSE(refusal);
  EXPECT_THAT(refusal.error().message, HasSubstr(wrong->traits().location));

  // An outage says nothing about which archive this is, and must not cost the leader its quorum.
  follower.setup.archive = archive;
  archive->is_down = true;
  follower.restart();
  pass_time(follower, 1 * minutes);
  EXPECT_TRUE(to_follower.broker->may_follow());
}

}  // namespace
}  // namespace keel::test
