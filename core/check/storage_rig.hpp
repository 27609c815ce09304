#pragma once

#include <filesystem>
#include <keel/conformance/storage.hpp>
#include <vector>

#include "check/plugin_under_test.hpp"

namespace keel::check {

/// Runs any storage by the names of its settings. One that has `path` gets a new folder, and must
/// find its log there again. `retention_size` and `segment_size` are set small. A wrapper is run
/// around the storage that its setting `wraps` names, which has its default settings otherwise.
class AnyStorageRig final : public conformance::StorageRig {
 public:
  /// With `is_small` off, the sizes keep their defaults.
  AnyStorageRig(PluginUnderTest& subject, const std::filesystem::path& scratch,
                bool is_small = true);
  ~AnyStorageRig() override;

  Result<std::unique_ptr<Storage>> open() override;
  bool persistent() const override { return chain_.front()->setting("path") != nullptr; }
  std::size_t wrappers() const override { return chain_.size() - 1; }
  TimeMs now_ms() const override { return chain_.back()->now_ms(); }
  bool damage(const Record& record) override;

 private:
  Result<Host> host_for(std::size_t layer);
  std::filesystem::path folder_of(std::size_t layer) const {
    return folder_ / std::to_string(layer);
  }

  /// From the storage that keeps the data outwards.
  std::vector<PluginUnderTest*> chain_;
  /// The innermost of what `open` returned last.
  const Storage* keeper_ = nullptr;
  std::filesystem::path folder_;
  bool is_small_;
};

}  // namespace keel::check
