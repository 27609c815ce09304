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
    ballots[who.id] = {who, roster.revision, true, epoch, end, std::move(in_sync)};
  }

  std::optional<Claim> claim_of(Member who) const { return stand(who, roster, ballots, 2); }

  std::vector<std::uint32_t> candidates() const {
    std::vector<std::uint32_t> ids;
    for (const auto& [id, ballot] : ballots) {
      if (claim_of(ballot.member)) ids.push_back(id);
    }
    return ids;
  }

  Roster roster{5, {member(1), member(2)}, 40};
  Ballots ballots;
};

TEST_F(Elections, OnlyAMemberStandsHoweverLongAnothersLog) {
  cast(member(3), 5, 900);
  EXPECT_THAT(candidates(), IsEmpty());
  cast(member(2), 5, 800);
  EXPECT_THAT(candidates(), ElementsAre(2));
  const Claim claim = claim_of(member(2)).value_or(Claim{});
  EXPECT_EQ(claim.epoch, 6);
  EXPECT_EQ(claim.in_sync, roster.in_sync);
  EXPECT_FALSE(claim.follows_loss);
}

TEST_F(Elections, TheDeadLeaderLeavesTheSetWithTheClaim) {
  roster.in_sync.insert(member(3));
  cast(member(2), 5, 800);
  cast(member(3), 5, 800);
  EXPECT_EQ(claim_of(member(3)).value_or(Claim{}).in_sync, (Members{member(2), member(3)}));
}

TEST_F(Elections, ASuspectWaitsForAMemberThatIsDown) {
  cast(changed(1), 5, 900);
  cast(member(3), 5, 800);
  EXPECT_THAT(candidates(), IsEmpty());
}

TEST_F(Elections, AmongSuspectsTheHighestEpochAndThenPositionWins) {
  cast(changed(1), 4, 900);
  cast(changed(2), 5, 700);
  cast(member(3), 5, 600);
  EXPECT_THAT(candidates(), ElementsAre(2));
  EXPECT_TRUE(claim_of(changed(2)).value_or(Claim{}).follows_loss);
}

TEST_F(Elections, ABallotFromBeforeTheLastChangeDoesNotCount) {
  cast(changed(1), 5, 900);
  ++roster.revision;
  cast(changed(2), 5, 700);
  EXPECT_THAT(candidates(), IsEmpty());
}

TEST_F(Elections, AnEmptyLogWaitsForEveryReplicaThatMayHoldSomething) {
  roster.known = {1, 2, 3};
  cast(changed(1), 0, 0);
  cast(changed(2), 0, 0);
  EXPECT_THAT(candidates(), IsEmpty());
  ballots[3] = {member(3)};
  EXPECT_THAT(candidates(), IsEmpty());
  cast(member(3), 4, 100);
  EXPECT_THAT(candidates(), ElementsAre(3));
}

TEST_F(Elections, TheFirstWaitsForEnoughReplicas) {
  roster = {};
  cast(member(2), 0, 0);
  EXPECT_THAT(candidates(), IsEmpty());
  cast(member(3), 0, 0);
  EXPECT_THAT(candidates(), ElementsAre(2));
}

TEST_F(Elections, WhenEtcdHasLostItsDataAStaleLogWaitsForItsLastLeader) {
  roster = {};
  cast(changed(2), 0, 0);
  cast(member(3), 5, 600, {member(1), member(2), member(3)});
  EXPECT_THAT(candidates(), IsEmpty());
  cast(member(1), 5, 900, {member(1), member(2)});
  EXPECT_THAT(candidates(), ElementsAre(1));
  EXPECT_EQ(claim_of(member(1)).value_or(Claim{}).epoch, 6);
}

}  // namespace
}  // namespace keel::replication
