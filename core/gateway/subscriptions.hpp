#pragma once

#include <functional>
#include <keel/services/membership.hpp>

#include "gateway/cluster.hpp"

namespace keel::gateway {

/// Tells each master of each of a consumer's topics which filter the consumer uses there. A master
/// that does not have the consumer group creates it, as a FIFO one if all of the topics are FIFO.
///
/// Failures are left for the consumer's receives to report. `done` runs once, on any thread.
void announce_subscriptions(Cluster& cluster, const ConsumerRole& role, std::function<void()> done);

/// Makes the change on every master of the parent, since a lite topic's messages can be on any. It
/// fails if one of them does.
void change_lite_on_masters(Cluster& cluster, const ReadPermit& permit, LiteChange change,
                            Done<Status> done);

/// Tells each master of the member's topics about it, once.
void list_on_masters(Cluster& cluster, std::uint64_t key, const Member& member);

}  // namespace keel::gateway
