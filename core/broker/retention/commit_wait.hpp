#pragma once

#include <atomic>
#include <memory>

#include "broker/log/commits.hpp"
#include "broker/log/scheduler.hpp"

namespace keel::broker {

/// Lets a scheduler's task learn, without blocking, when all that the log holds now can no longer
/// be undone by a power cut or a failover.
class CommitWait {
 public:
  CommitWait(const Storage& storage, Commits& commits, Scheduler& scheduler)
      : storage_(storage), commits_(commits), scheduler_(scheduler) {}

  /// Forgets the last wait. A success starts a round of the scheduler.
  void start() {
    outcome_ = std::make_shared<std::atomic<Outcome>>(Outcome::waiting);
    commits_.when_synced_and_committed(
        storage_.bounds().end, [this, outcome = outcome_](const Status& committed) {
          outcome->store(committed ? Outcome::safe : Outcome::failed);
          if (committed) scheduler_.run_by(0);
        });
  }

  void forget() { outcome_.reset(); }
  bool is_waiting() const { return outcome_ && outcome_->load() == Outcome::waiting; }
  bool is_safe() const { return outcome_ && outcome_->load() == Outcome::safe; }

 private:
  enum class Outcome : std::uint8_t { waiting, safe, failed };

  const Storage& storage_;
  Commits& commits_;
  Scheduler& scheduler_;
  std::shared_ptr<std::atomic<Outcome>> outcome_;
};

}  // namespace keel::broker
