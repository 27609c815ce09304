// `keel plugin new`
#pragma once

#include "cli/grammar.hpp"

namespace keel::cli {

Command plugin_new();

}  // namespace keel::cli
