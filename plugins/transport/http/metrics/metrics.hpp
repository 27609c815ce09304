#pragma once

#include <keel/services/caller.hpp>
#include <keel/transport.hpp>
#include <string>

namespace keel::http {

/// This node's metrics, in Prometheus's text format.
Result<std::string> metrics_text(const TransportContext& context, const Caller& caller);

}  // namespace keel::http
