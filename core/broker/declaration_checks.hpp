#pragma once

#include "broker/engine_config.hpp"

namespace keel::broker {

/// Checks the topics and consumer groups that the configuration file declares.
Status check_declarations(const EngineConfig& engine_config);

}  // namespace keel::broker
