// Registrations, as Apache's brokers write them.
#pragma once

#include <keel/result.hpp>
#include <keel/services/routing.hpp>
#include <string>
#include <string_view>

#include "remoting/json_reader.hpp"

namespace keel::remoting {

/// A data version, as a text to compare.
std::string read_version(JsonValue version);

/// Fills in the version, the epoch and the topics.
Status read_registration(std::string_view body, bool is_compressed, Registration& registration);

}  // namespace keel::remoting
