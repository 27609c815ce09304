// The last hour's traffic and lag, which each Keel broker keeps in its memory.
#pragma once

#include "admin/cluster.hpp"

namespace keel::admin {

/// Of a topic, of a consumer group, or with neither named of the whole cluster. Naming both is an
/// error. There is a row for each minute, oldest first, with "at", which is the minute's start,
/// "sent" and "delivered", which are per second, and "lag". A figure that no replica has recorded
/// is null. A replica that does not answer is left out, and it fails only if none does.
Result<Json> last_hour(Cluster& cluster, const std::string& topic, const std::string& group);

}  // namespace keel::admin
