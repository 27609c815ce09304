// Every answer to an operator is JSON. The command line lays it out as tables.
#pragma once

#include <keel/client/message.hpp>
#include <nlohmann/json.hpp>

#include "remoting/json_reader.hpp"

namespace keel::admin {

using Json = nlohmann::ordered_json;

/// Keys that are not text, which only Remoting's dialect has, become empty.
Json from_dialect(remoting::JsonValue value);

/// RFC 3339, in UTC. Null for the zero by which brokers mean "never".
Json time_json(client::Time time);

/// A body that is not UTF-8 is given as "body_base64".
Json message_json(const client::Received& message);

/// Reads what `message_json` has written. It leaves out where and when the message was stored.
Result<client::Message> message_from_json(std::string_view line);

/// On one line, and ASCII alone, so that it is safe on a terminal.
std::string to_text(const Json& json);

}  // namespace keel::admin
