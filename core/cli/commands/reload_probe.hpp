// Before a reload, the new plugins are loaded in a child process, where a crash does no harm.
#pragma once

#include <keel/services/membership.hpp>
#include <span>

#include "cli/framework/config_options.hpp"

namespace keel::cli {

/// Fails only if a plugin crashes or hangs that process.
Status probe_reload(const ConfigOptions& options, std::span<const FilterExpression> in_use);

/// The hidden command that the child process runs.
Command reload_probe_command();

}  // namespace keel::cli
