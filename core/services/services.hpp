#pragma once

#include <keel/host.hpp>
#include <keel/transport.hpp>
#include <memory>

#include "access/users.hpp"

namespace keel::broker {
struct Components;
}

namespace keel::services {

/// Builds what transports call in place of the broker's components: the services, which check each
/// caller's rights and keep slow work off the calling thread.
///
/// Ownership: destroy the engine first, because its workers may still be running a service's task.
std::shared_ptr<const BrokerServices> make_services(const broker::Components& parts,
                                                    const access::Users& users, Routing& routing,
                                                    Host host);

}  // namespace keel::services
