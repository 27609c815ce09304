#include "broker/log/writer.hpp"

#include <mutex>
#include <utility>

#include "broker/state/errors.hpp"

namespace keel::broker {

std::int64_t Writer::add_to(StateCounter counter, std::int64_t amount) {
  return counters_.try_emplace(counter, state_.counters.get(counter)).first->second += amount;
}

void Writer::stage(QueueKey queue, EncodedMessage& message) {
  drafts_.push_back(message.draft(queue, passes_crc_));
  draft_bytes_ += message.size();
  if (grown_.empty() || grown_.back() != queue) grown_.push_back(queue);
}

void Writer::add_message(QueueKey queue, EncodedMessage& message) {
  message.set_queue_id(queue_id_of(queue));
  message.set_store_time(store_time_);
  may_use_reserve_ = false;
  if (const std::string_view name = message.lite_topic(); !name.empty()) {
    lite_indexer_.note(drafts_.size(), name);
  }
  stage(queue, message);
}

QueueOffset Writer::add_parked(EncodedMessage& message) {
  message.set_store_time(store_time_);
  may_use_reserve_ = false;
  return add_relocated(message);
}

QueueOffset Writer::add_relocated(EncodedMessage& message) {
  stage(parked_queue, message);
  const QueueOffset place = next_parked_id();
  ++parked_;
  return place;
}

void Writer::add_record(QueueKey queue, std::string_view payload) {
  drafts_.push_back({.queue = queue, .payload = {payload}});
  draft_bytes_ += payload.size();
}

ParkedId Writer::next_parked_id() const {
  return storage_.queue_bounds(parked_queue, end_of_log).end + parked_;
}

Status Writer::check_memory(std::string_view what) const {
  // The other half is left to the transports, or no client could get through to free any state.
  if (charged_bytes_ < memory_.limit() / 2) return {};
  return fail(
      Cause::limit_reached,
      "cannot {}: topics, lite topics, groups, timers and leases take half of the broker's memory "
      "budget of {} MiB. Remove some, or give the broker more memory.",
      what, memory_.limit() >> 20);
}

void Writer::charge_state() {
  const std::size_t bytes = state_.bytes();
  if (bytes == charged_bytes_) return;
  memory_.charge(bytes);
  memory_.release(std::exchange(charged_bytes_, bytes));
}

Result<Position> Writer::append() {
  if (!may_use_reserve_ && archive_backlog_.refuses_sends.load(std::memory_order_relaxed))
    return Error{Cause::no_space, "the storage takes no more messages."};
  return storage_.append({.epoch = epoch_,
                          .time = now_,
                          .records = drafts_,
                          .may_use_reserve = may_use_reserve_,
                          .pending_bytes = state_.pending_bytes() + archive_backlog_.reserve_bytes},
                         placements_);
}

Status Writer::flush() {
  lite_indexer_.stage(*this, drafts_, grown_lite_topics_);
  ledger_.stage(*this);
  for (const auto& [counter, value] : counters_) put(state_.counters, counter, value);
  if (!changes_.empty()) add_record(changes_queue, changes_);
  placements_.resize(drafts_.size());
  if (drafts_.empty()) return {};

  const Result<Position> end = append();
  Status outcome;
  if (!end) {
    outcome = archive_backlog_.explain(end.error());
  } else {
    end_ = *end;
    // Only a new message may not use the reserve.
    if (!may_use_reserve_) last_message_at_.store(now_, std::memory_order_relaxed);
    ledger_.confirm();
    for (const auto& count : counts_) count();
    if (!changes_.empty()) {
      const std::scoped_lock lock{state_mutex_};
      outcome = state_.apply(changes_);
      charge_state();
    }
  }
  discard();
  return outcome;
}

void Writer::discard() {
  drafts_.clear();
  draft_bytes_ = 0;
  changes_.clear();
  counters_.clear();
  counts_.clear();
  ledger_.discard();
  lite_indexer_.discard();
  parked_ = 0;
  may_use_reserve_ = true;
}

}  // namespace keel::broker
