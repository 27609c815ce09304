#include "common/tail.hpp"

#include <algorithm>
#include <utility>

namespace keel::storage {
namespace {

/// Empties the vector. It keeps room for as many entries again, but frees what an old burst left.
template <typename T>
void clear_for_reuse(std::vector<T>& entries) {
  const bool oversized = entries.capacity() > 4 * entries.size();
  entries.clear();
  if (oversized) entries.shrink_to_fit();
}

}  // namespace

void Tail::Queue::restart_at(QueueOffset offset) {
  start = offset;
  first = offset;
  entries.clear();
}

Tail::Tail(const Run& previous) : extent_(previous.extent()) {
  extent_.start = extent_.end;
  queues_.reserve(previous.directory().size());
  for (const DirectoryEntry& listed : previous.directory()) {
    queues_.emplace(listed.queue, Queue{.start = listed.start, .first = listed.end()});
  }
}

const Tail::Queue* Tail::find(QueueKey queue) const {
  const auto found = queues_.find(queue);
  return found == queues_.end() ? nullptr : &found->second;
}

bool Tail::has_record_at(Position position) const {
  return std::ranges::any_of(
      queues_, [&](const auto& queue) { return has_entry_at(queue.second.entries, position); });
}

void Tail::place(std::span<const RecordDraft> records, std::span<Placement> placements) {
  ++placing_;
  Position position = extent_.end;
  for (std::size_t i = 0; i < records.size(); ++i) {
    Queue& queue = queues_[records[i].queue];
    if (std::exchange(queue.placing, placing_) != placing_) queue.placed = 0;
    placements[i] = {.position = position, .offset = queue.end() + queue.placed++};
    position += Frame::size_of(records[i]);
  }
}

void Tail::add(const Frame& frame) {
  Queue& queue = queues_[frame.queue()];
  // Recovery meets a jump where earlier records have expired, or the start had been set.
  if (frame.offset() != queue.end()) queue.restart_at(frame.offset());
  queue.entries.push_back(
      {.position = frame.position(), .size = frame.size(), .tag_hash = frame.tag_hash()});
  for (std::size_t i = 0; i < frame.key_count(); ++i) {
    keys_.push_back({.hash = frame.key_hash(i), .position = frame.position()});
  }

  if (extent_.empty()) extent_.earliest = frame.time();
  extent_.latest = frame.time();
  extent_.epoch = frame.epoch();
  extent_.end += frame.size();
}

RunPtr Tail::freeze() {
  std::vector<QueueSlice> slices;
  slices.reserve(queues_.size());
  for (const auto& [key, queue] : queues_) {
    slices.push_back(
        {.queue = key, .start = queue.start, .first = queue.first, .entries = queue.entries});
  }
  RunPtr run = Run::build(extent_, std::move(slices), keys_);

  for (auto& [key, queue] : queues_) {
    queue.first = queue.end();
    clear_for_reuse(queue.entries);
  }
  clear_for_reuse(keys_);
  extent_.start = extent_.end;
  return run;
}

void Tail::expire_through(const Run& expired) {
  for (const DirectoryEntry& listed : expired.directory()) {
    const auto found = queues_.find(listed.queue);
    if (found != queues_.end()) found->second.start = std::max(found->second.start, listed.end());
  }
}

void Tail::set_queue_start(QueueKey key, QueueOffset start) {
  Queue& queue = queues_[key];
  if (queue.start == queue.end() && start > queue.end()) queue.restart_at(start);
}

}  // namespace keel::storage
