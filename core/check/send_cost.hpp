#pragma once

#include "check/plugin_under_test.hpp"

namespace keel::check {

/// Measures how much longer a send takes in a real broker with this interceptor than with none,
/// and adds that to the report.
void print_added_send_cost(const PluginUnderTest& interceptor);

}  // namespace keel::check
