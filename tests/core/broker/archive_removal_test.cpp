// When archived messages stop being readable, and when their bytes leave the archive.

#include "with_archive.hpp"

namespace keel::test {
namespace {

using testing::AllOf;
using testing::Ge;
using testing::IsEmpty;
using testing::Le;
using testing::Not;
using testing::SizeIs;

struct ArchiveRemoval : WithArchive {
  static constexpr QueueName secrets{"secrets", 0};

  /// Both topics share each object.
  ArchiveRemoval() {
    must(keep_for(broker, "secrets", 30 * days));
    for (const std::string round : {"a", "b", "c"}) {
      send_named(broker, secrets, "secret-" + round, 3, 200);
      neighbours = joined(neighbours, archive_named(audit, "public-" + round, 3, 200));
    }
    secret_position = broker.read_all(secrets).at(0).numbers.position;
  }

  void expect_secrets_to_be_unreadable() {
    EXPECT_FALSE(find_at(broker, secret_position));
    EXPECT_THAT(must(broker->explaining.by_id("", "id-secret-a0")), IsEmpty());
    EXPECT_THAT(must(find_by_key(broker, {"secrets", "secret-a0"})), IsEmpty());
    EXPECT_THAT(broker.bodies(secrets), IsEmpty());
  }

  void expect_only_the_neighbours_to_remain() {
    EXPECT_THAT(archive->objects_holding("secret-"), IsEmpty());
    EXPECT_EQ(broker.bodies(audit), neighbours);
    broker.restart();
    EXPECT_EQ(broker.bodies(audit), neighbours);
    EXPECT_THAT(must(find_by_key(broker, {"audit", "public-b1"})), SizeIs(1));
    EXPECT_EQ(must(find_at(broker, broker.read_all(audit).at(4).numbers.position)), neighbours[4]);
    EXPECT_EQ(archive_state(broker).objects, archive->objects().size());
    EXPECT_THAT(archive_state(broker).damage, IsEmpty());
  }

  void pass_days(int count) {
    for (int i = 0; i < count * 4; ++i) pass_time(broker, 6 * hours);
  }

  Texts neighbours;
  Position secret_position = 0;
};
KEEL_ON_EACH_STORAGE(ArchiveRemoval);

TEST_P(ArchiveRemoval, APurgeHidesAtOnceAndItsBytesLeaveWithinAnHour) {
  must(broker->offsets.commit("g", secrets, 0));
  ASSERT_THAT(archive->objects_holding("secret-"), SizeIs(3));
  EXPECT_EQ(must(broker->purging.purge("secrets")).messages, 9);
  expect_secrets_to_be_unreadable();
  const Texts after = archive_named(secrets, "after", 2);
  pass_an_hour(broker);
  expect_only_the_neighbours_to_remain();
  EXPECT_EQ(broker.bodies(secrets), after);
  EXPECT_EQ(expired_unread(broker), 0);
}

TEST_P(ArchiveRemoval, SoDoesADeletionEvenIfTheNameIsUsedAgainAndTheBrokerRestarts) {
  must(broker->deleting.delete_topic("secrets"));
  must(keep_for(broker, "secrets", 30 * days));
  expect_secrets_to_be_unreadable();
  broker.restart();
  pass_an_hour(broker);
  expect_only_the_neighbours_to_remain();
}

TEST_P(ArchiveRemoval, APurgeDuringAnUploadReachesThatObjectToo) {
  send_named(broker, secrets, "secret-late", 2, 200);
  archive->after_upload = [&] {
    must(broker->purging.purge("secrets"));
    return Status{};
  };
  push_out_of_log(broker);
  archive->after_upload = {};
  expect_secrets_to_be_unreadable();
  pass_an_hour(broker);
  expect_only_the_neighbours_to_remain();
}

TEST_P(ArchiveRemoval, APurgeDuringARewriteIsNotForgotten) {
  must(keep_for(broker, "first", 30 * days));
  send_named(broker, {"first", 0}, "first", 1);
  archive_named(secrets, "secret-d", 1, 200);
  must(broker->purging.purge("first"));
  bool was_purged = false;
  archive->after_upload = [&] {
    if (!std::exchange(was_purged, true)) must(broker->purging.purge("secrets"));
    return Status{};
  };
  for (int i = 0; i < 6 && !was_purged; ++i) pass_time(broker, 10 * minutes);
  ASSERT_TRUE(was_purged);
  pass_an_hour(broker);
  expect_only_the_neighbours_to_remain();
}

TEST_P(ArchiveRemoval, APurgeDuringAnOutageIsCarriedOutAfterIt) {
  archive->is_down = true;
  must(broker->purging.purge("secrets"));
  pass_an_hour(broker);
  archive->is_down = false;
  pass_an_hour(broker);
  expect_only_the_neighbours_to_remain();
}

TEST_P(ArchiveRemoval, WhatIsPurgedInTheLogIsNeverUploaded) {
  send_named(broker, secrets, "never", 2, 200);
  must(broker->purging.purge("secrets"));
  archive_named(audit, "m", 1);
  EXPECT_THAT(archive->objects_holding("never"), IsEmpty());
}

TEST_P(ArchiveRemoval, AShortenedRetentionTakesItsBytesWithinTwoDays) {
  must(broker->offsets.commit("g", secrets, 2));
  pass_time(broker, 2 * hours);
  must(keep_for(broker, "secrets", 1 * hours));
  pass_time(broker, 1 * seconds);
  expect_secrets_to_be_unreadable();
  pass_days(2);
  expect_only_the_neighbours_to_remain();
  EXPECT_EQ(expired_unread(broker), 7);
}

TEST_P(ArchiveRemoval, SoDoesARetentionThatIsTakenAway) {
  must(broker->offsets.commit("g", secrets, 2));
  must(set_attributes(broker, "secrets", {}));
  pass_time(broker, 1 * seconds);
  expect_secrets_to_be_unreadable();
  pass_days(2);
  expect_only_the_neighbours_to_remain();
  EXPECT_EQ(expired_unread(broker), 7);
}

TEST_P(ArchiveRemoval, ASizeCountsArchivedMessagesToo) {
  must(set_attributes(
      broker, "secrets",
      {{retention_attribute::time, "forever"}, {retention_attribute::size, "100000"}}));
  for (int round = 0; round < 5; ++round) {
    archive_named(secrets, "m", 40, 1'000);
    if (round == 3) broker.restart();
    pass_time(broker, 1 * seconds);
  }
  EXPECT_THAT(broker.bodies(secrets), SizeIs(AllOf(Ge(75), Le(100))));
  pass_days(2);
  expect_only_the_neighbours_to_remain();
}

TEST_P(ArchiveRemoval, ObjectsExpireWholeAndAreNotRewritten) {
  must(broker->offsets.commit("g", audit, 4));
  must(keep_for(broker, "deeds", kept_forever));
  const Texts deeds = archive_named({"deeds", 0}, "deed", 2, 200);
  pass_time(broker, 10 * days);
  const Texts younger = archive_named(audit, "younger", 2, 200);
  const int uploads = archive->uploads;
  pass_time(broker, (20 * days) - 1);
  EXPECT_EQ(broker.bodies(audit), joined(neighbours, younger));

  pass_time(broker, (1 * minutes) + 2);
  EXPECT_EQ(broker.bodies(audit), younger);
  expect_secrets_to_be_unreadable();
  pass_days(2);
  EXPECT_THAT(archive->objects(), SizeIs(2));
  EXPECT_EQ(archive->uploads, uploads);
  EXPECT_EQ(broker.rig.counter("archive_removed_objects"), 3U);
  EXPECT_EQ(expired_unread(broker), 5);

  pass_time(broker, 5'000 * days);
  pass_days(2);
  EXPECT_THAT(archive->objects(), SizeIs(1));
  EXPECT_EQ(broker.bodies({"deeds", 0}), deeds);
  EXPECT_EQ(must(broker.send(audit, "new")).offset, 11);
}

TEST_P(ArchiveRemoval, AnObjectStaysWhileOneOfItsTopicsHasBeenLengthened) {
  broker.setup.topics.erase("audit");
  must(keep_for(broker, "audit", 90 * days));
  pass_time(broker, 31 * days);
  pass_days(2);
  expect_secrets_to_be_unreadable();
  expect_only_the_neighbours_to_remain();
}

TEST_P(ArchiveRemoval, TheArchiveCanBeUnloadedOnceNothingNeedsIt) {
  broker.setup.topics.erase("audit");
  broker.setup.archive = nullptr;
  EXPECT_THAT([&] { broker.restart(); },
              testing::ThrowsMessage<std::runtime_error>(testing::HasSubstr("[archive.")));
  broker.setup.archive = archive;
  broker.start();
  ASSERT_THAT(broker.bodies(audit), Not(IsEmpty()));

  for (const char* topic : {"audit", "secrets"}) must(broker->deleting.delete_topic(topic));
  pass_an_hour(broker);
  EXPECT_THAT(archive->objects(), IsEmpty());
  broker.setup.archive = nullptr;
  broker.restart();
  push_out_of_log(broker);
}

}  // namespace
}  // namespace keel::test
