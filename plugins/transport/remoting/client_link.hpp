#pragma once

#include <keel/services/membership.hpp>
#include <memory>

#include "peer.hpp"

namespace keel::remoting {

/// Turns the broker's notices into requests to the client on this connection. The peer must close
/// its session before it goes.
std::shared_ptr<ClientLink> link_to(Peer& peer);

}  // namespace keel::remoting
