#pragma once

#include <string>

#include "check/supervisor.hpp"

namespace keel::check {

/// Runs the instantiated suite of that name, with a step and a line of the report for each rule.
bool run_suite(const std::string& suite, const BeginStep& begin);

}  // namespace keel::check
