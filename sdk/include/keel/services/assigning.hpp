// Sharing out a topic's queues, for the clients that ask the broker to do it.
#pragma once

#include <cstdint>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

struct AssignmentRequest {
  std::string_view group;
  std::string_view topic;
  std::string_view client_id;
  /// An allocator plugin's name or alias.
  std::string_view allocator;
  bool broadcasting = false;
  /// One broker decides for a group that is bound to an allocator, or whose allocator remembers.
  /// If that is another one, this is called in place of `done`, with the address to ask there.
  std::function<void(const std::string& address)> ask_elsewhere = {};
};

struct AssignedQueue {
  std::string broker;
  /// For a member that pops, -1 stands for all of that broker's queues.
  std::int32_t queue_id = 0;
  bool pop = false;

  bool operator==(const AssignedQueue&) const = default;
};

/// Nothing means that the client should keep the queues it has.
using Assignment = std::optional<std::vector<AssignedQueue>>;

struct RequestMode {
  bool pop = false;
  /// A member that pops also gets the queues of so many members after it. Zero: every queue.
  std::int32_t shared_members = 0;
};

/// Threading: any thread.
class Assigning {
 public:
  /// Covers every broker that has the topic.
  virtual void assign(const Caller& caller, const AssignmentRequest& request,
                      Done<Result<Assignment>> done) = 0;

  /// Whether the group's members are told to pull the topic or to pop it. It survives a restart.
  virtual void set_mode(const Caller& caller, std::string_view group, std::string_view topic,
                        RequestMode mode, Done<Status> done) = 0;
  virtual Result<RequestMode> mode(const Caller& caller, std::string_view group,
                                   std::string_view topic) const = 0;

 protected:
  ~Assigning() = default;
};

}  // namespace keel
