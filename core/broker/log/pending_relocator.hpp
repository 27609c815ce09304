#pragma once

#include <limits>
#include <optional>

#include "broker/log/message_reader.hpp"
#include "broker/log/writer.hpp"

namespace keel::broker {

/// Copies pending messages to the end of the log, so that retention can delete where they were.
class PendingRelocator {
 public:
  PendingRelocator() = default;
  /// For the messages below this offset of the parked queue.
  explicit PendingRelocator(QueueOffset below) : below_(below) {}

  /// Stages about `enough` bytes. True once none is left behind.
  Result<bool> relocate_some(Writer& writer, const MessageReader& messages, std::size_t enough);

 private:
  template <typename Table>
  Result<bool> relocate_rows(const Table& table, std::optional<typename Table::Key>& next,
                             Writer& writer, const MessageReader& messages,
                             std::size_t enough) const;

  QueueOffset below_ = 0;
  // Empty after the last row.
  std::optional<DueKey> next_timer_ = DueKey{.due = std::numeric_limits<TimeMs>::min()};
  std::optional<ParkedId> next_half_ = 0;
};

}  // namespace keel::broker
