#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include "broker/log/broker_log.hpp"
#include "broker/log/scheduler.hpp"

namespace keel::broker {

/// Works through a table that is ordered by due time, a batch in each round of the scheduler.
class DueRows {
 public:
  static constexpr DueKey first_key{.due = std::numeric_limits<TimeMs>::min()};
  /// How long a row whose message cannot be read is put back, so that it holds up no other.
  static constexpr TimeMs postponement_ms = 600'000;
  /// A batch ends once it has read so much.
  static constexpr std::size_t bytes_per_round = std::size_t{1} << 20;

  /// `what` continues "cannot ...".
  DueRows(const BrokerLog& log, Host host, const char* what)
      : log_(log), host_(host), what_(what) {}

  /// Calls `handle` with the keys that are due, from `from` on, and with no lock held. It erases
  /// the rows that it has dealt with, or moves `from` past them. Returns when to run next.
  template <typename Table>
  TimeMs run(TimeMs now, Table State::* table, const DueKey& from,
             FunctionRef<Status(std::span<const DueKey>)> handle) {
    const auto next_due = [&] {
      const auto state = log_.read();
      const auto row = ((*state).*table).from(from);
      return row == ((*state).*table).end() ? never : std::max(row->first.due, resume_at_);
    };
    resume_at_ = std::min(resume_at_, now + pause_after_failure_ms);  // The clock may go back.
    if (const TimeMs due = next_due(); due > now) return due;

    const Status done =
        log_.is_open() ? handle(due_keys(table, from, now)) : Commits::not_leading();
    if (!done) {
      resume_at_ = now + pause_after_failure_ms;
      if (done.error().cause != Cause::unavailable) report(done.error());
    }
    return next_due();
  }

  /// Ends the pause that follows a failure.
  void resume() { resume_at_ = 0; }

  /// Reports the error, and says whether the row is worth keeping.
  bool can_retry(const Error& error) const {
    if (error.cause != Cause::not_found) {
      report(error);
      return true;
    }
    host_.error(fmt::format("cannot {}: its record was damaged, and has expired since", what_));
    return false;
  }

 private:
  template <typename Table>
  std::vector<DueKey> due_keys(Table State::* table, const DueKey& from, TimeMs now) const {
    std::vector<DueKey> keys;
    const auto state = log_.read();
    for (const auto& row : ((*state).*table).between(from, std::max(from, DueKey{now + 1, 0}))) {
      keys.push_back(row.first);
      if (keys.size() == rows_per_round) break;
    }
    return keys;
  }

  void report(const Error& error) const {
    host_.error(fmt::format("cannot {}, and will try again: {}", what_, error.message));
  }

  static constexpr std::size_t rows_per_round = 256;
  static constexpr TimeMs pause_after_failure_ms = 1'000;

  const BrokerLog& log_;
  Host host_;
  const char* what_;
  TimeMs resume_at_ = 0;
};

}  // namespace keel::broker
