#pragma once

#include <keel/services/membership.hpp>

#include "dispatcher.hpp"

namespace keel::remoting {

/// The session of the call's connection, opened if it has none. Through it, the broker's notices
/// become requests to the client.
SessionId session_of(Call& call);

/// Passes the request on to a member of the group, whose reply then answers it.
Status relay_to_member(Call& call, std::string_view group, std::string_view client_id,
                       std::string_view body = {});

}  // namespace keel::remoting
