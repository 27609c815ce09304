// Queue locks, which keep two orderly consumers of one group off the same queue.
#pragma once

#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/services/offsets.hpp>
#include <span>
#include <string_view>
#include <vector>

namespace keel {

/// Threading: any thread. A grant or an unlock is answered once it is as safe as an acknowledged
/// send, and a renewal at once. A new leader extends every lock by 60 s.
class Locking {
 public:
  /// Takes or renews each lock for 60 s, and says for each whether the client now holds it.
  virtual void lock(const Caller& caller, std::string_view group, std::string_view client_id,
                    std::span<const QueueName> queues, Done<Result<std::vector<bool>>> done) = 0;

  /// Leaves alone those that another client holds.
  virtual void unlock(const Caller& caller, std::string_view group, std::string_view client_id,
                      std::span<const QueueName> queues, Done<Status> done) = 0;

 protected:
  ~Locking() = default;
};

}  // namespace keel
