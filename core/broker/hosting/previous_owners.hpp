#pragma once

#include <keel/types.hpp>
#include <map>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace keel::broker {

/// A keel_allocation that owns its texts, so that it can go to another thread.
struct AllocationInput {
  struct Queue {
    std::string broker;
    std::int32_t id = 0;

    bool operator<(const Queue& other) const {
      return std::tie(broker, id) < std::tie(other.broker, other.id);
    }
  };

  std::string group;
  std::string topic;
  std::vector<Queue> queues;
  std::vector<std::string> members;
};

/// The last allocation of each group on each topic. It is not stored: after a restart the members
/// join again one by one, which shares the queues anew anyway.
///
/// Threading: any thread.
class PreviousOwners {
 public:
  /// As keel_allocation::previous_owners.
  std::vector<std::uint32_t> find(const AllocationInput& input) const;

  void keep(const AllocationInput& input, std::span<const std::uint32_t> owners, TimeMs now);

 private:
  struct Last {
    AllocationInput input;
    std::vector<std::uint32_t> owners;
    TimeMs time = 0;
  };

  mutable std::mutex mutex_;
  /// By group and topic.
  std::map<std::pair<std::string, std::string>, Last> last_;
  TimeMs next_pruning_ = 0;
};

}  // namespace keel::broker
