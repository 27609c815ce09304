#include "commitlog/active_segment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace keel::storage {
namespace {

// The space reserved at a time doubles between these two sizes, so that a small store stays small
// and a busy one rarely allocates.
constexpr std::uint64_t min_step_bytes = std::uint64_t{1} << 20;
constexpr std::uint64_t max_step_bytes = std::uint64_t{64} << 20;

/// A larger step would hold up the one sync that has to write it.
constexpr std::uint64_t zeroing_step_bytes = std::uint64_t{128} << 10;

}  // namespace

ActiveSegment::ActiveSegment(const NumberedFiles& files, File file, Segment segment,
                             std::uint64_t written)
    : files_(&files),
      file_(std::move(file)),
      segment_(std::move(segment)),
      written_(written),
      granted_(written) {}

Result<ActiveSegment> ActiveSegment::open(const NumberedFiles& files, Position start, Position end,
                                          std::uint64_t capacity) {
  const std::string path = files.path(start);
  Result<File> file = File::open(path, File::Mode::write_or_create);
  if (!file) return file.error();
  Result<SharedBytes> bytes = file->map(std::max(capacity, end - start));
  if (!bytes) return bytes.error();
  return ActiveSegment(files, std::move(*file),
                       {.start = start, .bytes = std::move(*bytes), .name = path}, end - start);
}

Status ActiveSegment::make_room(std::uint64_t size, const Settings& settings,
                                const Append& append) {
  const bool may_use_reserve = append.may_use_reserve;
  const std::uint64_t reserve = settings.reserve_bytes + append.pending_bytes;
  const std::uint64_t missing = std::max(written_ + size, granted_) - granted_;
  if (missing == 0 && (may_use_reserve || !in_reserve_)) return {};

  const Result<std::uint64_t> free = free_bytes(files_->folder());
  if (!free) return free.error();
  in_reserve_ = *free < reserve + missing;
  if (in_reserve_ && !may_use_reserve) {
    return Error{Cause::no_space,
                 fmt::format("the disk of {} is too full for {} more bytes: {} are free, and "
                             "{} are kept for the broker's own records (storage.commitlog.reserve, "
                             "plus the pending messages). "
                             "Free some space, or lower retention or retention_size.",
                             files_->folder(), size, *free, reserve)};
  }
  if (missing == 0) return {};

  const std::uint64_t step =
      std::min({std::clamp(granted_, min_step_bytes, max_step_bytes),
                segment_.bytes.size - granted_, in_reserve_ ? 0 : *free - reserve});
  const std::uint64_t growth = std::max(missing, step);
  // Allocating blocks ahead saves each small sync from doing it. Under async flush it does harm: it
  // reads the file system's bitmaps, and so stalls the writer behind all that a large sync has
  // queued.
  if (settings.sync_flush) {
    if (Status allocated = file_.allocate(granted_, growth); !allocated) return allocated;
  }
  granted_ += growth;
  return {};
}

Status ActiveSegment::write(std::string_view frames) {
  Status status = file_.write_at(written_, frames);
  if (status) written_ += frames.size();
  return status;
}

void ActiveSegment::zero_ahead(std::uint64_t append_bytes) {
  static const std::string zeros(zeroing_step_bytes, '\0');
  if (append_bytes > zeroing_step_bytes / 4 || written_ + append_bytes <= zeroed_) return;
  const std::uint64_t start = std::max(written_, zeroed_);
  zeroed_ = std::min(start + zeroing_step_bytes, granted_);
  // If this fails, the space still reads as zeros, and the next syncs are only slower.
  (void)file_.write_at(start, std::string_view{zeros}.substr(0, zeroed_ - start));
}

Status ActiveSegment::trim() {
  granted_ = written_;
  zeroed_ = written_;
  return file_.truncate(written_);
}

}  // namespace keel::storage
