// Keel's own requests for tests. The broker refuses them unless its settings allow them.

#include <keel/services/testing.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status advance_clock(Call& call) {
  const auto time = call.read.required<TimeMs>("millis");
  if (!call.read.ok()) return call.read.error();
  call.broker().test_controls.advance_clock(call.caller(), time, call.acknowledge_later());
  return {};
}

Status reset_broker(Call& call) {
  call.broker().test_controls.reset(call.caller(), call.acknowledge_later());
  return {};
}

Status inject_faults(Call& call) {
  const auto amount = [&](std::string_view name) {
    return call.read.optional<std::int32_t>(name).value_or(0);
  };
  const Faults faults{amount("sendErrors"), amount("fullDisk"), amount("readErrors"),
                      amount("sendDelay"), amount("readDelay")};
  if (!call.read.ok()) return call.read.error();
  call.broker().test_controls.inject(call.caller(), faults, call.acknowledge_later());
  return {};
}

}  // namespace

void add_testing_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::keel_advance_clock, advance_clock);
  dispatcher.on(RequestCode::keel_reset, reset_broker);
  dispatcher.on(RequestCode::keel_inject_faults, inject_faults);
}

}  // namespace keel::remoting
