// Keel's own requests that list messages in pages. They follow <keel/services/finding.hpp>.
#pragma once

#include <keel/services/finding.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

struct ListingStepFields {
  IfSet<"newestFirst", bool> newest_first;
  IfSet<"mark", std::optional<Position>> mark;
  Required<"count", std::int32_t> count;
  Optional<"maxBodyBytes", std::size_t> max_body_bytes = ListingStep{}.max_body_bytes;
};

inline ListingStep step_of(const ListingStepFields& fields) {
  return {fields.newest_first, fields.mark, fields.count, fields.max_body_bytes};
}

struct ListByKey {
  static constexpr RequestCode code = RequestCode::keel_list_by_key;
  IfSet<"topic"> topic;
  Required<"key"> key;
  IfSet<"uniqueKey", bool> is_unique_key;
  ListingStepFields step;
};

struct ListTopic {
  static constexpr RequestCode code = RequestCode::keel_list_topic;
  Required<"topic"> topic;
  IfSet<"queueId", std::optional<std::int32_t>> queue_id;
  IfSet<"offset", std::optional<QueueOffset>> offset;
  IfSet<"time", std::optional<TimeMs>> time;
  IfSet<"lowest", Position> lowest;
  Optional<"expType"> filter_type = "TAG";
  Optional<"exp"> filter;
  IfSet<"onlyDeadLetters", bool> only_dead_letters;
  ListingStepFields step;
};

/// The reply to both.
struct ListingReply {
  Required<"next", Position> next;
  Required<"hasMore", bool> has_more;
  Required<"reached", TimeMs> reached;
  Required<"end", Position> end;
  Required<"unexamined", std::int64_t> unexamined;
  Required<"deadLetters", std::int64_t> dead_letters;
  /// What `append_listed` has written for each message.
  std::string_view body;
};

/// Writes the body's stored size, 0 or one more than the PendingKind, the due time and the record.
inline void append_listed(std::string& out, const ListedMessage& listed, const IpEndpoint& host) {
  append_big_endian<std::uint32_t>(out, static_cast<std::uint32_t>(listed.body_bytes));
  out += static_cast<char>(listed.pending ? static_cast<int>(*listed.pending) + 1 : 0);
  append_big_endian<TimeMs>(out, listed.due_at);
  append_record(out, listed.message.view(), host);
}

/// Takes one off the front of `rest`. Nothing if it is malformed.
inline std::optional<ListedMessage> next_listed(std::string_view& rest) {
  ByteReader reader{rest};
  const std::size_t body_bytes = reader.number<std::uint32_t>();
  const auto kind = reader.number<std::uint8_t>();
  const auto due_at = reader.number<TimeMs>();
  rest = reader.rest();
  const std::optional<Message> record = next_record(rest);
  if (!record) return std::nullopt;
  ListedMessage listed{
      .message = OwnedMessage{*record}, .body_bytes = body_bytes, .due_at = due_at};
  if (kind != 0) listed.pending = kind == 1 ? PendingKind::timer : PendingKind::transaction;
  return listed;
}

}  // namespace keel::remoting::requests
