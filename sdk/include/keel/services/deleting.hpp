// Deleting topics and groups.
#pragma once

#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <string_view>

namespace keel {

/// Each succeeds if there is nothing of that name. One that is created again starts empty.
///
/// Threading: any thread. A deletion is answered once it is as safe as an acknowledged send.
class Deleting {
 public:
  /// With its messages, pending ones too, and every group's offsets on it.
  virtual void delete_topic(const Caller& caller, std::string_view name, Done<Status> done) = 0;

  /// With its offsets, leases and locks. Its retry and dead-letter topics stay.
  virtual void delete_group(const Caller& caller, std::string_view name, Done<Status> done) = 0;

 protected:
  ~Deleting() = default;
};

}  // namespace keel
