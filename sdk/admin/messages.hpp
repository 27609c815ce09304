// Sending messages.
#pragma once

#include <keel/client/producer.hpp>

#include "admin/cluster.hpp"

namespace keel::admin {

/// Where a sent message is. A delayed one has no offset yet.
Json receipt_json(const client::Receipt& receipt, bool is_delayed);

/// Sends an array of what `message_from_json` reads, in order, and gives their receipts. It sends
/// none if one is malformed.
Result<Json> send_messages(Cluster& cluster, const std::string& topic, const Json& messages,
                           std::optional<client::Duration> delay);

}  // namespace keel::admin
