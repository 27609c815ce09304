#include "common/quorum.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>
#include <vector>

namespace keel::replication {
namespace {

using namespace std::chrono_literals;

struct Quorums : testing::Test {
  static constexpr Member self{1, 11};
  static constexpr Member second{2, 22};
  static constexpr Member third{3, 33};
  static constexpr Position opened = 100;

  Quorum lead(const Members& recorded, QuorumRules rules = {}) const {
    return {rules, self, recorded, opened, now};
  }

  void pass(Quorum& quorum, Duration time, Position end) {
    for (const TimePoint until = now + time; now <= until; now += 100ms) quorum.tick(now, end);
  }

  TimePoint now;
};

TEST_F(Quorums, ACommitWaitsForEveryMemberAndTheLeadersOwnDisk) {
  Quorum quorum = lead({self, second, third});
  quorum.confirmed(second, 300);
  EXPECT_EQ(quorum.commit(300), 0);
  quorum.confirmed(third, 200);
  EXPECT_EQ(quorum.commit(150), 150);
  EXPECT_EQ(quorum.commit(300), 200);
}

TEST_F(Quorums, NothingIsCommittedBeforeTheTermsOpening) {
  Quorum quorum = lead({self, second});
  quorum.confirmed(second, opened - 1);
  EXPECT_EQ(quorum.commit(300), 0);
}

TEST_F(Quorums, ALaggardIsWaitedForUntilItsRemovalIsRecorded) {
  Quorum quorum = lead({self, second, third});
  quorum.confirmed(second, 300);
  quorum.confirmed(third, 200);
  pass(quorum, 1800ms, 300);
  EXPECT_FALSE(quorum.wants_change());
  pass(quorum, 200ms, 300);
  EXPECT_EQ(quorum.propose(), (Members{self, second}));
  EXPECT_EQ(quorum.commit(300), 200);
  EXPECT_EQ(quorum.health(), Health::healthy);

  pass(quorum, 500ms, 300);
  EXPECT_EQ(quorum.health(), Health::stalled);
  quorum.recorded({self, second});
  EXPECT_EQ(quorum.commit(300), 300);
  EXPECT_EQ(quorum.health(), Health::healthy);
}

TEST_F(Quorums, TheSetKeepsItsLastMembersAndRefusesSends) {
  Quorum quorum = lead({self, second});
  quorum.confirmed(second, 200);
  quorum.disconnected(second);
  EXPECT_EQ(quorum.health(), Health::too_few_replicas);
  pass(quorum, 10s, 300);
  EXPECT_FALSE(quorum.wants_change());
  EXPECT_EQ(quorum.commit(300), 200);
}

TEST_F(Quorums, ANewcomerHoldsCommitsBackUntilItHasDrawnLevel) {
  Quorum quorum = lead({self, second});
  quorum.confirmed(second, 300);
  EXPECT_EQ(quorum.commit(300), 300);
  quorum.confirmed(third, 200);
  EXPECT_FALSE(quorum.wants_change());
  quorum.confirmed(second, 400);
  EXPECT_EQ(quorum.commit(400), 300);
  quorum.confirmed(third, 300);
  EXPECT_EQ(quorum.propose(), (Members{self, second, third}));
}

TEST_F(Quorums, AReplicaThatIsFarBehindHoldsNothingUp) {
  Quorum quorum = lead({self, second});
  quorum.confirmed(second, 900);
  pass(quorum, 1s, 900);
  quorum.confirmed(third, 500);
  EXPECT_EQ(quorum.commit(900), 900);
}

TEST_F(Quorums, AWipedReplicaTakesThePlaceOfItsFormerSelf) {
  Quorum quorum = lead({self, second});
  constexpr Member wiped{second.id, 99};
  quorum.confirmed(wiped, 300);
  EXPECT_EQ(quorum.commit(300), 0);
  EXPECT_EQ(quorum.propose(), (Members{self, wiped}));
}

TEST_F(Quorums, AnAsyncLeaderWaitsForNobody) {
  Quorum quorum = lead({self}, {.is_synchronous = false});
  quorum.confirmed(second, 200);
  EXPECT_EQ(quorum.commit(300), 300);
  EXPECT_EQ(quorum.health(), Health::healthy);
  EXPECT_FALSE(quorum.wants_change());
}

/// A proposal whose answer was lost may be what the next election goes by.
TEST_F(Quorums, EverySetThatMayBeOnRecordHoldsAllThatIsCommitted) {
  constexpr std::array others{second, third, Member{4, 44}};
  for (unsigned seed = 0; seed < 50; ++seed) {
    std::mt19937 random{seed};
    const QuorumRules rules{.min_replicas = 1 + (seed % 3)};
    std::vector<Members> possible{{self}};
    Quorum quorum = lead(possible.front(), rules);
    std::map<Member, Position> held;
    Position end = opened;
    Position committed = 0;

    for (int step = 0; step < 400; ++step) {
      const Member other = others.at(random() % others.size());
      const auto choice = random() % 10;
      if (choice < 2) {
        end += random() % 50;
      } else if (choice < 6) {
        held[other] = random() % 2 == 0 ? end : (held[other] + end) / 2;
        quorum.confirmed(other, held[other]);
      } else if (choice == 6) {
        quorum.disconnected(other);
      } else if (choice == 7) {
        pass(quorum, Duration{random() % 1'500}, end);
      } else if (quorum.wants_change()) {
        possible.push_back(quorum.propose());
        if (choice == 9) {
          possible = {possible.back()};
          quorum.recorded(possible.front());
        }
      }
      held[self] = end;
      committed = quorum.commit(end);
      for (const Members& members : possible) {
        ASSERT_TRUE(committed == 0 || members.size() >= rules.min_replicas) << "seed " << seed;
        for (const Member& member : members) ASSERT_GE(held[member], committed) << "seed " << seed;
      }
    }
    EXPECT_GT(committed, opened) << "seed " << seed;
  }
}

}  // namespace
}  // namespace keel::replication
