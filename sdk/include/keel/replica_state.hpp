// What a replication plugin knows of its replica and of the others, for operators.
#pragma once

#include <cstddef>
#include <cstdint>
#include <keel/result.hpp>
#include <optional>
#include <string>
#include <vector>

namespace keel {

/// Another replica, as its leader sees it.
struct FollowerState {
  std::uint32_t id = 0;
  bool is_connected = false;
  bool is_in_sync = false;
  /// How much of the leader's log a connected follower has not confirmed.
  std::uint64_t lag_bytes = 0;
};

struct ReplicaState {
  /// Unset for a broker that has no replicas.
  std::optional<std::uint32_t> id = {};
  /// False from the start until the replica has first led, or has drawn level with its leader.
  bool has_caught_up = true;
  /// How many copies a send needs.
  std::size_t min_replicas = 1;
  /// Only a leader lists any: those that are connected, and those that it waits for.
  std::vector<FollowerState> followers = {};
  /// Why it cannot follow its leader. Empty if it does, or has none.
  std::string problem = {};
  /// The outcome of the last call to the service that elects leaders, if there is such a service.
  std::optional<Status> elections = {};
};

}  // namespace keel
