// Messages that are stored now and delivered later: timers, transactions and retries.
//
// Threading: any thread. A call is answered once it is as safe as an acknowledged send.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace keel {

/// A half message, named as in its receipt and in each check.
struct TransactionId {
  std::string_view producer_group;
  QueueOffset offset = 0;
  Position position = 0;
  /// If set, a message of any other topic is refused.
  std::string_view topic = {};
};

enum class Decision : std::uint8_t { commit, roll_back };

struct RetryRequest {
  std::string_view group;
  /// That of the message as it was delivered.
  Position position = 0;
  /// The client's name for the message, recorded at its first retry.
  std::string_view origin_id = {};
  /// Zero backs off with each attempt. A negative one dead-letters at once.
  std::int32_t delay_level = 0;
  /// In place of the group's.
  std::optional<std::int32_t> max_retries = {};
  /// If set, a message of any other topic is refused.
  std::string_view topic = {};
};

class Deferring {
 public:
  /// Cancels a delayed message by the handle in its receipt, and gives its unique key. Fails with
  /// `too_late` if it is no longer waiting.
  virtual void recall(const Caller& caller, std::string_view topic, std::string_view handle,
                      Done<Result<std::string>> done) = 0;

  /// The first decision wins: any later one fails with `too_late`.
  virtual void decide(const Caller& caller, const TransactionId& id, Decision decision,
                      Done<Status> done) = 0;

  /// Copies the message to the group's retry topic after a delay, or to its dead-letter topic.
  /// The consumer then moves past the original, so this waits for its commit as a send does.
  virtual void retry(const Caller& caller, const RetryRequest& request, Done<Status> done) = 0;

  /// The delay of each level, for clients that time their own retries. Never empty.
  virtual std::span<const TimeMs> delay_levels_ms() const = 0;

 protected:
  ~Deferring() = default;
};

}  // namespace keel
