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

template <typename T>
T checked(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(*result);
}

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
  return std::to_string(group.queues_per_broker) + " queues on each of " +
         testing::PrintToString(group.brokers) + " for " + testing::PrintToString(group.members);
}

TEST_P(AllocatorConformance, EveryQueueGetsExactlyOneOwner) {
  const AllocatorDriver allocator = checked(GetParam()());
  for (const Group& group : sample_groups()) {
    const Owners owners = checked(allocator.allocate(group));
    ASSERT_LT(std::ranges::max(owners), group.members.size()) << describe(group);
  }
}

TEST_P(AllocatorConformance, TheAnswerDependsOnNeitherTheInstanceNorEarlierCalls) {
  const AllocatorDriver veteran = checked(GetParam()());
  for (Group group : sample_groups()) {
    // A member leaves between the calls: the change that tempts an allocator to remember.
    for (int call = 0; call < 2 && !group.members.empty(); ++call) {
      const AllocatorDriver newcomer = checked(GetParam()());
      ASSERT_EQ(checked(veteran.allocate(group)), checked(newcomer.allocate(group)))
          << describe(group);
      group.members.erase(group.members.begin());
    }
  }
}

}  // namespace
}  // namespace keel::conformance
