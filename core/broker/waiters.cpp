#include "broker/waiters.hpp"

namespace keel::broker {

void Waiters::changed(std::span<const Subject> subjects) {
  const std::scoped_lock lock{mutex_};
  const std::uint64_t change = ++changes_;
  for (const Subject subject : subjects) {
    Watched& watched = subjects_[subject];
    watched.last_change = change;
    for (const auto& [id, wake] : watched.waiters) wake();
    watched.waiters.clear();
  }
}

WaitId Waiters::wait(const WaitPoint& point, std::function<void()> wake) {
  const std::scoped_lock lock{mutex_};
  const WaitId id = ++last_id_;
  Watched& watched = subjects_[point.subject];
  if (watched.last_change > point.seen) {
    wake();
  } else {
    watched.waiters.emplace(id, std::move(wake));
  }
  return id;
}

void Waiters::cancel(const WaitPoint& point, WaitId wait) {
  const std::scoped_lock lock{mutex_};
  subjects_[point.subject].waiters.erase(wait);
}

}  // namespace keel::broker
