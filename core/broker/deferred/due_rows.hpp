#pragma once

#include <fmt/core.h>

#include <keel/host.hpp>

#include "broker/log/broker_log.hpp"
#include "broker/log/scheduler.hpp"

namespace keel::broker {

/// Works through a table that is ordered by due time, a batch in each round of the scheduler.
class DueRows {
 public:
  /// `what` continues "cannot ...".
  DueRows(BrokerLog& log, Host host, const char* what) : log_(log), host_(host), what_(what) {}

  /// How long a row whose message cannot be read is put back, so that it holds up no other.
  static constexpr TimeMs postponement_ms = 600'000;

  /// `handle(writer, key, value)` erases each row that it has dealt with. Returns when to run next.
  template <typename Table>
  TimeMs run(TimeMs now, Table State::* table, const auto& handle) {
    const auto next_due = [&] {
      const auto state = log_.read();
      const Table& rows = (*state).*table;
      return rows.size() == 0 ? never : std::max(rows.begin()->first.due, resume_at_);
    };
    resume_at_ = std::min(resume_at_, now + pause_after_failure_ms);  // The clock may go back.
    if (const TimeMs due = next_due(); due > now) return due;

    const Status done = log_.write_step([&](Writer& writer) {
      int left = rows_per_round;
      for (const auto& [key, value] : writer.state().*table) {
        if (key.due > now || left-- == 0 || writer.staged_bytes() >= bytes_per_round) break;
        handle(writer, key, value);
      }
      return Status{};
    });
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
  void report(const Error& error) const {
    host_.error(fmt::format("cannot {}, and will try again: {}", what_, error.message));
  }

  static constexpr int rows_per_round = 256;
  static constexpr std::size_t bytes_per_round = std::size_t{1} << 20;
  static constexpr TimeMs pause_after_failure_ms = 1'000;

  BrokerLog& log_;
  Host host_;
  const char* what_;
  TimeMs resume_at_ = 0;
};

}  // namespace keel::broker
