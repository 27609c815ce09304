// Routes and registrations, as Apache's name servers and brokers write them.
#pragma once

#include <keel/result.hpp>
#include <keel/services/routing.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "remoting/json_reader.hpp"

namespace keel::remoting {

/// A broker set's addresses are empty if the route gives none.
std::vector<RoutePart> read_route(JsonValue route);

/// A data version, as a text to compare.
std::string read_version(JsonValue version);

/// Fills in the version, the epoch and the topics.
Status read_registration(std::string_view body, bool is_compressed, Registration& registration);

}  // namespace keel::remoting
