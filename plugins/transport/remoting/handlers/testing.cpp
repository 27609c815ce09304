// Keel's own requests for tests. The broker refuses them unless its settings allow them.

#include <keel/services/testing.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status advance_clock(Call& call, const requests::AdvanceClock& request) {
  if (request.takes_a_step) {
    call.broker().test_controls.advance_a_step(call.caller(), call.acknowledge_later());
    return {};
  }
  call.broker().test_controls.advance_clock(call.caller(), request.time_ms,
                                            call.acknowledge_later());
  return {};
}

Status reset_broker(Call& call) {
  call.broker().test_controls.reset(call.caller(), call.acknowledge_later());
  return {};
}

Status inject_faults(Call& call, const requests::InjectFaults& request) {
  const Faults faults{request.send_errors,   request.full_disk,          request.read_errors,
                      request.send_delay_ms, request.read_delay_ms,      request.sync_errors,
                      request.lost_answers,  std::string{request.topic}, request.nth};
  call.broker().test_controls.inject(call.caller(), faults, call.acknowledge_later());
  return {};
}

}  // namespace

void add_testing_handlers(Dispatcher& dispatcher) {
  dispatcher.on<advance_clock>();
  dispatcher.on(RequestCode::keel_reset, reset_broker);
  dispatcher.on<inject_faults>();
}

}  // namespace keel::remoting
