#include "common/history.hpp"

#include <gtest/gtest.h>

#include "support/results.hpp"

namespace keel::replication {
namespace {

using test::fails;
using test::must;

constexpr Term first{1, 0, 101};
constexpr Term by_one{2, 500, 102};
constexpr Term by_another{3, 400, 103};

ReplicaStatus log_of(std::vector<Term> terms, Position end, Position start = 0) {
  const Epoch epoch = terms.back().epoch;
  return {.log = {start, end, epoch}, .history = {7, std::move(terms)}};
}

TEST(Forks, APrefixContinuesAtItsEnd) {
  EXPECT_EQ(must(find_fork(log_of({first}, 300), 300, log_of({first, by_one}, 900))), 300);
}

TEST(Forks, LogsOfOneLengthPartWhereTheirHistoriesDo) {
  EXPECT_EQ(must(find_fork(log_of({first, by_one}, 900), 400, log_of({first, by_another}, 900))),
            400);
}

TEST(Forks, AnEmptyOrOutrunReplicaStartsAfresh) {
  const ReplicaStatus master = log_of({first, by_one}, 900, 450);
  EXPECT_EQ(must(find_fork({}, 0, master)), std::nullopt);
  EXPECT_EQ(must(find_fork(log_of({first}, 300), 300, master)), std::nullopt);
  EXPECT_EQ(must(find_fork(log_of({first}, 300), 300, log_of({by_one}, 900, 600))), std::nullopt);
  EXPECT_EQ(must(find_fork({}, 0, log_of({first}, 900))), 0);
}

TEST(Forks, AHalfMadeCopyContinuesOnlyIfItKnowsItsSource) {
  const ReplicaStatus master = log_of({first, by_one}, 900, 100);
  ReplicaStatus half{.is_whole = false, .log = {100, 300, 1}};
  EXPECT_EQ(must(find_fork(half, 0, master)), std::nullopt);
  half.history = master.history;
  EXPECT_EQ(must(find_fork(half, 0, master)), 300);
}

TEST(Forks, AWipedOrForeignMasterIsRefusedHoweverLongItsLog) {
  ReplicaStatus master = log_of({{1, 0, 999}, {5, 50, 998}}, 5'000);
  master.history.lineage = 8;
  EXPECT_TRUE(
      fails(find_fork(log_of({first}, 300), 0, master), Cause::forbidden, "another origin"));
}

TEST(Forks, AnOlderOrReusedEpochIsRefused) {
  const ReplicaStatus own = log_of({first, by_one}, 900);
  EXPECT_TRUE(fails(find_fork(own, 0, log_of({first}, 2'000)), Cause::forbidden, "older"));
  EXPECT_TRUE(
      fails(find_fork(own, 0, log_of({first, {2, 500, 999}}, 2'000)), Cause::forbidden, "older"));
}

TEST(Forks, CommitsAreGivenUpOnlyToALeaderThatAdmitsTheirLoss) {
  const ReplicaStatus own = log_of({first}, 900);
  ReplicaStatus master = log_of({first, by_one}, 600);
  EXPECT_TRUE(fails(find_fork(own, 800, master), Cause::forbidden, "acknowledged"));
  master.history.terms.back().follows_loss = true;
  EXPECT_EQ(must(find_fork(own, 800, master)), 500);
}

TEST(Forks, WithNoTermInCommonCommitsThatHaveNotExpiredAreKept) {
  EXPECT_TRUE(fails(find_fork(log_of({first}, 900), 800, log_of({by_another}, 600)),
                    Cause::forbidden, "acknowledged"));
}

TEST(Forks, AreAtAPromotionOnlyIfTheMasterHasHadOneSinceAndNoFewerThanThisLog) {
  constexpr Term promoted{1'000'001, 400, 104};
  constexpr Term rival{1'000'001, 350, 105};
  constexpr Term restarted{1'000'002, 600, 106};
  const ReplicaStatus master = log_of({first, promoted, restarted}, 700);
  EXPECT_EQ(find_fork_at_promotion(log_of({first}, 900), master), 400);
  EXPECT_EQ(find_fork_at_promotion(log_of({first}, 900, 450), master), 450);
  EXPECT_EQ(find_fork_at_promotion(log_of({first, rival}, 900), master), 350);
  EXPECT_EQ(find_fork_at_promotion(log_of({first}, 400), master), std::nullopt);
  EXPECT_EQ(find_fork_at_promotion(log_of({first, promoted}, 900), master), std::nullopt);
  EXPECT_EQ(find_fork_at_promotion(log_of({first, rival, {2'000'001, 800, 107}}, 900), master),
            std::nullopt);
}

TEST(Histories, ForgetTermsThatHaveExpired) {
  History history{7, {first, by_one}};
  history.open(3, {.start = 499, .end = 700}, false);
  EXPECT_EQ(history.terms.front(), first);
  history.open(4, {.start = 500, .end = 800}, false);
  EXPECT_EQ(history.terms.front(), by_one);
}

TEST(Histories, CoverWhatAStandaloneBrokerWrote) {
  ReplicaStatus master{.log = {0, 900, 4}};
  master.history.open(5, master.log, false);
  master.log = {0, 950, 5};
  const ReplicaStatus half{.log = {0, 300, 2}, .history = master.history};
  EXPECT_EQ(must(find_fork(half, 0, master)), 300);
}

TEST(Memos, SurviveTheirEncodingAndRefuseAnyPartOfIt) {
  const Memo memo{{7, {first, {2, 9, 3, true}}}, {{1, 11}, {2, 22}}, 640};
  const std::string bytes = memo.encode();
  const Memo read = must(Memo::decode(bytes));
  EXPECT_EQ(read.history.lineage, 7);
  EXPECT_EQ(read.history.terms, memo.history.terms);
  EXPECT_EQ(read.in_sync, memo.in_sync);
  EXPECT_EQ(read.committed, 640);
  for (std::size_t size = 1; size < bytes.size(); ++size) {
    EXPECT_TRUE(fails(Memo::decode(bytes.substr(0, size)), Cause::unsupported));
  }
}

TEST(Forks, ALeaderThatTheLongerLogLeavesOutOfSyncWasElectedFromAnOldState) {
  ReplicaStatus leader = log_of({first, by_one}, 600);
  leader.member = {1, 1};
  leader.committed = 450;
  const Members others{{2, 2}, {3, 3}};
  EXPECT_TRUE(was_elected_from_old_state(leader, 500, others));
  EXPECT_FALSE(was_elected_from_old_state(leader, 500, {{1, 1}, {2, 2}}));
  EXPECT_FALSE(was_elected_from_old_state(leader, 480, others)) << "it has records of its own";
  leader.committed = 550;
  EXPECT_FALSE(was_elected_from_old_state(leader, 500, others));
}

}  // namespace
}  // namespace keel::replication
