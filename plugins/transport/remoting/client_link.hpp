#pragma once

#include <keel/services/membership.hpp>

#include "dispatcher.hpp"

namespace keel::remoting {

/// The session of the call's connection, opened if it has none. Through it, the broker's notices
/// become requests to the client.
SessionId session_of(Call& call);

}  // namespace keel::remoting
