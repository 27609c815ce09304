#pragma once

#include <keel/transport.hpp>

#include "http/metrics/exposition.hpp"

namespace keel::http {

/// Adds the counters and histograms of what the broker has done since it started.
Status add_traffic(Exposition& out, const BrokerServices& broker, const Caller& caller);

}  // namespace keel::http
