#pragma once

#include "gateway/placement.hpp"

namespace keel::gateway {

/// Asks the masters of `route` in turn, until one has messages or the plan's time is up. A master
/// that fails is left out, and its error counts only if it was the last.
void search_masters(const RouteQueues& route, ReceiveRequest request, const ReceivePlan& plan,
                    std::stop_token stop, Done<Result<Deliveries>> done);

}  // namespace keel::gateway
