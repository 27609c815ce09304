// Moving a group to another place in a topic, whether or not it is running.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/types.hpp>
#include <optional>
#include <string_view>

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

/// Threading: any thread.
class Resetting {
 public:
  /// Gives where each queue continues. The group's leases there end. Running members are moved at
  /// their next pull, and their commits of earlier offsets are ignored.
  virtual void reset(const Caller& caller, const ResetRequest& request,
                     Done<Result<OffsetsByQueue>> done) = 0;

 protected:
  ~Resetting() = default;
};

}  // namespace keel
