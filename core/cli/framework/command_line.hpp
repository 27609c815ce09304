#pragma once

#include "cli/framework/grammar.hpp"

namespace keel::cli {

/// Runs the command that the arguments name. Returns 0 if it succeeded, 1 if it failed, and 2 if
/// the arguments were wrong.
int run(const Command& root, int argc, const char* const* argv);

}  // namespace keel::cli
