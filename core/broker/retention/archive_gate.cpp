#include "broker/retention/archive_gate.hpp"

#include <algorithm>

namespace keel::broker {

Position ArchiveGate::admit(Position due, bool creeps, TimeMs now) {
  const ArchiveProgress progress = log_.read()->archive.get(State::only_row);
  ask_archiver(progress.is_used && log_.is_open() ? due : 0,
               std::max(progress.archived_to, storage_.bounds().start), creeps, now);

  // A truncation can take the row back.
  awaited_ = std::min(awaited_, progress.archived_to);
  safe_ = wait_.is_safe() ? awaited_ : std::min(safe_, progress.archived_to);
  if (safe_ < std::min(due, progress.archived_to) && !wait_.is_waiting()) {
    awaited_ = progress.archived_to;
    wait_.start();
  }
  return progress.is_used ? std::min(due, safe_) : due;
}

void ArchiveGate::ask_archiver(Position due, Position archived_to, bool creeps, TimeMs now) {
  constexpr TimeMs small_object_interval_ms = 3'600'000;
  constexpr TimeMs patience_without_reserve_ms = 1'000;
  constexpr std::uint64_t objects_without_reserve = 4;

  const bool is_too_little =
      creeps && due < archived_to + object_bytes_ && now - asked_at_ < small_object_interval_ms;
  const Position wanted = is_too_little ? std::min(due, wanted_.load()) : due;
  if (wanted_.exchange(wanted) < wanted && wanted > archived_to) {
    asked_at_ = now;
    archive_scheduler_.run_by(0);
  }

  const std::uint64_t waiting = wanted - std::min(wanted, archived_to);
  waiting_since_.store(waiting == 0 ? never : std::min(waiting_since_.load(), now));
  ArchiveBacklog& backlog = log_.archive_backlog();
  backlog.waiting_bytes.store(waiting);
  backlog.refuses_sends.store(waiting > objects_without_reserve * object_bytes_ &&
                              waiting_ms(now) >= patience_without_reserve_ms && !storage_.space());
}

}  // namespace keel::broker
