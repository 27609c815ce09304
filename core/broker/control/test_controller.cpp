#include "broker/control/test_controller.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "broker/deferred/delay_levels.hpp"
#include "broker/log/half_messages.hpp"
#include "broker/log/leases.hpp"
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
                               std::function<void()> restart_tasks, Host host)
    : storage_(storage),
      log_(log),
      scheduler_(scheduler),
      long_polls_(long_polls),
      deleter_(deleter),
      role_(role),
      restart_tasks_(std::move(restart_tasks)),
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

Status TestController::reset() {
  if (!permission_) return permission_;
  Status done = log_.write([](Writer& writer) { return forget_parked(writer); });
  if (done) done = deleter_.delete_all();
  if (done) done = role_.apply_declarations();
  std::ignore = storage_.inject(std::nullopt);
  return done;
}

Status TestController::inject(const Faults& faults) {
  if (!permission_) return permission_;
  const auto [least_share, most_share] =
      std::minmax({faults.send_errors, faults.full_disk, faults.read_errors});
  const auto [shortest, longest] = std::minmax({faults.send_delay_ms, faults.read_delay_ms});
  if (least_share < 0 || most_share > 100 || shortest < 0 || longest > Faults::max_delay_ms) {
    return Error{Cause::invalid_argument,
                 "a fault is out of range. Use 0 to 100 percent, and delays of up to a minute."};
  }
  return storage_.inject(faults);
}

}  // namespace keel::broker
