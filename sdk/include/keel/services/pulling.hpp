// Reading a queue from an offset that the consumer keeps.
#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/offsets.hpp>
#include <keel/services/waiting.hpp>
#include <limits>
#include <string_view>

namespace keel {

struct PullRequest {
  SessionId session = 0;
  std::string_view group;
  QueueName queue;
  QueueOffset offset = 0;
  /// The broker may lower either. The first message is delivered whatever its size.
  std::int32_t max_messages = 32;
  std::size_t max_bytes = std::numeric_limits<std::size_t>::max();
  /// If null, the subscription from the heartbeat applies, and must be at least this version.
  const FilterExpression* filter = nullptr;
  std::int64_t subscription_version = 0;
  /// The client selects by tag and checks each tag itself, so messages beyond its own do no harm.
  bool client_checks_tags = false;
  /// Whether the outcome may be `fetching`. `Pulling::pull` always sets it.
  bool may_defer = false;
};

enum class PullOutcome : std::uint8_t {
  found,
  nothing_new,
  /// Messages were passed, but the filter wanted none.
  no_match,
  /// The offset is not in the queue. Continue at `next`.
  moved,
  /// A worker is reading or filtering the messages. Drop what the sink was given, and pull again
  /// after `wait_point`.
  fetching,
};

struct PullResult {
  PullOutcome outcome = PullOutcome::nothing_new;
  QueueOffset next = 0;
  QueueBounds bounds = {};
  WaitPoint wait_point = {};
  /// A topic that is deleted and made again has another.
  std::uint32_t topic_id = 0;
};

/// Threading: any thread.
class Pulling {
 public:
  /// Never waits. After an error, drop what `sink` was given.
  virtual Result<PullResult> pull(const Caller& caller, PullRequest request, MessageSink sink) = 0;

 protected:
  ~Pulling() = default;
};

}  // namespace keel
