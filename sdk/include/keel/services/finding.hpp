// Looking messages up.
#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <keel/owned_message.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/services/offsets.hpp>
#include <limits>
#include <string_view>
#include <vector>

namespace keel {

struct KeyQuery {
  std::string_view topic;
  /// One of a message's keys, or its unique key.
  std::string_view key;
  bool unique_key_only = false;
  /// Store times. Both ends are included.
  TimeMs earliest = 0;
  TimeMs latest = std::numeric_limits<TimeMs>::max();
  /// The broker may lower it.
  std::int32_t max_messages = 64;
};

struct QueueStretch {
  std::vector<OwnedMessage> messages;
  /// Where to go on.
  QueueOffset next = 0;
};

/// The look-ups fail with `not_found` if there is nothing.
///
/// Threading: any thread.
class Finding {
 public:
  /// Reads a queue without a consumer group, so the broker records nothing. It starts at `from` or
  /// at the oldest message, and gives at most `count`, 1,024, or about 15 MiB.
  virtual void read(const Caller& caller, QueueName queue, QueueOffset from, std::int32_t count,
                    Done<Result<QueueStretch>> done) = 0;

  /// Newest first.
  virtual void by_key(const Caller& caller, const KeyQuery& query,
                      Done<Result<std::vector<OwnedMessage>>> done) = 0;
  virtual void by_position(const Caller& caller, Position position,
                           Done<Result<OwnedMessage>> done) = 0;

 protected:
  ~Finding() = default;
};

}  // namespace keel
