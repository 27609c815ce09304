#pragma once

#include <limits>
#include <optional>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Copies pending messages to the end of the log, so that retention can delete where they were.
class PendingRelocator {
 public:
  PendingRelocator() = default;
  /// It relocates the messages below this offset of the parked queue, for as long as `epoch` lasts.
  PendingRelocator(QueueOffset below, Epoch epoch) : below_(below), epoch_(epoch) {}

  bool is_finished() const { return !next_timer_ && !next_half_; }

  /// Copies about `enough` bytes, which it reads with no lock held. Returns the log's growth.
  Result<std::size_t> relocate_some(BrokerLog& log, const MessageReader& messages,
                                    std::size_t enough);

 private:
  template <typename Table>
  Result<std::size_t> relocate_rows(Table State::* table, std::optional<typename Table::Key>& next,
                                    BrokerLog& log, const MessageReader& messages,
                                    std::size_t enough) const;

  QueueOffset below_ = 0;
  Epoch epoch_ = 0;
  // Each is empty after the last row of its table.
  std::optional<DueKey> next_timer_ = DueKey{.due = std::numeric_limits<TimeMs>::min()};
  std::optional<ParkedId> next_half_ = 0;
};

}  // namespace keel::broker
