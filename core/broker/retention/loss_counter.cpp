#include "broker/retention/loss_counter.hpp"
#include "broker/log/queue_view.hpp"

namespace keel::broker {

TimeMs LossCounter::run(TimeMs now) {
  constexpr TimeMs shortest_interval_ms = 1'000;
  if (!log_.is_open()) return never;
  if (!walk_) {
    const std::pair present{log_.epoch(), storage_.bounds().start};
    if (!is_requested_.load() && (present.second == 0 || present == covered_)) return never;
    if (now < next_pass_) return next_pass_;
    next_pass_ = now + shortest_interval_ms;
    covered_ = present;
    is_requested_.store(false);
    walk_.emplace();
  }

  std::vector<GroupQueue> readers = walk_->step(log_);
  if (walk_->is_finished()) walk_.reset();
  std::erase_if(readers, [&](GroupQueue reader) {
    const auto state = log_.read();
    return uncounted_losses(*state, reader, queue_start(storage_, *state, reader.queue)) == 0;
  });
  if (readers.empty()) return now;

  const Status counted = log_.write_step([&](Writer& writer) {
    for (const GroupQueue reader : readers) writer.count_losses(reader);
    return Status{};
  });
  if (!counted) {
    walk_.reset();
    covered_ = {};
  }
  return now;
}

}  // namespace keel::broker
