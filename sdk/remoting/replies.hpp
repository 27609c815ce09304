// Reads what a broker or a name server answers, be it Keel's or Apache's.
#pragma once

#include <keel/result.hpp>
#include <keel/services/routing.hpp>
#include <string_view>
#include <vector>

#include "remoting/description.hpp"

namespace keel::remoting {

/// The refusal, if the reply is one.
Status read_status(const Command& reply);

/// A refusal is its error.
Result<JsonDocument> read_body(const Command& reply);

/// The error for a reply that makes no sense.
Error unreadable_reply(std::string_view why);

/// The fields of a reply, whatever its code.
template <typename Reply>
Result<Reply> read_reply_fields(const Command& reply) {
  Reply fields;
  const Status read = read_fields(reply, fields);
  if (!read) return unreadable_reply(read.error().message);
  return fields;
}

/// The same, but a refusal is its error.
template <typename Reply>
Result<Reply> read_reply(const Command& reply) {
  if (const Status status = read_status(reply); !status) return status.error();
  return read_reply_fields<Reply>(reply);
}

/// Whether this is a pull's outcome, with or without messages, rather than a refusal.
bool is_pull_outcome(ResponseCode code);

/// A number of queues, or permissions. Zero unless it is small enough to list that many queues.
std::int32_t read_count(std::string_view text);

/// The position at the end of the id that a broker gives a message.
Result<Position> read_position(std::string_view id);

BrokerSet read_brokers(JsonValue set);

/// A broker set's addresses are empty if the route gives none.
std::vector<RoutePart> read_route(JsonValue route);

}  // namespace keel::remoting
