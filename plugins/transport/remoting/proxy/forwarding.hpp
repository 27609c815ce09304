// A replica that is not the master passes on what only a master can serve, as the proxy does.
// Clients keep an old route for up to 30 s, and so do not notice a change of master.
#pragma once

#include <optional>

#include "dispatcher.hpp"

namespace keel::remoting {

/// Nothing if the request is for this node to serve or to refuse.
std::optional<Status> forward_to_master(Call& call);

}  // namespace keel::remoting
