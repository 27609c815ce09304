// How many messages have come and gone since this broker started.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

/// What producers have sent to a topic, or what one group has been given of it.
struct Flow {
  std::string topic;
  /// Empty for what was sent.
  std::string group;
  /// Of what was sent: "normal", "fifo", "delay" or "transaction".
  std::string_view type;
  std::uint64_t messages = 0;
  std::uint64_t body_bytes = 0;
  /// Why one of the group's reads failed in the last half minute, as when a filter does.
  std::string fault = {};
};

enum class Direction : std::uint8_t { in, out };

struct Rate {
  std::uint64_t messages = 0;
  double per_second = 0;
};

/// Threading: any thread.
class Metering {
 public:
  virtual void flows(const Caller& caller, Done<Result<std::vector<Flow>>> done) = 0;

  /// Over the time since `since`, which is rounded down: to 5 s within the last minute, to 5
  /// minutes within the last hour, and to an hour within the last two days. An empty name stands
  /// for all. Fails with `not_found` if there is no such topic or group.
  virtual Result<Rate> rate(const Caller& caller, Direction direction, std::string_view topic,
                            std::string_view group, TimeMs since) const = 0;

  virtual Result<std::uint64_t> total(const Caller& caller, Direction direction) const = 0;

 protected:
  ~Metering() = default;
};

}  // namespace keel
