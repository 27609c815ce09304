// What every list of messages is asked for with, and answers with.
#pragma once

#include <limits>

#include "admin/json.hpp"
#include "common/services/backlogs.hpp"

namespace keel::admin {

inline constexpr std::size_t whole_body = std::numeric_limits<std::size_t>::max();

/// A message whose body may have been cut short.
struct Preview : client::Received {
  /// It cuts between two characters, if the body is UTF-8.
  Preview(client::Received message, std::size_t max_body_bytes);

  /// The size of the whole body.
  std::size_t body_bytes;
  /// Set while the message waits outside its queue. Its `offset` then means nothing.
  std::optional<PendingKind> pending = {};
  /// For a timer.
  client::Time due_at = {};
  /// For a dead letter: a text that names exactly this one.
  std::string ref = {};
};

struct Paging {
  /// At least 1. A page may hold fewer although more follow, as it does above 1,000.
  std::int32_t count = 100;
  /// The `next` of the page before. Empty for the first page.
  std::string after = {};
  bool newest_first = false;
  std::size_t max_body_bytes = whole_body;
};

struct MessagePage {
  std::vector<Preview> messages = {};
  /// URL-safe, and at most 12,000 characters. Empty on the last page.
  std::string next = {};
  /// For dead letters: how many the consumer group has, whatever the filter.
  std::int64_t total = 0;
  /// For `follow_topic`: how many messages arrived and were passed over for lack of room.
  std::int64_t skipped = 0;
  /// If set, it says why the pages lack messages. Only a broker that is not Keel causes that.
  std::string warning = {};
};

/// Adds messages to a page that can have no `next`. False, with a warning, once one does not fit.
bool take_previews(std::vector<client::Received>& messages, const Paging& paging,
                   MessagePage& page);

/// Gives a dead letter the topic that it was sent to.
void restore_topic(client::Received& message);

/// As `message_json`. A pending message gains "pending" and "due_at", and its "offset" is null.
Json found_json(const Preview& message);

/// The rows of the HTTP API: those of `found_json`, always with "body_bytes", "stored_topic",
/// "pending" and "due_at", and for dead letters with "ref".
Json page_json(const MessagePage& page);

}  // namespace keel::admin
