#pragma once

#include <filesystem>
#include <keel/archive.hpp>
#include <string>

namespace keel::node {

/// The archived objects in a backup. Each is a file in its folder `keel-archive`, with dots for
/// the slashes of its name. A finished file never changes.
///
/// Ownership: the caller holds the backup's lock.
class BackedUpObjects final : public Archive {
 public:
  explicit BackedUpObjects(const std::string& backup)
      : folder_(std::filesystem::path{backup} / "keel-archive") {}

  ArchiveTraits traits() const override { return {folder_.string(), true}; }
  Status put(std::string_view name, std::string_view bytes) override;
  Result<std::string> read(std::string_view name, std::uint64_t offset, std::size_t size) override;
  Status list(std::string_view prefix, FunctionRef<void(const ListedObject&)> visit) override;
  Status remove(std::string_view name) override;

  /// The folder may share a disk with a broker, which a hopeless copy must not fill.
  Status check_has_room(std::uint64_t bytes) const;

 private:
  std::filesystem::path path_of(std::string_view name) const;

  const std::filesystem::path folder_;
};

}  // namespace keel::node
