// Deleting topics and groups.
#pragma once

#include <keel/result.hpp>
#include <string_view>

namespace keel {

/// Each succeeds if there is nothing of that name. One that is created again starts empty.
///
/// Threading: any thread. What has returned survives the death of the process.
class Deleting {
 public:
  /// With its messages, pending ones too, and every group's offsets on it.
  virtual Status delete_topic(std::string_view name) = 0;

  /// With its offsets, leases and locks. Its retry and dead-letter topics stay.
  virtual Status delete_group(std::string_view name) = 0;

 protected:
  ~Deleting() = default;
};

}  // namespace keel
