// [storage.memory]: the same log as on disk, kept on the heap and gone when the broker stops.
#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <keel/storage.hpp>
#include <limits>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string_view>
#include <utility>

#include "common/log_storage.hpp"
#include "common/random_number.hpp"

namespace keel::storage {
namespace {

/// Retention frees a segment at a time, so the limit is cut into many.
constexpr std::int64_t segments_per_log = 32;
constexpr std::int64_t max_segment_bytes = std::int64_t{16} << 20;

class MemoryStorage final : public LogStorage {
 public:
  MemoryStorage(Host host, std::int64_t retention_bytes)
      : LogStorage(Layout{.segments = {Segment{}}}, Tail(0)),
        host_(host),
        retention_bytes_(retention_bytes),
        segment_bytes_(
            std::clamp(retention_bytes / segments_per_log, min_segment_bytes, max_segment_bytes)) {}

  StorageTraits traits() const override { return {.identity = identity_}; }

  Result<Position> append(const Append& append, std::span<Placement> placements) override {
    const Result<std::size_t> size = measure(append, placements);
    if (!size) return size.error();

    const std::span<char> frames = take_room(*size);
    catalog().place(append.records, placements);
    Frame::encode(append, placements, frames.data());
    return catalog().publish({frames.data(), frames.size()});
  }

  void sync(Position /*end*/, std::function<void(Status)> done) override { done({}); }

  Position retention_goal() override {
    const LogView view = catalog().view();
    return view.layout->start_within(retention_bytes_, view.end);
  }

  void expire(Position floor) override {
    const std::shared_lock lock(cutting_, std::try_to_lock);
    if (!lock) return;
    const Result<LayoutPtr> expired = catalog().expire_before(std::min(floor, retention_goal()));
    if (!expired) host_.error(expired.error().message);
  }

  Status truncate(Position end) override {
    if (end == bounds().end) return {};
    const std::scoped_lock lock(cutting_);
    return cut_to(catalog().plan_truncation(end));
  }

  Result<std::string> note() const override { return note_; }

  Status keep_note(std::string_view note) override {
    note_ = note;
    return {};
  }

  Status restart_at(Position start) override {
    const std::scoped_lock lock(cutting_);
    return cut_to(TruncatedLog::empty_at(start));
  }

 private:
  Result<Position> append_frames(std::string_view frames, TimeMs /*latest*/) override {
    frames.copy(take_room(frames.size()).data(), frames.size());
    return catalog().publish(frames);
  }

  Status cut_to(Result<TruncatedLog> truncated) {
    if (!truncated) return truncated.error();
    catalog().cut_to(std::move(*truncated));
    room_ = {};  // The next append starts a segment, so no byte is ever written twice.
    return {};
  }

  std::span<char> take_room(std::size_t size) {
    if (size > room_.size()) start_segment(std::max(size, segment_bytes_));
    return std::exchange(room_, room_.subspan(size)).first(size);
  }

  void start_segment(std::size_t capacity) {
    const auto bytes = allocate_bytes(capacity);
    catalog().freeze();
    const SharedBytes shared{bytes, capacity};
    catalog().start_segment(
        {.start = bounds().end, .bytes = shared, .name = "a segment in memory"});
    room_ = {bytes.get(), capacity};
  }

  Host host_;
  std::uint64_t retention_bytes_;
  std::size_t segment_bytes_;
  std::uint64_t identity_ = random_number();
  std::string note_;
  /// Keeps `expire` away from a log that is being cut.
  std::shared_mutex cutting_;
  /// What is left of the last segment.
  std::span<char> room_;
};

Result<std::unique_ptr<Storage>> create(Host host) {
  return {std::make_unique<MemoryStorage>(host, host.number("retention_size"))};
}

constexpr std::array settings{
    keel_setting{.name = "retention_size",
                 .type = KEEL_SETTING_SIZE,
                 .default_value = R"("256MiB")",
                 .help = "The oldest records are deleted when the log grows past this size.",
                 .min = min_segment_bytes,
                 .max = std::numeric_limits<std::int64_t>::max()},
};

}  // namespace
}  // namespace keel::storage

const keel_plugin* keel_plugin_entry() {
  return keel::storage_plugin<keel::storage::create>(
      {.name = "memory",
       .version = KEEL_VERSION,
       .summary = "Keeps the log in memory. Everything is lost when the broker stops.",
       .settings = keel::storage::settings});
}
