// [storage.my_plugin] keeps the log on the heap, in the plainest way that follows every rule in
// <keel/storage.hpp>. Replace its parts one by one, and run `keel plugin check` after each.

#include <deque>
#include <map>
#include <mutex>
#include <random>
#include <vector>

#include "frame.hpp"

namespace {

using namespace keel;

Error damaged_at(Position position) {
  return {Cause::damaged, "no sound record starts at position " + std::to_string(position)};
}

/// Of frames that are in the log's order: the first at or past `position`.
auto first_from(const std::deque<FramePtr>& frames, Position position) {
  return std::ranges::partition_point(
      frames, [&](const FramePtr& frame) { return frame->header().position < position; });
}

class HeapStorage final : public Storage {
 public:
  explicit HeapStorage(Host host) : retention_bytes_(host.number("retention_size")) {}

  StorageTraits traits() const override { return {.identity = identity_}; }

  LogBounds bounds() const override {
    const std::scoped_lock lock{mutex_};
    return bounds_locked();
  }

  Result<Position> append(const Append& append, std::span<Placement> placements) override {
    const std::scoped_lock lock{mutex_};
    for (std::size_t i = 0; i < append.records.size(); ++i) {
      const RecordDraft& draft = append.records[i];
      placements[i] = {bounds_locked().end, queue_of(draft.queue).end()};
      const Header header{.position = placements[i].position,
                          .queue = draft.queue,
                          .offset = placements[i].offset,
                          .time = append.time,
                          .epoch = append.epoch,
                          .tag_hash = draft.tag_hash,
                          .ends_append = i + 1 == append.records.size()};
      index(log_.emplace_back(std::make_shared<Frame>(header, draft)));
    }
    return bounds_locked().end;
  }

  void sync(Position /*end*/, std::function<void(Status)> done) override { done({}); }

  Result<QueueOffset> read_queue(const QueueRead& read, RecordVisitor visit) const override {
    std::unique_lock lock{mutex_};
    if (read.from < queue_of(read.queue).start) return Error{Cause::not_found, "it has expired"};
    const std::uint64_t cuts_before = cuts_;
    QueueOffset next = read.from;
    for (std::size_t passed = 0; passed < read.max_scanned && cuts_ == cuts_before; ++passed) {
      const FramePtr frame = queue_of(read.queue).at(next);
      if (!frame || frame->header().position >= read.before) break;
      ++next;
      if (!read.tag_hashes.empty() &&
          !std::ranges::binary_search(read.tag_hashes, frame->header().tag_hash)) {
        continue;
      }
      lock.unlock();
      if (!frame->is_sound()) return damaged_at(frame->header().position);
      if (visit(frame->record()) == Visit::stop) break;
      lock.lock();
    }
    return next;
  }

  Status read_at(Position position, FunctionRef<void(const Record&)> visit) const override {
    std::unique_lock lock{mutex_};
    const auto found = first_from(log_, position);
    if (found == log_.end() || (*found)->header().position != position || !is_queued(*found)) {
      return Error{Cause::not_found, "no record starts at position " + std::to_string(position)};
    }
    const FramePtr frame = *found;  // NOLINT(performance-unnecessary-copy-*): it outlives the lock.
    lock.unlock();
    if (!frame->is_sound()) return damaged_at(position);
    visit(frame->record());
    return {};
  }

  Status find_by_key(const KeySearch& search, RecordVisitor visit) const override {
    std::unique_lock lock{mutex_};
    std::vector<FramePtr> hits;
    std::copy_if(log_.rbegin(), log_.rend(), std::back_inserter(hits), [&](const FramePtr& frame) {
      const Header& header = frame->header();
      return header.position < search.before && header.time >= search.earliest &&
             header.time <= search.latest && frame->has_key(search.key_hash) && is_queued(frame);
    });
    lock.unlock();
    for (const FramePtr& frame : hits) {
      if (!frame->is_sound()) return damaged_at(frame->header().position);
      if (visit(frame->record()) == Visit::stop) break;
    }
    return {};
  }

  Result<QueueOffset> find_by_time(QueueKey key, TimeMs time) const override {
    const std::scoped_lock lock{mutex_};
    const Queue& queue = queue_of(key);
    const auto found = std::ranges::partition_point(
        queue.frames, [&](const FramePtr& frame) { return frame->header().time < time; });
    return queue.start + (found - queue.frames.begin());
  }

  QueueBounds queue_bounds(QueueKey key, Position before) const override {
    const std::scoped_lock lock{mutex_};
    const Queue& queue = queue_of(key);
    return {queue.start, queue.start + (first_from(queue.frames, before) - queue.frames.begin())};
  }

  void set_queue_start(QueueKey key, QueueOffset start) override {
    const std::scoped_lock lock{mutex_};
    Queue& queue = queues_[key];
    if (queue.frames.empty()) queue.start = std::max(queue.start, start);
  }

  void drop_queue(QueueKey key) override {
    const std::scoped_lock lock{mutex_};
    queues_.erase(key);
  }

  Position retention_goal() override {
    const std::scoped_lock lock{mutex_};
    const Position end = bounds_locked().end;
    return append_start_before(end - std::min(end, retention_bytes_));
  }

  void expire(Position floor) override {
    const Position goal = retention_goal();
    const std::scoped_lock lock{mutex_};
    const Position start = append_start_before(std::min(floor, goal));
    for (; expired_.end < start; log_.pop_front()) {
      const Header& header = log_.front()->header();
      if (is_queued(log_.front())) {
        queues_[header.queue].frames.pop_front();
        ++queues_[header.queue].start;
      }
      expired_ends_[header.queue] = header.offset + 1;
      expired_ = {.end = log_.front()->end(), .epoch = header.epoch, .time = header.time};
    }
  }

  Status read_raw(Position from, std::size_t enough,
                  FunctionRef<void(std::string_view)> visit) const override {
    std::unique_lock lock{mutex_};
    const LogBounds log = bounds_locked();
    if (from < log.start || from > log.end) return Error{Cause::not_found, "it is outside the log"};
    if (from == log.end) return {};
    std::string bytes;
    std::size_t whole = 0;
    for (auto at = first_from(log_, from); at != log_.end(); ++at) {
      const Frame& frame = **at;
      if (frame.header().position != from + bytes.size() || !frame.is_sound()) break;
      if (whole > 0 && frame.end() - from > enough) break;
      bytes += frame.bytes();
      if (frame.header().ends_append != 0) whole = bytes.size();
    }
    lock.unlock();
    if (whole == 0) return damaged_at(from);
    visit({bytes.data(), whole});
    return {};
  }

  Result<Position> append_raw(std::string_view appends,
                              FunctionRef<void(const Record&)> visit) override {
    LogBounds log = bounds();
    std::vector<FramePtr> frames;
    while (!appends.empty()) {
      const FramePtr frame = frames.emplace_back(Frame::take(appends));
      if (!frame) return damaged_at(log.end);
      const Header& header = frame->header();
      const bool is_cut_short = appends.empty() && header.ends_append == 0;
      if (header.position != log.end || header.epoch < log.epoch || header.time < log.time ||
          is_cut_short) {
        return damaged_at(log.end);
      }
      log = {.end = frame->end(), .epoch = header.epoch, .time = header.time};
    }
    std::unique_lock lock{mutex_};
    for (const FramePtr& frame : frames) index(log_.emplace_back(frame));
    lock.unlock();
    for (const FramePtr& frame : frames) visit(frame->record());
    return log.end;
  }

  Status truncate(Position end) override {
    const std::scoped_lock lock{mutex_};
    if (append_start_before(end) != end) {
      return Error{Cause::invalid_argument, "no append starts at " + std::to_string(end)};
    }
    log_.erase(first_from(log_, end), log_.end());
    rebuild_queues();
    return {};
  }

  Status restart_at(Position start) override {
    if (start > max_restart_position) return Error{Cause::invalid_argument, "it is too far"};
    const std::scoped_lock lock{mutex_};
    log_.clear();
    expired_ends_.clear();
    expired_ = {.end = start};
    rebuild_queues();
    return {};
  }

  Result<std::string> note() const override { return note_; }

  Status keep_note(std::string_view note) override {
    note_ = note;
    return {};
  }

 private:
  struct Queue {
    QueueOffset start = 0;
    std::deque<FramePtr> frames;

    QueueOffset end() const { return start + std::ssize(frames); }
    FramePtr at(QueueOffset offset) const {
      return offset >= start && offset < end() ? frames[offset - start] : nullptr;
    }
  };

  // These all need the lock.

  LogBounds bounds_locked() const {
    if (log_.empty()) return {expired_.end, expired_.end, expired_.epoch, expired_.time};
    const Frame& last = *log_.back();
    return {expired_.end, last.end(), last.header().epoch, last.header().time};
  }

  const Queue& queue_of(QueueKey key) const {
    static const Queue unknown;
    const auto found = queues_.find(key);
    return found == queues_.end() ? unknown : found->second;
  }

  bool is_queued(const FramePtr& frame) const {
    return queue_of(frame->header().queue).at(frame->header().offset) == frame;
  }

  /// The last edge between appends that is not past `position`, or else the log's start.
  Position append_start_before(Position position) const {
    for (auto at = std::reverse_iterator{first_from(log_, position)}; at != log_.rend(); ++at) {
      if ((*at)->header().ends_append != 0 && (*at)->end() <= position) return (*at)->end();
    }
    return expired_.end;
  }

  void index(const FramePtr& frame) {
    Queue& queue = queues_[frame->header().queue];
    if (queue.end() != frame->header().offset) queue = {.start = frame->header().offset};
    queue.frames.push_back(frame);
  }

  void rebuild_queues() {
    ++cuts_;
    queues_.clear();
    for (const auto& [key, end] : expired_ends_) queues_[key].start = end;
    for (const FramePtr& frame : log_) index(frame);
  }

  const std::uint64_t retention_bytes_;
  const std::uint64_t identity_ = std::mt19937_64{std::random_device{}()}() | 1;
  std::string note_;

  mutable std::mutex mutex_;
  std::deque<FramePtr> log_;
  std::map<QueueKey, Queue> queues_;
  /// How the log, and each queue, ended in the part that is gone.
  LogBounds expired_;
  std::map<QueueKey, QueueOffset> expired_ends_;
  /// A read stops when this changes, so that it never mixes two logs.
  std::uint64_t cuts_ = 0;
};

Result<std::unique_ptr<Storage>> create(Host host) { return {std::make_unique<HeapStorage>(host)}; }

constexpr std::array settings{
    keel_setting{.name = "retention_size",
                 .type = KEEL_SETTING_SIZE,
                 .default_value = R"("256MiB")",
                 .help = "The oldest records are deleted when the log grows past this size."}};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::storage_plugin<create>({.name = "my_plugin",
                                       .version = "0.1",
                                       .summary = "Keeps the log on the heap.",
                                       .settings = settings});
}
