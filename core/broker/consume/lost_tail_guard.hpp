#pragma once

#include <keel/storage.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "broker/log/broker_log.hpp"

namespace keel::broker {

/// Keeps consumers from skipping messages after a power cut shortened the log.
///
/// Say a consumer has read a queue up to 100, and the queue comes back with 90. New messages take
/// offsets 90 to 99 again, and the consumer, which asks for 100, would never see them. So each
/// reader's first pull beyond the recovered end is sent back to it.
///
/// Threading: any thread.
class LostTailGuard {
 public:
  LostTailGuard(BrokerLog& log, Host host) : log_(log), host_(host) {}

  /// Notes where every used queue ends. Call it after such a recovery, before the first send.
  static Status record_loss(Writer& writer, const Storage& storage);

  /// Where the reader must go back to, if it must. `own_id` gives the id of a client that keeps its
  /// own offsets, and nothing for one that shares its group's.
  std::optional<QueueOffset> check(GroupQueue reader, FunctionRef<std::string()> own_id,
                                   QueueOffset wanted, QueueBounds bounds);

 private:
  Epoch last_acknowledged(const State& state, const OffsetHolder& holder) const;
  void note_acknowledged(const OffsetHolder& holder, Epoch epoch);

  BrokerLog& log_;
  Host host_;
  mutable std::mutex mutex_;
  /// What the log could not take. Otherwise those readers would be sent back without end.
  std::map<OffsetHolder, Epoch> unrecorded_;
};

}  // namespace keel::broker
