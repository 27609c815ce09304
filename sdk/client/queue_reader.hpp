// The requests that every consumer of queues makes.
#pragma once

#include <keel/client/message.hpp>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "client/routes.hpp"
#include "remoting/requests/membership.hpp"

namespace keel::client {

/// A consumer's filter, with its tags parsed.
class ParsedFilter {
 public:
  explicit ParsedFilter(Filter filter);

  std::string_view type() const { return filter_.kind == Filter::Kind::tag ? "TAG" : "SQL92"; }
  const std::string& expression() const { return filter_.expression; }

  /// Apache's brokers compare only a tag's hash.
  bool admits(const Received& message) const;

  /// The result borrows from this filter and from `topic`.
  requests::SubscriptionData subscription(std::string_view topic, std::int64_t version) const;

  /// Apache's brokers give a pull every message if they cannot read its SQL92, so ask one first.
  Status check_on_broker(Session& session, const Route& route, const std::string& group) const;

 private:
  Filter filter_;
  std::vector<std::string> tags_;
};

Status check_filter(const Filter& filter);

struct Pull {
  const Queue& queue;
  QueueOffset offset = 0;
  /// Must last until the answer.
  const ParsedFilter& parsed_filter;
  std::int32_t max_messages = 0;
  std::int32_t max_bytes = std::numeric_limits<std::int32_t>::max();
};

struct Pulled {
  std::vector<Received> messages;
  QueueOffset next = 0;
  /// The offset was not in the queue, or the group was reset.
  bool is_moved = false;
  QueueOffset queue_start = 0;
  /// It changes when the topic is made again. Zero if the broker does not say.
  std::int64_t topic_id = 0;
};

/// Pulls from queues, and reads and commits offsets, for one consumer group.
///
/// Threading: as Session.
class QueueReader {
 public:
  QueueReader(Session& session, Routes& routes, std::string group)
      : session_(session), routes_(routes), group_(std::move(group)) {}

  /// The broker holds it for up to 15 s. `done` runs on the network thread, never inside this call.
  void pull(const Pull& pull, std::function<void(Result<Pulled>)> done);

  Result<QueueOffset> find(const Queue& queue, Start start);
  Result<std::optional<QueueOffset>> committed(const Queue& queue) {
    return offset_of(queue, false);
  }
  /// The committed offset, or else the one that the consumer group's `start` setting gives.
  Result<std::optional<QueueOffset>> starting_point(const Queue& queue) {
    return offset_of(queue, true);
  }

  /// Does not wait, so that many can be under way.
  std::future<Status> commit(const Queue& queue, QueueOffset next);

  /// Reports that a message has failed. The broker retries it, or makes it a dead letter.
  Status send_back(const Received& message, std::int32_t delay_level,
                   std::optional<std::int32_t> max_retries = {});

 private:
  Result<std::optional<QueueOffset>> offset_of(const Queue& queue, bool may_choose);
  Result<QueueOffset> ask_for_offset(const Queue& queue, const auto& request);

  Session& session_;
  Routes& routes_;
  const std::string group_;
};

}  // namespace keel::client
