#pragma once

#include <algorithm>
#include <deque>
#include <iterator>
#include <keel/client/push_consumer.hpp>
#include <map>

#include "client/records.hpp"

namespace keel::client {

/// The messages that were pulled from one queue and that the listener has not finished yet.
///
/// Threading: one caller at a time.
class MessageCache {
 public:
  explicit MessageCache(QueueOffset start) : next_(start) {}

  /// Where the next pull starts.
  QueueOffset next() const { return next_; }
  QueueOffset first_unfinished() const { return sizes_.empty() ? next_ : sizes_.begin()->first; }
  std::size_t messages() const { return sizes_.size(); }
  std::size_t bytes() const { return bytes_; }
  bool has_waiting() const { return !waiting_.empty(); }

  /// Whether a whole pull would stay within the limits.
  bool has_room(const FlowControl& flow) const {
    if (sizes_.empty()) return true;
    return std::ssize(sizes_) + flow.pull_batch <= flow.max_cached_messages &&
           bytes_ < flow.max_cached_bytes &&
           last_added_ - first_unfinished() + flow.pull_batch <= flow.max_offset_span;
  }

  void add(std::vector<Received> pulled, QueueOffset next) {
    for (Received& message : pulled) {
      const auto [entry, is_new] = sizes_.emplace(message.offset, size_of(message));
      if (!is_new) continue;
      bytes_ += entry->second;
      last_added_ = message.offset;
      waiting_.push_back(std::move(message));
    }
    next_ = next;
  }

  std::vector<Received> take(std::int32_t most) {
    const auto end = waiting_.begin() + std::min<std::ptrdiff_t>(most, std::ssize(waiting_));
    std::vector<Received> taken{std::move_iterator{waiting_.begin()}, std::move_iterator{end}};
    waiting_.erase(waiting_.begin(), end);
    return taken;
  }

  /// For messages that were taken. The first `finished` are done, and the others wait again.
  void settle(std::vector<Received> taken, std::size_t finished) {
    for (std::size_t i = taken.size(); i > finished; --i) {
      if (sizes_.contains(taken[i - 1].offset)) waiting_.push_front(std::move(taken[i - 1]));
    }
    for (std::size_t i = 0; i < finished; ++i) {
      if (const auto entry = sizes_.extract(taken[i].offset)) bytes_ -= entry.mapped();
    }
  }

  /// Continues at `next`, and forgets the messages from offset `first_forgotten` on.
  void move(QueueOffset next, QueueOffset first_forgotten) {
    std::erase_if(waiting_, [&](const Received& one) { return one.offset >= first_forgotten; });
    for (auto entry = sizes_.lower_bound(first_forgotten); entry != sizes_.end();) {
      bytes_ -= entry->second;
      entry = sizes_.erase(entry);
    }
    last_added_ = std::min(last_added_, next);
    next_ = next;
  }

 private:
  std::deque<Received> waiting_;
  /// Of every unfinished message, by offset.
  std::map<QueueOffset, std::size_t> sizes_;
  std::size_t bytes_ = 0;
  QueueOffset last_added_ = 0;
  QueueOffset next_;
};

}  // namespace keel::client
