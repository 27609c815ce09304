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
#include <vector>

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

/// The position tells it from one that has the same offset in a topic that was made again.
struct ChosenDeadLetter {
  QueueOffset offset = 0;
  Position position = 0;
};

inline constexpr std::size_t max_chosen_dead_letters = 1'000;

/// Names the dead letters from `from` up to `end`, in one queue of the group's dead-letter topic.
struct RedriveRequest {
  std::string_view group;
  std::int32_t queue_id = 0;
  QueueOffset from = 0;
  QueueOffset end = 0;
  /// Each goes to the topic that it was sent to, instead of to this group alone.
  bool to_topic = false;
  /// If there are any, only these of them. Sorted by offset.
  std::vector<ChosenDeadLetter> chosen = {};
};

struct RedriveResult {
  /// Ask again from here, until it is the request's `end`.
  QueueOffset next = 0;
  std::int64_t redriven = 0;
  /// How many stay dead letters because their topic did not take them, and why the first does.
  std::int64_t refused = 0;
  std::string refusal = {};
};

struct DiscardResult {
  /// As in RedriveResult.
  QueueOffset next = 0;
  std::int64_t discarded = 0;
};

struct RedrivenRange {
  QueueOffset first = 0;
  QueueOffset end = 0;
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

  /// Delivers some of the dead letters again with a retry count of 0, and records that, in one
  /// atomic step. It leaves out those that have been redriven before.
  virtual void redrive(const Caller& caller, const RedriveRequest& request,
                       Done<Result<RedriveResult>> done) = 0;
  /// In order. They include the discarded ones.
  virtual void redriven(const Caller& caller, std::string_view group, std::int32_t queue_id,
                        Done<Result<std::vector<RedrivenRange>>> done) = 0;

  /// Records that some of the dead letters are given up. From then on they count as redriven, but
  /// are never delivered. It ignores `to_topic`.
  virtual void discard(const Caller& caller, const RedriveRequest& request,
                       Done<Result<DiscardResult>> done) = 0;

 protected:
  ~Deferring() = default;
};

}  // namespace keel
