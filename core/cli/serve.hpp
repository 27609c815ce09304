// `keel serve`
#pragma once

#include <keel/result.hpp>

#include "cli/config.hpp"

namespace keel::cli {

/// Returns after SIGTERM or SIGINT, once the node has stopped.
Status serve(const ConfigOptions& options);

}  // namespace keel::cli
