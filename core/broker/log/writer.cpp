#include "broker/log/writer.hpp"

#include <mutex>

namespace keel::broker {

std::size_t Writer::add_message(QueueKey queue, Message message, Staging::Body body) {
  message.store_time = store_time_;
  staging_.add_message(queue, message, body);
  may_use_reserve_ = false;
  if (grown_.empty() || grown_.back() != queue) grown_.push_back(queue);
  return staging_.size() - 1;
}

Status Writer::flush() {
  if (!changes_.empty()) staging_.add_record(changes_queue, changes_);
  placements_.resize(staging_.size());
  if (placements_.empty()) return {};

  const Result<Position> end = storage_.append({.epoch = epoch_,
                                                .time = store_time_,
                                                .records = staging_.drafts(),
                                                .may_use_reserve = may_use_reserve_},
                                               placements_);
  Status outcome;
  if (!end) {
    outcome = end.error();
  } else {
    end_ = *end;
    if (!changes_.empty()) {
      const std::scoped_lock lock{state_mutex_};
      outcome = state_.apply(changes_);
    }
  }
  discard();
  return outcome;
}

void Writer::discard() {
  staging_.clear();
  changes_.clear();
  may_use_reserve_ = true;
}

}  // namespace keel::broker
