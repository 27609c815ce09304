// The metrics of a broker's replicas, and of the other members of its cluster.
#pragma once

#include "common/services/clustering.hpp"
#include "http/metrics/exposition.hpp"

namespace keel::http {

void add_cluster(Exposition& out, const ClusterView& view, bool is_master);

}  // namespace keel::http
