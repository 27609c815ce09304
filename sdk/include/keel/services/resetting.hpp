// Moving a group to another place in a topic, whether or not it is running.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string_view>
#include <vector>

namespace keel {

struct ResetRequest {
  std::string_view group;
  std::string_view topic;
  /// Unset: all.
  std::optional<std::int32_t> queue_id = {};
  /// To the first message stored at or after this time, unless `offset` is set.
  TimeMs time = 0;
  std::optional<QueueOffset> offset = {};
  /// If false, a queue that the group has not read so far is left alone.
  bool may_skip = true;
};

/// What a reset would do in one queue.
struct QueueMove {
  QueueOffset to = 0;
  /// The unfinished messages that the group would not get.
  std::int64_t skipped = 0;
  /// The messages that it has passed, and would get.
  std::int64_t repeated = 0;
};

struct ResetPreview {
  /// False for a broadcasting group, whose members keep their own offsets.
  bool is_counted = true;
  /// By queue id.
  std::vector<QueueMove> queues = {};
};

/// Threading: any thread.
class Resetting {
 public:
  /// Gives where each queue continues. The group's leases there end. Running members are moved at
  /// their next pull, and their commits of earlier offsets are ignored.
  virtual void reset(const Caller& caller, const ResetRequest& request,
                     Done<Result<OffsetsByQueue>> done) = 0;

  /// What a reset of all the topic's queues to this time would do now. It changes nothing.
  virtual void preview(const Caller& caller, std::string_view group, std::string_view topic,
                       TimeMs time, Done<Result<ResetPreview>> done) = 0;

 protected:
  ~Resetting() = default;
};

}  // namespace keel
