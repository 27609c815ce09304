// The calls to the name servers in `broker.nameservers`. Each name server gets a thread for each
// job, so one that is dead or stalled delays neither the others nor any client.
#pragma once

#include <cstddef>
#include <stop_token>
#include <string>

#include "context.hpp"

namespace keel::remoting {

/// Keeps the own broker listed on one name server, until `stop`.
void keep_registered(const std::stop_token& stop, const RemotingContext& context,
                     std::size_t server, const std::string& address);

/// Asks one name server for the routes that are in use, until `stop`.
void keep_routes_fresh(const std::stop_token& stop, const RemotingContext& context,
                       std::size_t server, const std::string& address);

/// For a node with no storage: copies the accounts of the cluster's masters, until `stop`.
void keep_accounts_copied(const std::stop_token& stop, const RemotingContext& context);

}  // namespace keel::remoting
