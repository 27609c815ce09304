// Looking messages up, and sending them.
#pragma once

#include <keel/client/producer.hpp>
#include <limits>

#include "admin/cluster.hpp"

namespace keel::admin {

/// A search finds at most so many messages, the newest, in each topic on each broker group.
inline constexpr std::size_t most_found = 64;

inline constexpr std::size_t whole_body = std::numeric_limits<std::size_t>::max();

/// A message whose body may have been cut short.
struct Preview : client::Received {
  /// It cuts between two characters, if the body is UTF-8.
  Preview(client::Received message, std::size_t max_body_bytes);

  /// The size of the whole body.
  std::size_t body_bytes;
};

struct Search {
  /// Empty: every topic.
  std::string topic = {};
  /// One of the two. An id is the producer's, or the one that the broker gave.
  std::string id = {};
  std::string key = {};
  std::size_t max_body_bytes = whole_body;
};

/// Oldest first. Fails if there is none.
Result<std::vector<Preview>> find_messages(Cluster& cluster, const Search& search);

/// A row for each group of its topic, with the message's state there. It needs Keel.
Result<Json> explain_message(Cluster& cluster, const Search& search);

/// Where a sent message is. A delayed one has no offset yet.
Json receipt_json(const client::Receipt& receipt, bool is_delayed);

/// Sends an array of what `message_from_json` reads, in order, and gives their receipts. It sends
/// none if one is malformed.
Result<Json> send_messages(Cluster& cluster, const std::string& topic, const Json& messages,
                           std::optional<client::Duration> delay);

}  // namespace keel::admin
