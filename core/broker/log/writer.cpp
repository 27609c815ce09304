#include "broker/log/writer.hpp"

#include <mutex>

namespace keel::broker {

std::int64_t Writer::add_to(StateCounter counter, std::int64_t amount) {
  return counters_.try_emplace(counter, state_.counters.get(counter)).first->second += amount;
}

void Writer::add_message(QueueKey queue, Message message, AppendBuffer::Body body) {
  message.store_time = store_time_;
  buffer_.add_message(queue, message, body);
  may_use_reserve_ = false;
  if (grown_.empty() || grown_.back() != queue) grown_.push_back(queue);
}

QueueOffset Writer::add_parked(Message message, AppendBuffer::Body body) {
  message.store_time = store_time_;
  message.position = 0;  // Its record's, until it is relocated.
  may_use_reserve_ = false;
  return stage_parked(message, body);
}

QueueOffset Writer::add_relocated(const Message& message) {
  return stage_parked(message, AppendBuffer::Body::copied);
}

QueueOffset Writer::stage_parked(const Message& message, AppendBuffer::Body body) {
  buffer_.add_message(parked_queue, message, body);
  if (parked_ == 0) grown_.push_back(parked_queue);
  const ParkedId parked_id = next_parked_id();
  ++parked_;
  return parked_id;
}

ParkedId Writer::next_parked_id() const {
  return storage_.queue_bounds(parked_queue, end_of_log).end + parked_;
}

std::uint64_t Writer::pending_bytes() const {
  // It can fall below zero once a repair has dropped a change.
  return std::max<std::int64_t>(state_.counters.get(StateCounter::pending_bytes), 0);
}

bool Writer::has_room_for(std::size_t more_bytes) const {
  constexpr std::size_t rest_of_the_append = std::size_t{1} << 20;
  const std::optional<Space> space = storage_.space();
  return !space || space->free >= space->reserve + pending_bytes() + staged_bytes() + more_bytes +
                                      rest_of_the_append;
}

Status Writer::flush() {
  for (const auto& [counter, value] : counters_) put(state_.counters, counter, value);
  if (!changes_.empty()) buffer_.add_record(changes_queue, changes_);
  placements_.resize(buffer_.size());
  if (placements_.empty()) return {};

  const Result<Position> end = storage_.append({.epoch = epoch_,
                                                .time = store_time_,
                                                .records = buffer_.drafts(),
                                                .may_use_reserve = may_use_reserve_,
                                                .pending_bytes = pending_bytes()},
                                               placements_);
  Status outcome;
  if (!end) {
    outcome = end.error();
  } else {
    end_ = *end;
    for (const Counter& counter : counts_) counter.add();
    if (!changes_.empty()) {
      const std::scoped_lock lock{state_mutex_};
      outcome = state_.apply(changes_);
    }
  }
  discard();
  return outcome;
}

void Writer::discard() {
  buffer_.clear();
  changes_.clear();
  counters_.clear();
  counts_.clear();
  parked_ = 0;
  may_use_reserve_ = true;
}

}  // namespace keel::broker
