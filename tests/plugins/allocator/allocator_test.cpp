#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <iomanip>
#include <keel/conformance/allocator.hpp>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "support/files.hpp"
#include "support/plugin_rig.hpp"
#include "support/results.hpp"

namespace keel::conformance {
namespace {

using test::fails;
using test::must;

const std::vector<std::string> shipped{"average",      "circle",     "consistent_hash",
                                       "machine_room", "rendezvous", "sticky"};

Result<AllocatorDriver> create(const std::string& name, std::string_view toml = {}) {
  static test::PluginRig rig;
  const keel_plugin& plugin = test::PluginRig::load("allocator." + name);
  return AllocatorDriver::create(plugin, rig.host(plugin, toml));
}

/// With default settings, and rooms for any name that ends in a digit.
Result<AllocatorDriver> create_for_numbered_names(const std::string& name) {
  if (name != "machine_room") return create(name);
  return create(name, R"(brokers = { even = "*[02468]", odd = "*[13579]" }
                         clients = { even = "*[02468]", odd = "*[13579]" })");
}

std::vector<CreateAllocator> all_shipped() {
  std::vector<CreateAllocator> creators;
  for (const std::string& name : shipped) {
    creators.emplace_back([name] { return create_for_numbered_names(name); });
  }
  return creators;
}

INSTANTIATE_TEST_SUITE_P(Shipped, AllocatorConformance, testing::ValuesIn(all_shipped()),
                         [](const auto& tested) { return shipped[tested.index]; });

// Known answers, with one digit for each queue's owner. Those "as in Java" were printed by the
// strategies of rocketmq-client 5.5.0.

const std::vector<std::string> brokers{"east-a", "north-a", "west-a", "west-b"};
/// Nobody is in the north.
const Group five{
    brokers, 11, {"10.1.0.1@7", "10.1.0.2@7", "10.2.0.1@7", "10.2.0.2@7", "10.2.0.3@é"}};
/// The last member is in the south, which has no broker.
const Group three{brokers, 11, {"10.1.0.1@7", "10.1.0.2@7", "10.3.0.1@7"}};
const std::string rooms = R"(
    brokers = { east = "east-*", north = "north-?", west = "west-a  west-b west-*" }
    clients = { east = "10.1.*", west = "10.2.*", south = "10.3.*" }
)";

std::string answer(const Group& group, const std::string& name, std::string_view toml = {}) {
  std::string digits;
  for (const std::uint32_t owner : must(must(create(name, toml)).allocate(group))) {
    digits += std::to_string(owner);
  }
  return digits;
}

TEST(Average, AnswersAsInJava) {
  EXPECT_EQ(answer(five, "average"), "00000000011111111122222222233333333344444444");
  EXPECT_EQ(answer(three, "average"), "00000000000000011111111111111122222222222222");
}

TEST(Circle, AnswersAsInJava) {
  EXPECT_EQ(answer(five, "circle"), "01234012340123401234012340123401234012340123");
  EXPECT_EQ(answer(three, "circle"), "01201201201201201201201201201201201201201201");
}

TEST(ConsistentHash, AnswersAsInJava) {
  EXPECT_EQ(answer(five, "consistent_hash"), "30211413311001332303034413311210321311203110");
  EXPECT_EQ(answer(three, "consistent_hash"), "00011012211002100000000022221010201222000110");
  EXPECT_EQ(answer(five, "consistent_hash", "virtual_nodes = 3"),
            "30211012410011434303333400001210221311403010");
}

TEST(ConsistentHash, TheLaterOfTwoMembersOnOnePointKeepsItAsInJava) {
  const Group colliding{brokers, 11, {"client-90836", "client-9639"}};
  EXPECT_EQ(answer(colliding, "consistent_hash", "virtual_nodes = 1"), std::string(44, '1'));
}

TEST(MachineRoom, AnswersAsInJava) {
  EXPECT_EQ(answer(five, "machine_room", rooms), "00000011111000112233442222222233333334444444");
  EXPECT_EQ(answer(three, "machine_room", rooms), "00000011111000011112220000000011111112222222");
  const std::string circle = rooms + "inner = 'circle'";
  EXPECT_EQ(answer(five, "machine_room", circle), "01010101010012340123402342342342342342342342");
  EXPECT_EQ(answer(three, "machine_room", circle), "01010101010012012012010120120120120120120120");
}

TEST(MachineRoom, ANameMustFitExactlyOneRoom) {
  const AllocatorDriver allocator = must(create("machine_room", R"(
      brokers = { east = "east-*" }
      clients = { east = "10.1.*", west = "*@west" })"));
  EXPECT_TRUE(fails(allocator.allocate({{"mars-a"}, 1, {"10.1.0.1@7"}}), Cause::internal,
                    R"("mars-a" fits no room. Add a pattern for it to "brokers")"));
  EXPECT_TRUE(fails(allocator.allocate({{"east-a"}, 1, {"10.9.0.1@7"}}), Cause::internal,
                    R"("10.9.0.1@7" fits no room. Add a pattern for it to "clients")"));
  EXPECT_TRUE(fails(allocator.allocate({{"east-a"}, 1, {"10.1.0.1@west"}}), Cause::internal,
                    R"("10.1.0.1@west" fits two rooms, "east" and "west")"));
}

TEST(MachineRoom, DoesNotStartWithoutPatterns) {
  EXPECT_TRUE(fails(create("machine_room"), Cause::invalid_argument, R"("brokers" has no)"));
  EXPECT_TRUE(fails(create("machine_room", "brokers = { a = '*' }\nclients = { a = ' ' }"),
                    Cause::invalid_argument, R"("clients" has no pattern)"));
}

TEST(Allocators, AnswerToJavasNames) {
  const auto aliases = [](const char* table) { return test::PluginRig::load(table).aliases; };
  EXPECT_STREQ(aliases("allocator.average"), "AVG");
  EXPECT_STREQ(aliases("allocator.circle"), "AVG_BY_CIRCLE");
  EXPECT_STREQ(aliases("allocator.consistent_hash"), "CONSISTENT_HASH");
  EXPECT_STREQ(aliases("allocator.machine_room"),
               "MACHINE_ROOM_NEARBY-AVG|MACHINE_ROOM_NEARBY-AVG_BY_CIRCLE");
}

// These come from a separate program that sorts all pairs, as docs/allocators.md defines it.
TEST(Rendezvous, AnswersNeverChange) {
  EXPECT_EQ(answer(five, "rendezvous"), "24410430131003032322242440134111034112002423");
  EXPECT_EQ(answer(three, "rendezvous"), "22010020102001001122221200122111011110002212");
}

// Balance and movement.

std::vector<std::string> random_members(std::mt19937& random, std::size_t count) {
  std::set<std::string> sorted;
  while (sorted.size() < count) sorted.insert("client-" + std::to_string(random() % 1'000'000));
  return {sorted.begin(), sorted.end()};
}

/// The largest share less the smallest.
std::size_t gap(const Owners& owners, std::size_t member_count) {
  std::vector<std::size_t> shares(member_count);
  for (const std::uint32_t owner : owners) ++shares.at(owner);
  return std::ranges::max(shares) - std::ranges::min(shares);
}

TEST(Rendezvous, SharesDifferByAtMostOneQueue) {
  const AllocatorDriver allocator = must(create("rendezvous"));
  std::mt19937 random{10911};
  for (std::int32_t queues = 1; queues <= 70; ++queues) {
    for (std::size_t members = 1; members <= 40; ++members) {
      const Group group{{"broker-0"}, queues, random_members(random, members)};
      ASSERT_LE(gap(must(allocator.allocate(group)), members), 1U)
          << queues << " queues, " << members << " members";
    }
  }
}

/// Gives `after` the owners that the queues had in `before`, as a broker does.
void carry_over(const Group& before, const Owners& owners, Group& after) {
  after.previous_owners.clear();
  for (const std::uint32_t owner : owners) {
    const auto found = std::ranges::find(after.members, before.members.at(owner));
    after.previous_owners.push_back(
        found == after.members.end() ? nobody
                                     : static_cast<std::uint32_t>(found - after.members.begin()));
  }
  after.previous_owners.resize(after.brokers.size() * after.queues_per_broker, nobody);
}

std::size_t count_moves(const Owners& previous, const Owners& owners) {
  std::size_t moves = 0;
  for (std::size_t queue = 0; queue < owners.size(); ++queue) {
    if (owners[queue] != previous.at(queue)) ++moves;
  }
  return moves;
}

/// Tries every way to give the queues out.
std::size_t fewest_moves_by_search(const Owners& previous, std::uint32_t member_count) {
  std::size_t fewest = previous.size();
  Owners owners(previous.size(), 0);
  for (auto digit = owners.begin(); digit != owners.end();) {
    if (gap(owners, member_count) <= 1) fewest = std::min(fewest, count_moves(previous, owners));
    for (digit = owners.begin(); digit != owners.end() && ++*digit == member_count; ++digit)
      *digit = 0;
  }
  return fewest;
}

TEST(Sticky, NoEvenAllocationMovesFewerQueues) {
  const AllocatorDriver allocator = must(create("sticky"));
  std::mt19937 random{10911};
  for (int trial = 0; trial < 400; ++trial) {
    const auto members = static_cast<std::uint32_t>(1 + (random() % 4));
    Group group{{"broker-0"},
                static_cast<std::int32_t>(1 + (random() % 6)),
                random_members(random, members),
                "topic-" + std::to_string(trial)};
    while (std::ssize(group.previous_owners) < group.queues_per_broker) {
      group.previous_owners.push_back(
          random() % 5 == 0 ? nobody : static_cast<std::uint32_t>(random() % members));
    }
    const Owners owners = must(allocator.allocate(group));
    ASSERT_LE(gap(owners, members), 1U) << "trial " << trial;
    ASSERT_EQ(count_moves(group.previous_owners, owners),
              fewest_moves_by_search(group.previous_owners, members))
        << "trial " << trial;
  }
}

/// The members that hold most get the larger shares, and each keeps what fits its share.
std::size_t fewest_moves_by_counting(const Owners& previous, std::size_t member_count) {
  std::vector<std::size_t> held(member_count);
  for (const std::uint32_t owner : previous) {
    if (owner != nobody) ++held[owner];
  }
  std::ranges::sort(held, std::greater{});
  std::size_t moves = previous.size();
  for (std::size_t rank = 0; rank < member_count; ++rank) {
    moves -= std::min(held[rank], (previous.size() + member_count - 1 - rank) / member_count);
  }
  return moves;
}

TEST(Sticky, StaysEvenAndMovesTheLeastWhileMembersAndQueuesComeAndGo) {
  const AllocatorDriver allocator = must(create("sticky"));
  std::mt19937 random{10911};
  const std::vector<std::string> candidates = random_members(random, 40);
  Group group{{"broker-0"}, 64, {candidates.front()}};
  Owners owners = must(allocator.allocate(group));
  for (int step = 0; step < 2000; ++step) {
    Group next{group.brokers, group.queues_per_broker, {}};
    if (random() % 10 == 0)
      next.queues_per_broker = static_cast<std::int32_t>(1 + (random() % 200));
    std::ranges::copy_if(candidates, std::back_inserter(next.members), [&](const std::string& one) {
      return std::ranges::binary_search(group.members, one) != (random() % 15 == 0);
    });
    if (next.members.empty()) continue;
    carry_over(group, owners, next);
    group = next;
    owners = must(allocator.allocate(group));

    ASSERT_LE(gap(owners, group.members.size()), 1U) << "step " << step;
    ASSERT_EQ(count_moves(group.previous_owners, owners),
              fewest_moves_by_counting(group.previous_owners, group.members.size()))
        << "step " << step;
  }
}

TEST(Sticky, ANewMemberGetsQueuesOfEveryBroker) {
  const Group group{{"a", "b"}, 2, {"new", "old"}, "orders", {1, 1, 1, 1}};
  EXPECT_EQ(answer(group, "sticky"), "1010");
}

TEST(Sticky, TopicsOfOneQueueGoToDifferentMembers) {
  std::set<std::string> owners;
  for (const char* topic : {"topic-a", "topic-b", "topic-c"}) {
    owners.insert(answer({{"a"}, 1, {"x", "y", "z"}, topic}, "sticky"));
  }
  EXPECT_EQ(owners.size(), 3U);
}

struct Change {
  std::int32_t queues;
  std::size_t members_before;
  std::size_t members_after;
};

constexpr auto changes = std::to_array<Change>(
    {{16, 4, 5}, {16, 4, 3}, {64, 8, 9}, {64, 8, 7}, {256, 32, 33}, {256, 32, 31}});

struct Effect {
  double mean_moved = 0;
  std::size_t widest_gap = 0;
};

Effect measure(const std::string& name, const Change& change) {
  constexpr int trials = 200;
  const AllocatorDriver allocator = must(create_for_numbered_names(name));
  std::mt19937 random{10911};
  std::size_t moved = 0;
  std::size_t widest_gap = 0;
  for (int trial = 0; trial < trials; ++trial) {
    Group larger{{"broker-0", "broker-1", "broker-2", "broker-3"},
                 change.queues / 4,
                 random_members(random, std::max(change.members_before, change.members_after))};
    Group smaller = larger;
    smaller.members.erase(smaller.members.begin() + random() % smaller.members.size());

    const bool joins = change.members_after > change.members_before;
    const Group& before = joins ? smaller : larger;
    carry_over(before, must(allocator.allocate(before)), joins ? larger : smaller);

    const Owners with = must(allocator.allocate(larger));
    const Owners without = must(allocator.allocate(smaller));
    for (std::size_t queue = 0; queue < with.size(); ++queue) {
      if (larger.members[with[queue]] != smaller.members[without[queue]]) ++moved;
    }
    widest_gap = std::max(
        {widest_gap, gap(with, larger.members.size()), gap(without, smaller.members.size())});
  }
  return {static_cast<double>(moved) / trials, widest_gap};
}

TEST(Rendezvous, MovesFarFewerQueuesThanAverage) {
  for (const Change& change : {Change{256, 32, 33}, Change{256, 32, 31}, Change{1024, 16, 17}}) {
    EXPECT_LT(measure("rendezvous", change).mean_moved, measure("average", change).mean_moved / 2)
        << change.queues << " queues";
  }
}

std::string movement_table() {
  std::ostringstream table;
  table << std::fixed << std::setprecision(1) << "| Queues: members |";
  for (const Change& change : changes) {
    table << ' ' << change.queues << ": " << change.members_before << " → " << change.members_after
          << " |";
  }
  table << " Widest gap |\n|---|";
  for (std::size_t column = 0; column <= changes.size(); ++column) table << "--:|";
  for (const std::string& name : shipped) {
    table << "\n| `" << name << "` |";
    std::size_t widest_gap = 0;
    for (const Change& change : changes) {
      const Effect effect = measure(name, change);
      table << ' ' << effect.mean_moved << " |";
      widest_gap = std::max(widest_gap, effect.widest_gap);
    }
    table << ' ' << widest_gap << " |";
  }
  table << "\n| The least for even shares |";
  for (const Change& change : changes) {
    table << ' ' << change.queues / std::max(change.members_before, change.members_after) << " |";
  }
  table << " 1 |\n";
  return table.str();
}

TEST(Docs, TheTableOfMovedQueuesMatchesTheAllocators) {
  const std::string marker =
      "<!-- The rest is generated: KEEL_UPDATE_DOCS=1 ./dev test -R Docs -->\n";
  const std::filesystem::path file = KEEL_SOURCE_DIRECTORY "/docs/allocators.md";
  const std::string written = test::read_file(file);
  const std::size_t marker_at = written.find(marker);
  ASSERT_NE(marker_at, std::string::npos);

  const std::string expected = written.substr(0, marker_at) + marker + '\n' + movement_table();
  if (std::getenv("KEEL_UPDATE_DOCS") != nullptr) test::write_file(file, expected);

  EXPECT_EQ(test::read_file(file), expected) << marker;
}

}  // namespace
}  // namespace keel::conformance
