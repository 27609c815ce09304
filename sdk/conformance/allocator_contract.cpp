// What every allocator promises, checked on groups of many shapes.

#include <algorithm>
#include <keel/conformance/allocator.hpp>
#include <random>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace keel::conformance {
namespace {

/// Every small shape, more members than queues among them, and then larger ones at random.
std::vector<Group> sample_groups() {
  std::mt19937 random{10911};
  const auto names = [&](const std::string& prefix, std::size_t count) {
    std::set<std::string> sorted;
    while (sorted.size() < count) sorted.insert(prefix + std::to_string(random() % 100'000));
    return std::vector<std::string>{sorted.begin(), sorted.end()};
  };
  std::vector<Group> groups;
  for (std::int32_t queues = 1; queues <= 8; ++queues) {
    for (std::size_t members = 1; members <= 10; ++members) {
      groups.push_back({names("broker-", 1), queues, names("client-", members)});
    }
  }
  for (int sample = 0; sample < 200; ++sample) {
    groups.push_back({names("broker-", 1 + random() % 6),
                      static_cast<std::int32_t>(1 + random() % 40),
                      names("client-", 1 + random() % 50), "topic-" + std::to_string(sample % 3)});
  }
  groups.push_back({names("broker-", 4), 1024, names("client-", 500)});
  return groups;
}

std::string describe(const Group& group) {
  return std::to_string(group.brokers.size()) + " x " + std::to_string(group.queues_per_broker) +
         " queues and " + std::to_string(group.members.size()) + " members";
}

Owners answer_of(const AllocatorDriver& allocator, const Group& group) {
  Result<Owners> owners = allocator.allocate(group);
  if (owners) return *std::move(owners);
  throw std::runtime_error("allocate fails with " + describe(group) + ": " +
                           owners.error().message);
}

/// For an allocator that wants previous owners, each group comes a second time with some. They are
/// uneven, and a few are missing, as after members have joined and left.
std::vector<Group> groups_for(const AllocatorDriver& allocator) {
  std::vector<Group> groups = sample_groups();
  if (!allocator.wants_previous_owners()) return groups;
  std::mt19937 random{9876};
  for (Group group : sample_groups()) {
    const std::size_t old_members = 1 + random() % group.members.size();
    group.previous_owners.resize(group.brokers.size() * group.queues_per_broker);
    for (std::uint32_t& owner : group.previous_owners)
      owner = random() % 4 == 0 ? nobody : static_cast<std::uint32_t>(random() % old_members);
    groups.push_back(std::move(group));
  }
  return groups;
}

TEST_P(AllocatorConformance, EveryQueueGetsAnOwner) {
  const AllocatorDriver allocator = value_of(GetParam()());
  for (const Group& group : groups_for(allocator)) {
    const Owners owners = answer_of(allocator, group);
    const auto worst = std::ranges::max_element(owners);
    if (*worst < group.members.size()) continue;
    FAIL() << "with " << describe(group) << ", queue " << worst - owners.begin()
           << (*worst == nobody
                   ? " has no owner"
                   : " goes to member " + std::to_string(*worst) + ", but they count from 0");
  }
}

// Each broker and each member works alone, so answers that differ give a queue two owners.
TEST_P(AllocatorConformance, NoQueueGetsTwoOwners) {
  const AllocatorDriver veteran = value_of(GetParam()());
  for (Group group : groups_for(veteran)) {
    // A member leaves between the calls: the change that tempts an allocator to remember.
    for (int call = 0; call < 2 && !group.members.empty(); ++call) {
      const Owners first = answer_of(veteran, group);
      const Owners second = answer_of(value_of(GetParam()()), group);
      if (const auto [one, other] = std::ranges::mismatch(first, second); one != first.end()) {
        FAIL() << "with " << describe(group) << ", queue " << one - first.begin()
               << " has two owners: one instance says member " << *one << ", and another " << *other
               << ". The answer may depend only on the allocation and the settings.";
      }
      group.members.erase(group.members.begin());
      for (std::uint32_t& owner : group.previous_owners)
        owner = owner == 0 || owner == nobody ? nobody : owner - 1;
    }
  }
}

// Otherwise the queues would move at each rebalance, though nothing has changed.
TEST_P(AllocatorConformance, RepeatsAnAnswerThatComesBackAsPreviousOwners) {
  const AllocatorDriver allocator = value_of(GetParam()());
  if (!allocator.wants_previous_owners()) GTEST_SKIP() << "it does not want previous owners";
  for (Group group : groups_for(allocator)) {
    group.previous_owners = answer_of(allocator, group);
    const Owners again = answer_of(allocator, group);
    if (const auto [now, before] = std::ranges::mismatch(again, group.previous_owners);
        now != again.end()) {
      FAIL() << "with " << describe(group) << ", queue " << now - again.begin()
             << " moves from member " << *before << " to member " << *now
             << ", though nothing has changed";
    }
  }
}

}  // namespace
}  // namespace keel::conformance
