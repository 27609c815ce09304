// Registrations, as Apache's brokers write them.
#pragma once

#include <keel/result.hpp>
#include <keel/services/routing.hpp>
#include <string>
#include <string_view>

#include "remoting/json_reader.hpp"
#include "remoting/json_writer.hpp"

namespace keel::remoting {

/// A data version, as a text to compare. A promoted master's ends with "#" and its promotions.
std::string read_version(JsonValue version);

/// Adds a member with these topics' order settings to the body of a registration or of its reply.
void write_order_settings(JsonWriter& json, const NameSettings& known,
                          std::span<const std::pair<std::string, TopicConfig>> topics);
std::vector<OrderSetting> read_order_settings(JsonValue body);

/// Fills in the version, the epoch, the topics and their order settings.
Status read_registration(std::string_view body, bool is_compressed, Registration& registration);

}  // namespace keel::remoting
