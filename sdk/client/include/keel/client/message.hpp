#pragma once

#include <compare>
#include <cstdint>
#include <keel/client/options.hpp>
#include <keel/types.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace keel::client {

struct Queue {
  std::string topic;
  std::string broker;
  std::int32_t id = 0;

  auto operator<=>(const Queue&) const = default;
};

using Properties = std::map<std::string, std::string, std::less<>>;

/// No text but the body may hold the bytes 0x01 or 0x02, and all of them together 32,767 bytes.
struct Message {
  std::string topic;
  std::string body = {};
  std::string tag = {};
  /// To find it by. A key holds no space.
  std::vector<std::string> keys = {};
  /// The application's own. No value may be empty.
  Properties properties = {};
  std::int32_t flag = 0;

  /// The messages of one group go to one queue, and so keep their order.
  std::string message_group = {};

  // At most one of these three. RocketMQ 4 knows only the last.
  std::optional<Duration> delay = {};
  std::optional<Time> deliver_at = {};
  /// From 1, which is a second, to 18, which is two hours.
  std::optional<std::int32_t> delay_level = {};

  /// Stays the same through retries. Empty: sending makes one up.
  std::string id = {};
};

/// A message as a consumer gets it. Its body has been decompressed.
struct Received : Message {
  /// Where it lies. A retried message keeps its `topic`, but lies in the group's retry topic.
  Queue queue = {};
  QueueOffset offset = 0;
  /// In its broker's log.
  Position position = 0;
  Time born_at = {};
  Time stored_at = {};
  /// How often it was delivered before.
  std::int32_t retries = 0;
  /// The body is marked as compressed, but is malformed or would pass 64 MiB. It is as stored.
  bool is_still_compressed = false;
  /// What brokers and clients note on a message, under RocketMQ's names.
  Properties system_properties = {};
};

}  // namespace keel::client
