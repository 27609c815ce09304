#include "failover/election.hpp"

#include <gmock/gmock.h>

#include <vector>

namespace keel::replication {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Elections : testing::Test {
  static Member member(std::uint32_t id) { return {id, id}; }
  static Member changed(std::uint32_t id) { return {id, id + 100}; }

  void cast(Member who, Epoch epoch, Position end, Members in_sync = {}) {
    candidates[who.id] = {who, election.revision, true, epoch, end, std::move(in_sync)};
  }

  std::optional<Claim> claim_of(Member who) const {
    return try_claim(who, election, candidates, 2);
  }

  std::vector<std::uint32_t> claimants() const {
    std::vector<std::uint32_t> ids;
    for (const auto& [id, candidate] : candidates) {
      if (claim_of(candidate.member)) ids.push_back(id);
    }
    return ids;
  }

  ElectionState election{5, {member(1), member(2)}, 40};
  Candidates candidates;
};

TEST_F(Elections, ABarredMemberStandsOnlyIfNoOtherMemberCan) {
  cast(member(1), 5, 800);
  cast(member(2), 5, 800);
  cast(member(3), 5, 800);
  candidates[1].is_barred = true;
  EXPECT_THAT(claimants(), ElementsAre(2));

  candidates[2] = {.member = member(2)};  // It has not seen the election yet.
  EXPECT_THAT(claimants(), IsEmpty());
  candidates[2].idle_since = election.revision;  // It has, and cannot lead.
  EXPECT_THAT(claimants(), ElementsAre(1));

  cast(member(2), 5, 800);
  candidates[2].is_barred = true;
  EXPECT_THAT(claimants(), ElementsAre(1, 2));
}

TEST_F(Elections, OnlyAMemberStandsHoweverLongAnothersLog) {
  cast(member(3), 5, 900);
  EXPECT_THAT(claimants(), IsEmpty());
  cast(member(2), 5, 800);
  EXPECT_THAT(claimants(), ElementsAre(2));
  const Claim claim = claim_of(member(2)).value_or(Claim{});
  EXPECT_EQ(claim.epoch, 6);
  EXPECT_EQ(claim.in_sync, election.in_sync);
  EXPECT_FALSE(claim.follows_loss);
}

TEST_F(Elections, TheDeadLeaderLeavesTheSetWithTheClaim) {
  election.in_sync.insert(member(3));
  cast(member(2), 5, 800);
  cast(member(3), 5, 800);
  EXPECT_EQ(claim_of(member(3)).value_or(Claim{}).in_sync, (Members{member(2), member(3)}));
}

TEST_F(Elections, ASuspectWaitsForAMemberThatIsDown) {
  cast(changed(1), 5, 900);
  cast(member(3), 5, 800);
  EXPECT_THAT(claimants(), IsEmpty());
}

TEST_F(Elections, AmongSuspectsTheHighestEpochAndThenPositionWins) {
  cast(changed(1), 4, 900);
  cast(changed(2), 5, 700);
  cast(member(3), 5, 600);
  EXPECT_THAT(claimants(), ElementsAre(2));
  EXPECT_TRUE(claim_of(changed(2)).value_or(Claim{}).follows_loss);
}

TEST_F(Elections, ACandidateFromBeforeTheLastChangeDoesNotCount) {
  cast(changed(1), 5, 900);
  ++election.revision;
  cast(changed(2), 5, 700);
  EXPECT_THAT(claimants(), IsEmpty());
}

TEST_F(Elections, AnEmptyLogWaitsForEveryReplicaThatMayHoldSomething) {
  election.known = {1, 2, 3};
  cast(changed(1), 0, 0);
  cast(changed(2), 0, 0);
  EXPECT_THAT(claimants(), IsEmpty());
  candidates[3] = {member(3)};
  EXPECT_THAT(claimants(), IsEmpty());
  cast(member(3), 4, 100);
  EXPECT_THAT(claimants(), ElementsAre(3));
}

TEST_F(Elections, TheFirstWaitsForEnoughReplicas) {
  election = {};
  cast(member(2), 0, 0);
  EXPECT_THAT(claimants(), IsEmpty());
  cast(member(3), 0, 0);
  EXPECT_THAT(claimants(), ElementsAre(2));
}

TEST_F(Elections, WhenEtcdHasLostItsDataAStaleLogWaitsForItsLastLeader) {
  election = {};
  cast(changed(2), 0, 0);
  cast(member(3), 5, 600, {member(1), member(2), member(3)});
  EXPECT_THAT(claimants(), IsEmpty());
  cast(member(1), 5, 900, {member(1), member(2)});
  EXPECT_THAT(claimants(), ElementsAre(1));
  EXPECT_EQ(claim_of(member(1)).value_or(Claim{}).epoch, 6);
}

TEST_F(Elections, TheSuccessorIsInSyncAndStayingAndLagsLeast) {
  const std::vector<FollowerState> followers{
      {1, true, true, 9}, {2, true, true, 5}, {3, true, false, 0}};
  for (const FollowerState& follower : followers) cast(member(follower.id), 5, 0);
  EXPECT_EQ(*choose_successor(std::nullopt, followers, candidates), 2);
  EXPECT_EQ(*choose_successor(1, followers, candidates), 1);
  EXPECT_FALSE(choose_successor(3, followers, candidates));
  candidates[2].is_leaving = true;
  EXPECT_EQ(*choose_successor(std::nullopt, followers, candidates), 1);
}

}  // namespace
}  // namespace keel::replication
