// Keeps the two tables of half messages in step: one is ordered by id, the other by next check.
#pragma once

#include "broker/log/writer.hpp"

namespace keel::broker {

inline void store_half(Writer& writer, ParkedId parked_id, const HalfMessage& half) {
  writer.put(writer.state().half_messages, parked_id, half);
  writer.put(writer.state().transaction_checks, {half.next_check, parked_id}, {});
  writer.run_scheduler_by(half.next_check);
}

inline void forget_half(Writer& writer, ParkedId parked_id, const HalfMessage& half) {
  writer.erase(writer.state().half_messages, parked_id);
  writer.erase(writer.state().transaction_checks, {half.next_check, parked_id});
}

}  // namespace keel::broker
