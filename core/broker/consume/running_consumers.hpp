#pragma once

#include <optional>
#include <string_view>

#include "broker/groups/members.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

/// Whether a consumer may hold the group's offset of a queue in its memory. Some kinds of consumer
/// send no heartbeats, so a recent pull of that queue counts too.
inline bool has_running_consumer(const Members& members, std::string_view group,
                                 const std::optional<Traffic::LastPull>& pull) {
  return (pull && pull->is_recent) || members.shares_offsets(group);
}

}  // namespace keel::broker
