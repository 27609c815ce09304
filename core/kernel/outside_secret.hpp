#pragma once

#include "kernel/config.hpp"

namespace keel::kernel {

/// Reads the secret that `{ file = "PATH" }` or `{ env = "NAME" }` names. No error quotes it.
Result<std::string> read_outside_secret(const ConfigValue& table);

}  // namespace keel::kernel
