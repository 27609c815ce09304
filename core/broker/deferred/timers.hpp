#pragma once

#include <keel/services/deferring.hpp>
#include <string>

#include "broker/deferred/due_work.hpp"
#include "broker/deferred/parking.hpp"

namespace keel::broker {

/// Delivers parked messages when they fall due. The copy and the end of its timer are one append,
/// so a crash neither loses nor repeats it.
class Timers final : public Recalling {
 public:
  Timers(Ledger& ledger, const Parking& parking, Host host);

  Result<DueTicket> start(Writer& writer, const Message& message, Staging::Body body, TimeMs due);

  std::string recall_handle(const Message& message, DueTicket timer) const;

  /// A scheduler task.
  TimeMs run(TimeMs now);
  void resume() { due_work_.resume(); }

  Result<std::string> recall(std::string_view topic, std::string_view handle) override;

 private:
  std::optional<DueTicket> present_key(const State& state, DueTicket original) const;
  void fire(Writer& writer, DueTicket key, Timer timer);

  Ledger& ledger_;
  const Parking& parking_;
  const std::string broker_name_;
  const bool has_test_controls_;
  DueWork due_work_;
};

}  // namespace keel::broker
