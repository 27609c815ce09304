#include "broker/retention/topic_size.hpp"

#include <algorithm>

namespace keel::broker {

Result<bool> TopicSize::measure(const QueueView& queues, const Topic& topic, Position end) {
  constexpr int records_per_step = 262'144;
  if (oldest_.empty() && to_refill_.empty() && std::exchange(end_, end) != end) {
    queues_.resize(topic.widest);
    for (std::int32_t id = 0; id < topic.widest; ++id)
      to_refill_.push_back(queue_key(topic.id, id));
  }
  for (int left = records_per_step; left > 0; --left) {
    for (; !to_refill_.empty(); to_refill_.pop_back()) {
      if (const Status read = refill(queues, to_refill_.back()); !read) return read.error();
    }
    // A merge that an earlier call began has an earlier end.
    if (oldest_.empty()) return end_ == end;
    const QueueKey key = oldest_.top().second;
    oldest_.pop();
    std::vector<RecordSize>& ahead = queues_[queue_id_of(key)].ahead;
    count(ahead.back());
    ahead.pop_back();
    to_refill_.push_back(key);
  }
  return false;
}

Status TopicSize::refill(const QueueView& queues, QueueKey key) {
  constexpr std::size_t records_per_read = 256;
  Queue& queue = queues_[queue_id_of(key)];
  while (queue.ahead.empty()) {
    const QueueBounds bounds = queues.queue_bounds(key, end_);
    queue.next = std::max(queue.next, bounds.start);
    if (queue.next >= bounds.end) break;
    std::vector<RecordSize> sizes;
    const Result<QueueOffset> next = queues.read_sizes(
        {.queue = key, .from = queue.next, .before = end_, .max_scanned = records_per_read},
        slice_bytes() / queues_.size(), [&](RecordSize record) { sizes.push_back(record); });
    if (!next) return next.error();
    if (std::exchange(queue.next, *next) == *next) break;
    queue.ahead.assign(sizes.rbegin(), sizes.rend());
  }
  if (queue.ahead.empty()) {
    queue.ahead.shrink_to_fit();
  } else {
    oldest_.emplace(queue.ahead.back().position, key);
  }
  return {};
}

void TopicSize::count(RecordSize record) {
  if (slices_.empty() || slices_.back().bytes + record.bytes > slice_bytes())
    slices_.emplace_back();
  slices_.back().end = record.position + 1;
  slices_.back().bytes += record.bytes;
  for (bytes_ += record.bytes; bytes_ > limit_; slices_.pop_front()) {
    bytes_ -= slices_.front().bytes;
    excess_end_ = slices_.front().end;
  }
}

}  // namespace keel::broker
