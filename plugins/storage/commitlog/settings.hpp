#pragma once

#include <keel/plugin.h>

#include <chrono>
#include <cstdint>
#include <keel/host.hpp>
#include <optional>
#include <span>
#include <string>

namespace keel::storage {

/// The table [storage.commitlog].
struct Settings {
  static std::span<const keel_setting> declared();
  static Settings read(const Host& host);

  std::string path;
  bool sync_flush = false;
  std::chrono::milliseconds flush_interval{};
  std::uint64_t segment_bytes = 0;
  std::uint64_t checkpoint_bytes = 0;
  std::int64_t retention_ms = 0;
  /// A retention that the user has set is a hard limit, and the default is not.
  bool is_retention_set = false;
  std::optional<std::uint64_t> retention_bytes;
  std::uint64_t reserve_bytes = 0;
};

}  // namespace keel::storage
