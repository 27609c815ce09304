#include "commitlog/spare_file.hpp"

#include <algorithm>

namespace keel::storage {
namespace {

/// Room for some 50,000 offset commits.
constexpr std::uint64_t max_spare_bytes = std::uint64_t{4} << 20;
constexpr std::uint64_t least_release_bytes = std::uint64_t{64} << 10;

}  // namespace

Result<SpareFile> SpareFile::open(const std::string& path, std::uint64_t reserve_bytes) {
  Result<File> file = File::open(path, File::Mode::write_or_create);
  if (!file) return file.error();
  const Result<std::uint64_t> size = file->size();
  if (!size) return size.error();
  return SpareFile(std::move(*file), std::min(reserve_bytes, max_spare_bytes), *size);
}

void SpareFile::refill() {
  if (held_ < wanted_ && file_.allocate(0, wanted_)) held_ = wanted_;
}

bool SpareFile::release(std::uint64_t size) {
  if (held_ == 0) return false;
  held_ -= std::min(held_, std::max(size, least_release_bytes));
  return file_.truncate(held_).ok();
}

}  // namespace keel::storage
