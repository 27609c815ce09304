// The suites for the kinds that can be checked only inside a running node.
#pragma once

#include "check/plugin_under_test.hpp"
#include "check/supervisor.hpp"
#include "check/waiting.hpp"

namespace keel::check {

bool check_transport(PluginUnderTest& subject, Patience patience, const BeginStep& begin);

/// With `second_settings`, a second node runs, whose settings they override. In them, {first}
/// stands for the address on which the first node's plugin listens.
bool check_replication(PluginUnderTest& subject, std::vector<std::string> second_settings,
                       Patience patience, const BeginStep& begin);

}  // namespace keel::check
