// Before a reload, the new plugins are tried in a process whose end does no harm.
#pragma once

#include <keel/services/membership.hpp>
#include <span>

#include "cli/framework/config_options.hpp"

namespace keel::cli {

/// Fails only if a plugin brings that process down.
Status probe_reload(const ConfigOptions& options, std::span<const FilterExpression> in_use);

/// What that process runs.
Command reload_probe_command();

}  // namespace keel::cli
