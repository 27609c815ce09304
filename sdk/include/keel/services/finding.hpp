// Looking messages up.
#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <limits>
#include <string_view>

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

/// Threading: any thread. Each fails with `not_found` if there is nothing. After any error, drop
/// what `sink` was given.
class Finding {
 public:
  /// Newest first.
  virtual Status by_key(const KeyQuery& query, MessageSink sink) const = 0;
  virtual Status by_position(Position position, MessageSink sink) const = 0;

 protected:
  ~Finding() = default;
};

}  // namespace keel
