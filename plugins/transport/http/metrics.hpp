#pragma once

#include <keel/transport.hpp>
#include <string>

namespace keel::http {

/// This node's metrics, in Prometheus's text format.
std::string metrics_text(const TransportContext& context);

}  // namespace keel::http
