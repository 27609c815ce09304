#pragma once

#include <keel/allocator.h>

#include <keel/result.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "broker/hosting/hosted_plugin.hpp"

namespace keel::broker {

/// The allocator plugins, each created once.
///
/// Threading: any thread.
class Allocators {
 public:
  static Result<std::unique_ptr<Allocators>> create(std::vector<HostedPlugin> plugins);

  bool has(std::string_view name);

  /// Takes over the plugins of `other`, which nobody else uses.
  void swap(Allocators& other);

  /// The index of each queue's owner. A failure or a bad answer is logged and counted, and gives
  /// nothing; an allocator that is not loaded gives an error.
  Result<std::optional<std::vector<std::uint32_t>>> allocate(std::string_view name,
                                                             const keel_allocation& allocation);

 private:
  std::vector<HostedPlugin> plugins_;
  std::vector<std::unique_ptr<void, void (*)(void*)>> instances_;
  std::mutex mutex_;
};

}  // namespace keel::broker
