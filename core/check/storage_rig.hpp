#pragma once

#include <filesystem>
#include <keel/conformance/storage.hpp>

#include "check/plugin_under_test.hpp"

namespace keel::check {

/// Runs any storage by the names of its settings. One that has `path` gets a new folder, and must
/// find its log there again. `retention_size` and `segment_size` are set small.
class AnyStorageRig final : public conformance::StorageRig {
 public:
  /// With `is_small` off, the sizes keep their defaults.
  AnyStorageRig(PluginUnderTest& subject, const std::filesystem::path& scratch,
                bool is_small = true);
  ~AnyStorageRig() override;

  Result<std::unique_ptr<Storage>> open() override;
  bool persistent() const override { return subject_.setting("path") != nullptr; }
  TimeMs now_ms() const override { return subject_.now_ms(); }
  bool damage(const Record& record) override;

 private:
  PluginUnderTest& subject_;
  std::filesystem::path folder_;
  bool is_small_;
};

}  // namespace keel::check
