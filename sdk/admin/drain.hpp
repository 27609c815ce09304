// Taking a broker group out of writing, so that it can be removed. It needs Keel.
#pragma once

#include "admin/cluster.hpp"

namespace keel::admin {

/// Twice the time for which clients keep a route.
inline constexpr client::Duration usual_quiet_time{60'000};

/// Each returns once the name server routes by the change. Starting refuses, unless it is forced,
/// to leave a topic with no broker group that can be written.
Status start_drain(Cluster& cluster, const std::string& broker, bool is_forced);
Status undo_drain(Cluster& cluster, const std::string& broker);

/// What is "left" on the broker group. It is "removable" once it is "draining", has nothing left,
/// and has stored no message for `quiet_time`, since a producer with an old route may still send.
Result<Json> drain_report(Cluster& cluster, const std::string& broker,
                          client::Duration quiet_time = usual_quiet_time);

}  // namespace keel::admin
