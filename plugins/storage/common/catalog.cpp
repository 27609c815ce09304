#include "common/catalog.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <future>
#include <memory>
#include <utility>

namespace keel::storage {

Catalog::Catalog(Layout layout, Tail tail)
    : layout_(std::make_shared<const Layout>(std::move(layout))), tail_(std::move(tail)) {}

LogBounds Catalog::bounds() const {
  const std::scoped_lock lock(mutex_);
  const Extent& tail = tail_.extent();
  return {.start = layout_->start(), .end = tail.end, .epoch = tail.epoch, .time = tail.latest};
}

LogView Catalog::view() const {
  const std::scoped_lock lock(mutex_);
  return view_locked();
}

QueueBounds Catalog::queue_bounds(QueueKey key, Position before) const {
  std::unique_lock lock(mutex_);
  const Tail::Queue* queue = tail_.find(key);
  if (queue == nullptr) return {};
  const QueueOffset start = queue->start;
  if (before >= tail_.extent().start) {
    return {start, queue->first + count_before(queue->entries, before)};
  }
  if (before <= layout_->start()) return {start, start};
  const LayoutPtr layout = layout_;
  lock.unlock();

  // If both the run and its log are damaged, show nothing rather than too much.
  const Result<QueueOffset> end = layout->read_run(layout->run_at(before), [&](const Run& run) {
    const std::optional<DirectoryEntry> listed = run.find(key);
    return listed ? listed->first + count_before(run.entries(*listed), before) : start;
  });
  return {start, end ? std::max(start, *end) : start};
}

bool Catalog::holds(QueueKey queue, QueueOffset offset) const {
  const QueueBounds held = queue_bounds(queue, end_of_log);
  return offset >= held.start && offset < held.end;
}

Status Catalog::look_up(QueueKey key, QueueOffset offset, QueueWindow& window,
                        IndexCheck index_check) const {
  // Held until there is a new view, so that the log cannot be cut and grow again between the two.
  // Released with no lock held, as it may be the last reference to a segment.
  const LayoutPtr previous = std::move(window.view.layout);
  window.entries = {};

  std::unique_lock lock(mutex_);
  window.view = view_locked();
  const Tail::Queue* queue = tail_.find(key);
  const QueueOffset start = queue == nullptr ? 0 : queue->start;
  if (offset < start) {
    lock.unlock();
    return Error{Cause::not_found,
                 fmt::format("offset {} is below the start of its queue. Read from {} or later.",
                             offset, start)};
  }
  if (queue == nullptr || offset >= queue->end()) return {};
  if (offset >= queue->first) {
    const auto count = std::min<std::size_t>(queue->end() - offset, window.wanted);
    std::copy_n(queue->entries.begin() + (offset - queue->first), count, window.copied.begin());
    window.entries = {window.copied.data(), count};
    return {};
  }
  lock.unlock();

  const auto count = window.view.layout->copy_entries(
      key, offset, index_check, std::span{window.copied}.first(window.wanted));
  if (!count) return count.error();
  window.entries = {window.copied.data(), *count};
  return {};
}

Result<bool> Catalog::has_record_at(Position position) const {
  std::unique_lock lock(mutex_);
  if (position < layout_->start()) return false;
  if (position >= tail_.extent().start) return tail_.has_record_at(position);
  const LayoutPtr layout = layout_;
  lock.unlock();

  return layout->read_run(layout->run_at(position), [&](const Run& run) {
    for (const DirectoryEntry& listed : run.directory()) {
      const auto entries = run.entries(listed);
      if (has_entry_at(entries, position)) {
        return holds(listed.queue, listed.first + count_before(entries, position));
      }
    }
    return false;
  });
}

LogView Catalog::find_key_in_tail(std::uint64_t hash, std::vector<Position>& positions) const {
  const std::scoped_lock lock(mutex_);
  positions = tail_.find_key(hash);
  return view_locked();
}

LogView Catalog::find_hashes_in_tail(std::uint32_t bits, std::vector<std::uint64_t>& hashes) const {
  const std::scoped_lock lock(mutex_);
  hashes = tail_.find_hashes(bits);
  return view_locked();
}

void Catalog::place(std::span<const RecordDraft> records, std::span<Placement> placements) {
  const std::scoped_lock lock(mutex_);
  tail_.place(records, placements);
}

Position Catalog::publish(std::string_view frames) {
  const std::scoped_lock lock(mutex_);
  while (!frames.empty()) {
    const Frame frame(frames.data());
    assert(frame.position() == tail_.extent().end);
    tail_.add(frame);
    frames.remove_prefix(frame.size());
  }
  return tail_.extent().end;
}

RunPtr Catalog::freeze() {
  const std::scoped_lock lock(mutex_);
  if (tail_.extent().empty()) return nullptr;
  RunPtr run = tail_.freeze();
  edit_layout_locked([&](Layout& layout) { layout.runs.push_back(run); });
  return run;
}

void Catalog::start_segment(Segment segment) {
  LayoutPtr old;
  const std::scoped_lock lock(mutex_);
  assert(segment.start <= tail_.extent().start);
  old = edit_layout_locked([&](Layout& layout) {
    std::erase_if(layout.segments, [&](const Segment& s) { return s.start >= segment.start; });
    layout.segments.push_back(std::move(segment));
  });
}

Result<TruncatedLog> Catalog::plan_truncation(Position end) const {
  const LogView log = view();
  return TruncatedLog::before(end, *log.layout, log.end);
}

void Catalog::cut_to(TruncatedLog truncated) {
  std::unique_lock lock(mutex_);
  truncated.layout.damage_listener = layout_->damage_listener;
  LayoutPtr old =
      std::exchange(layout_, std::make_shared<const Layout>(std::move(truncated.layout)));
  std::swap(tail_, truncated.tail);
  lock.unlock();

  const std::future<void> readers_left = old->readers->get_future();
  old.reset();
  readers_left.wait();
}

void Catalog::set_damage_listener(DamageListener damage_listener) {
  const std::scoped_lock lock(mutex_);
  edit_layout_locked([&](Layout& layout) { layout.damage_listener = std::move(damage_listener); });
}

void Catalog::replace_segment_bytes(const SharedBytes& old, const SharedBytes& fresh) {
  LayoutPtr released_after_the_lock;
  const std::scoped_lock lock(mutex_);
  released_after_the_lock = edit_layout_locked([&](Layout& layout) {
    for (Segment& segment : layout.segments) {
      if (segment.bytes.data == old.data) segment.bytes = fresh;
    }
  });
}

void Catalog::replace_run(const RunPtr& run) {
  LayoutPtr old;
  const std::scoped_lock lock(mutex_);
  const std::size_t index = layout_->run_at(run->extent().start);
  if (run->extent().start < layout_->start() || index == layout_->runs.size()) return;
  old = edit_layout_locked([&](Layout& layout) { layout.runs[index] = run; });
}

Result<LayoutPtr> Catalog::expire_before(Position limit) {
  const LayoutPtr seen = view().layout;
  const Position start = seen->segment_at(std::max(limit, seen->start())).start;
  if (start == seen->start()) return LayoutPtr();
  const Result<RunPtr> last_expired = seen->checkpoint_of(seen->run_at(start - 1));
  if (!last_expired) return last_expired.error();

  const std::scoped_lock lock(mutex_);
  if (start <= layout_->start()) return LayoutPtr();
  tail_.expire_through(**last_expired);
  return edit_layout_locked([&](Layout& layout) {
    std::erase_if(layout.segments, [&](const Segment& segment) { return segment.start < start; });
    std::erase_if(layout.runs, [&](const RunPtr& run) { return run->extent().start < start; });
    layout.last_expired = *last_expired;
  });
}

void Catalog::set_queue_start(QueueKey queue, QueueOffset start) {
  const std::scoped_lock lock(mutex_);
  tail_.set_queue_start(queue, start);
}

void Catalog::drop_queue(QueueKey queue) {
  const std::scoped_lock lock(mutex_);
  tail_.drop_queue(queue);
}

LogView Catalog::view_locked() const {
  return {.layout = layout_, .tail_start = tail_.extent().start, .end = tail_.extent().end};
}

LayoutPtr Catalog::edit_layout_locked(FunctionRef<void(Layout&)> edit) {
  auto edited = std::make_shared<Layout>(*layout_);
  edit(*edited);
  return std::exchange(layout_, std::move(edited));
}

}  // namespace keel::storage
