// Readers whose offsets no longer mean what they did: after a deletion, a reset or a power cut.

#include <gmock/gmock.h>

#include "test_broker.hpp"

namespace keel::test {
namespace {

using testing::ElementsAre;

struct OutdatedOffsets : testing::Test {
  Pulled pull(const char* group, QueueOffset offset, std::int32_t max_messages = 32) {
    return must(broker.pull({0, group, orders, offset, max_messages, 1 << 20, &all}));
  }
  Pulled pull_as(const Client& member, QueueOffset offset) {
    return must(broker.pull({member.session, "g", orders, offset}));
  }
  std::shared_ptr<Client> broadcaster(const char* id) {
    return broker.connect({id, {}, {{"g", true, {{"orders"}}}}});
  }

  /// Gives the offset that the broker then has.
  std::optional<QueueOffset> commit(QueueOffset next) {
    must(broker->offsets.commit("g", orders, next));
    return broker->offsets.committed("g", orders);
  }
  Status commit_as_operator(QueueOffset next) {
    return broker->offsets.commit("g", orders, next, Committer::consumer_or_operator);
  }

  void read_ten() {
    broker.fill(10);
    ASSERT_EQ(pull("g", 0).next, 10);
    ASSERT_EQ(commit(10), 10);
  }
  void make_topic_again() {
    must(broker->deleting.delete_topic("orders"));
    must(broker->catalog.put_topic("orders", {2, 2}));
  }
  void reset_to(QueueOffset offset) {
    must(broker->resetting.reset({"g", "orders", 0, 0, offset}));
  }
  void cut_power() {
    broker.stop();
    // Without this file, the storage cannot tell how much of the log was lost.
    ASSERT_TRUE(std::filesystem::remove(broker.directory.path() / "synced"));
    broker.start();
  }

  static testing::AssertionResult moves_to(const Pulled& pulled, QueueOffset next) {
    return testing::AssertionResult(pulled.outcome == PullOutcome::moved && pulled.next == next)
           << pulled.messages.size() << " messages, and then offset " << pulled.next;
  }

  const FilterExpression all;
  TestBroker broker{{}};
};

TEST_F(OutdatedOffsets, AnOffsetOfADeletedTopicSkipsNothingOfTheNewOne) {
  read_ten();
  for (const QueueOffset sent : {5, 15, 10}) {
    make_topic_again();
    broker.fill(sent);
    broker.restart();
    EXPECT_EQ(commit(10), 0);
    EXPECT_EQ(broker->progress.measure("g", orders).lag, sent);
    EXPECT_TRUE(moves_to(pull("g", 10), 0));
    EXPECT_EQ(pull("g", 0, 2).next, 2);
    EXPECT_EQ(commit(10), 0);
    EXPECT_EQ(pull("g", 2).next, sent);
    EXPECT_EQ(commit(sent), sent);
  }
}

TEST_F(OutdatedOffsets, NeitherDoesOneOfAQueueThatComesBackLater) {
  read_ten();
  must(broker->deleting.delete_topic("orders"));
  must(broker->catalog.put_topic("orders", {1, 1}));
  pull("g", 0);
  must(broker->catalog.put_topic("orders", {2, 2}));
  for (int i = 0; i < 3; ++i) must(broker.send({"orders", 1}, "x"));
  EXPECT_TRUE(moves_to(must(broker.pull({0, "g", {"orders", 1}, 2, 1, 1, &all})), 0));
}

TEST_F(OutdatedOffsets, NeitherDoesOneOfAGroupThatWasDeletedToo) {
  read_ten();
  must(broker->deleting.delete_group("g"));
  make_topic_again();
  broker.fill(15);
  EXPECT_TRUE(moves_to(pull("g", 10), 0));
  EXPECT_EQ(pull("another", 10).next, 15);
}

TEST_F(OutdatedOffsets, AGroupThatStartsLastReadsAllOfATopicThatIsMadeAgain) {
  must(broker->catalog.put_group("g", {.start = GroupStart::last}));
  broker.fill(3);
  EXPECT_EQ(must(broker.pop({.group = "g", .queue = orders})).size(), 0);
  make_topic_again();
  broker.fill(5);
  EXPECT_EQ(must(broker.pop({.group = "g", .queue = orders})).size(), 5);
}

TEST_F(OutdatedOffsets, EachBroadcastingMemberOfADeletedTopicStartsAgain) {
  broker.fill(10);
  for (const char* id : {"a", "b"}) EXPECT_EQ(pull_as(*broadcaster(id), 0).next, 10);
  make_topic_again();
  broker.fill(15);
  broker.restart();
  for (const char* id : {"a", "b"}) {
    const auto member = broadcaster(id);
    EXPECT_TRUE(moves_to(pull_as(*member, 10), 0));
    EXPECT_EQ(pull_as(*member, 0).next, 15);
  }
  EXPECT_EQ(pull_as(*broadcaster("new"), 14).next, 15);
}

TEST_F(OutdatedOffsets, ABroadcastingMemberReadsAnAddedQueueFromItsStart) {
  const auto member = broadcaster("a");
  pull_as(*member, 0);
  must(broker->catalog.put_topic("orders", {3, 3}));
  must(broker.send({"orders", 2}, "x"));
  EXPECT_TRUE(moves_to(must(broker.pull({member->session, "g", {"orders", 2}, 1})), 0));
}

TEST_F(OutdatedOffsets, WhatPopsHaveReadOfAnAddedQueueIsNotPulledAgain) {
  read_ten();
  make_topic_again();
  must(broker.pop({.group = "g", .queue = orders}));
  must(broker->catalog.put_topic("orders", {3, 3}));
  must(broker.send({"orders", 2}, "x"));
  EXPECT_EQ(must(broker.pop({.group = "g", .queue = {"orders", any_queue}})).size(), 1);
  EXPECT_EQ(must(broker.pull({0, "g", {"orders", 2}, 1, 1, 1, &all})).outcome,
            PullOutcome::nothing_new);
}

TEST_F(OutdatedOffsets, ToolsMayLookAnywhereInATopicThatIsMadeAgain) {
  broker.fill(10);
  EXPECT_EQ(pull("TOOLS_CONSUMER", 0).next, 10);
  make_topic_again();
  broker.fill(15);
  EXPECT_EQ(pull("TOOLS_CONSUMER", 10).next, 15);
}

TEST_F(OutdatedOffsets, AForwardResetOutlastsTheCommitsOfAConsumerThatHasFollowedIt) {
  read_ten();
  broker.fill(10);
  reset_to(20);
  EXPECT_TRUE(moves_to(pull("g", 10), 20));
  EXPECT_EQ(pull("g", 20).outcome, PullOutcome::nothing_new);
  EXPECT_EQ(commit(10), 20);
  broker.restart();
  EXPECT_EQ(commit(10), 20);

  broker.fill(1);
  EXPECT_EQ(pull("g", 20).next, 21);
  EXPECT_EQ(commit(21), 21);
  EXPECT_EQ(broker->log.read()->resets.size(), 0);
}

TEST_F(OutdatedOffsets, AfterABackwardResetAConsumerCommitsOnlyWhatItHasBeenGivenAgain) {
  read_ten();
  reset_to(2);
  EXPECT_EQ(broker->progress.measure("g", orders).in_flight, 0);
  EXPECT_TRUE(moves_to(pull("g", 10), 2));
  EXPECT_EQ(pull("g", 2, 3).next, 5);
  EXPECT_EQ(commit(10), 2);
  EXPECT_EQ(commit(4), 4);
  EXPECT_EQ(commit(10), 4);
}

TEST_F(OutdatedOffsets, AResetHoldsAgainstAConsumerThatHadNotComeBackYet) {
  read_ten();
  broker.restart();
  reset_to(2);
  EXPECT_EQ(commit(10), 2);
  EXPECT_TRUE(moves_to(pull("g", 10), 2));
}

TEST_F(OutdatedOffsets, AConsumerThatSeeksBackAfterAResetMayCommitThere) {
  read_ten();
  reset_to(8);
  EXPECT_EQ(pull("g", 8).next, 10);
  EXPECT_EQ(pull("g", 1, 2).next, 3);
  EXPECT_EQ(commit(3), 3);
}

TEST_F(OutdatedOffsets, AnOperatorsCommitIsEitherStoredOrRefused) {
  read_ten();
  reset_to(8);
  broker.restart();
  EXPECT_TRUE(fails(commit_as_operator(3), Cause::too_late, "reset it"));
  reset_to(8);
  must(commit_as_operator(3));
  EXPECT_EQ(pull("g", 3).next, 10);
}

TEST_F(OutdatedOffsets, AResetReachesABroadcastingMemberThatWasAway) {
  broker.fill(10);
  EXPECT_EQ(pull_as(*broadcaster("a"), 0).next, 10);
  broker.restart();
  reset_to(4);
  const auto member = broadcaster("a");
  EXPECT_TRUE(moves_to(pull_as(*member, 10), 4));
  EXPECT_EQ(pull_as(*member, 4).next, 10);
  EXPECT_EQ(broker->offsets.committed("g", orders), std::nullopt);
  EXPECT_EQ(broker->log.read()->member_redirects.size(), 0);
}

TEST_F(OutdatedOffsets, ALeaseFromBeforeAResetEndsNoLaterOne) {
  broker.fill(1);
  const std::vector<LeaseId> before = must(broker.pop({.group = "g", .queue = orders}));
  reset_to(0);
  ASSERT_EQ(must(broker.pop({.group = "g", .queue = orders})).size(), 1);
  EXPECT_THAT(must(broker->leases.ack("g", "orders", before)), ElementsAre(LeaseState::replaced));
}

TEST_F(OutdatedOffsets, AfterAPowerCutOnlyReadersFromBeforeItAreSentBack) {
  read_ten();
  EXPECT_EQ(pull_as(*broadcaster("old"), 0).next, 10);
  cut_power();
  broker.fill(10);

  EXPECT_EQ(commit(15), 10);
  EXPECT_TRUE(moves_to(pull("g", 15), 10));
  // Its rows may have been lost with the tail.
  EXPECT_TRUE(moves_to(pull("unrecorded", 15), 10));
  broker->known_readers.note_question({}, orders);
  EXPECT_EQ(pull("new", 15).next, 20);

  broker.advance(1 * hours);
  EXPECT_EQ(pull_as(*broadcaster("new"), 15).next, 20);
  EXPECT_TRUE(moves_to(pull_as(*broadcaster("old"), 15), 10));
}

TEST_F(OutdatedOffsets, AReaderThatStaysAwayLeavesNoRow) {
  broker.fill(1);
  pull_as(*broadcaster("a"), 0);
  reset_to(0);
  ASSERT_EQ(broker->log.read()->member_redirects.size(), 1);
  broker.advance(30 * days);
  EXPECT_EQ(broker->log.read()->known_readers.size(), 1);
  broker.advance(2 * days);
  EXPECT_EQ(broker->log.read()->known_readers.size(), 0);
  EXPECT_EQ(broker->log.read()->member_redirects.size(), 0);
}

TEST(AddedQueues, AreReadFromTheirOldestMessageByAGroupThatWasThereBefore) {
  TestBroker broker{{.storage_settings = "retention_size = '256KiB'"}};
  broker.connect({"c", {}, {{"pulls", false, {{"orders"}}}}});
  must(broker.pop({.group = "pops", .queue = {"orders", any_queue}}));
  must(broker->catalog.put_topic("orders", {4, 4}));
  const QueueName added{"orders", 3};
  for (int i = 0; i < 40; ++i) {
    must(broker.send(added, std::string(20'000, 'x')));
    broker.settle();
  }
  broker.setup.topics.clear();
  broker.restart();
  const QueueOffset oldest = broker->offsets.bounds(added).start;
  ASSERT_GT(oldest, 0);

  EXPECT_EQ(broker->offsets.starting_point("pulls", added), oldest);
  EXPECT_EQ(must(broker.pop({.group = "pops", .queue = added})).at(0).offset, oldest);
  broker.connect({"d", {}, {{"later", false, {{"orders"}}}}});
  EXPECT_EQ(broker->offsets.starting_point("later", added), std::nullopt);
}

}  // namespace
}  // namespace keel::test
