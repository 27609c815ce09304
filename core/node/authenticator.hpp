#pragma once

#include "access/users.hpp"
#include "broker/hosting/hosted_plugin.hpp"

namespace keel::node {

/// Makes one call of an authenticator, on this thread. Null if it does not know the name. The error
/// is the plugin's reason, or says what is wrong with its answer.
Result<std::shared_ptr<const User>> ask_authenticator(const broker::HostedPlugin& plugin,
                                                      void* instance, const std::string& name);

}  // namespace keel::node
