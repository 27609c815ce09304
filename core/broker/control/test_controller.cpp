#include "broker/control/test_controller.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "broker/deferred/delay_levels.hpp"
#include "broker/log/half_messages.hpp"
#include "broker/log/leases.hpp"
#include "broker/state/due_times.hpp"
#include "broker/state/errors.hpp"

namespace keel::broker {
namespace {

Status read_permission(Host host) {
  if (host.flag("test_controls")) return {};
  return Error{Cause::forbidden,
               "this broker takes no test controls. If it is only for tests, start it with "
               "test_controls = true under [broker]."};
}

Status advance_rows(Writer& writer, TimeMs time, std::set<LongPolls::Subject>& leased_topics) {
  const State& state = writer.state();
  Status done = writer.revise(state.timers, [&](DueKey key, Timer timer) {
    writer.erase(state.timers, key);
    writer.put(state.timers, {key.due - time, key.parked_id}, timer);
  });
  if (!done) return done;
  done = writer.revise(state.half_messages, [&](ParkedId parked_id, HalfMessage half) {
    forget_half(writer, parked_id, half);
    half.next_check -= time;
    store_half(writer, parked_id, half);
  });
  if (!done) return done;
  return writer.revise(state.leases, [&](const LeasedMessage& message, LeaseRun run) {
    erase_run(writer, message, run);
    run.lease.visible_at -= time;
    put_run(writer, message, run);
    leased_topics.insert(whole_topic(topic_of(message.reader.queue)));
  });
}

/// Both give `never` if there is none.
TimeMs time_to_next_timer(const BrokerLog& log) {
  const TimeMs skew = log.clock().skew_ms();
  const TimeMs wall_time = log.clock().now_ms() + skew;
  TimeMs least = never;
  const auto state = log.read();
  for (const auto& first : {state->timers.begin(), state->timers.from({first_instant})}) {
    if (first != state->timers.end())
      least = std::min(least, wall_time_of(first->first.due, skew) - wall_time);
  }
  return least;
}

TimeMs time_to_next_lease_end(const BrokerLog& log) {
  const TimeMs now = log.clock().now_ms();
  TimeMs least = never;
  log.for_each_row(&State::lease_ends, [&](const State&, const LeaseEnd& end, NoValue) {
    if (end.visible_at > now && end.visible_at - now <= max_delay_ms)
      least = std::min(least, end.visible_at - now);
    return Visit::proceed;
  });
  return least;
}

Status forget_parked(Writer& writer) {
  const State& state = writer.state();
  writer.add_to(StateCounter::pending_bytes, -state.counters.get(StateCounter::pending_bytes));
  Status done =
      writer.revise(state.timers, [&](DueKey key, Timer) { writer.erase(state.timers, key); });
  if (!done) return done;
  return writer.revise(state.half_messages, [&](ParkedId parked_id, const HalfMessage& half) {
    forget_half(writer, parked_id, half);
  });
}

}  // namespace

TestController::TestController(Storage& storage, BrokerLog& log, Scheduler& scheduler,
                               LongPolls& long_polls, Deleter& deleter, Role& role,
                               std::function<void()> restart_tasks,
                               std::function<std::string()> find_busy_group, Host host)
    : storage_(storage),
      log_(log),
      scheduler_(scheduler),
      long_polls_(long_polls),
      deleter_(deleter),
      role_(role),
      restart_tasks_(std::move(restart_tasks)),
      find_busy_group_(std::move(find_busy_group)),
      host_(host),
      permission_(read_permission(host)) {}

Status TestController::advance_clock(TimeMs time) {
  if (!permission_) return permission_;
  if (time < 0 || time > max_delay_ms) {
    return fail(Cause::invalid_argument, "the clock cannot advance by {} ms. Use 0 to 366 days.",
                time);
  }
  std::set<LongPolls::Subject> leased_topics;
  Status advanced;
  scheduler_.between_rounds([&] {
    restart_tasks_();
    advanced =
        log_.write([&](Writer& writer) { return advance_rows(writer, time, leased_topics); });
  });
  long_polls_.changed(std::vector(leased_topics.begin(), leased_topics.end()));
  scheduler_.run_due();
  return advanced;
}

Status TestController::advance_a_step() {
  // A lease does not tell whether its consumer has given up, or is still at work.
  constexpr TimeMs time_to_settle_ms = 250;
  if (!permission_) return permission_;
  const std::scoped_lock lock{step_mutex_};
  const Position end = storage_.bounds().end;
  if (std::exchange(last_end_, end) != end) quiet_since_ = host_.steady_ms();
  // A consumer that fails a message makes the retry before it finishes the message.
  const std::string group = find_busy_group_();
  const TimeMs to_timer = time_to_next_timer(log_);
  const TimeMs to_lease = time_to_next_lease_end(log_);
  if (std::min(to_timer, to_lease) == never) {
    if (group.empty() && storage_.bounds().end == end) return {};
    return fail(Cause::busy,
                "group \"{}\" has not finished its messages. Let it, or stop its members.", group);
  }
  if (to_timer < to_lease || host_.steady_ms() - quiet_since_ >= time_to_settle_ms) {
    const std::size_t timers = log_.read()->timers.size();
    if (Status advanced =
            advance_clock(std::clamp<TimeMs>(std::min(to_timer, to_lease), 0, max_delay_ms));
        !advanced)
      return advanced;
    const bool has_fired_none = log_.read()->timers.size() == timers;
    if (to_timer <= 0 && has_fired_none && time_to_next_timer(log_) <= 0)
      return Error{Cause::io,
                   "a timer is due, but cannot be delivered. The broker's log says why."};
  }
  return Error{Cause::busy, "timers, retries or leases keep coming. Stop what makes them."};
}

Status TestController::reset() {
  if (!permission_) return permission_;
  Status done = log_.write([](Writer& writer) { return forget_parked(writer); });
  if (done) done = deleter_.delete_all();
  if (done) done = role_.apply_declarations();
  std::ignore = storage_.inject(std::nullopt);
  lost_answers.start({});
  return done;
}

Status TestController::inject(const Faults& faults) {
  if (!permission_) return permission_;
  const auto [least_share, most_share] =
      std::minmax({faults.send_errors, faults.full_disk, faults.read_errors, faults.sync_errors,
                   faults.lost_answers});
  const auto [shortest, longest] = std::minmax({faults.send_delay_ms, faults.read_delay_ms});
  if (least_share < 0 || most_share > 100 || shortest < 0 || faults.nth < 0 ||
      longest > Faults::max_delay_ms) {
    return Error{Cause::invalid_argument,
                 "a fault is out of range. Use 0 to 100 percent, and delays of up to a minute."};
  }
  Status injected = storage_.inject(faults);
  if (injected) lost_answers.start(faults);
  return injected;
}

}  // namespace keel::broker
