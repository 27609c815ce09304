#include "broker/log/pending_relocator.hpp"

namespace keel::broker {

template <typename Table>
Result<bool> PendingRelocator::relocate_rows(const Table& table,
                                             std::optional<typename Table::Key>& next,
                                             Writer& writer, const MessageReader& messages,
                                             std::size_t enough) const {
  constexpr int rows_per_step = 65'536;
  if (!next) return true;
  auto row = table.from(*next);
  for (int seen = 0; row != table.end() && seen < rows_per_step && writer.staged_bytes() < enough;
       ++row, ++seen) {
    if (row->second.place >= below_) continue;
    auto moved = row->second;
    const Status read = messages.read_one(parked_queue, moved.place, [&](const Message& message) {
      moved.place = writer.add_relocated(message);
    });
    if (!read) {
      // One bad record must not stop retention for good. Its loss is reported when it falls due.
      if (read.error().cause == Cause::damaged || read.error().cause == Cause::not_found) continue;
      return read.error();
    }
    writer.put(table, row->first, moved);
  }
  next = row == table.end() ? std::nullopt : std::optional{row->first};
  return !next;
}

Result<bool> PendingRelocator::relocate_some(Writer& writer, const MessageReader& messages,
                                             std::size_t enough) {
  Result<bool> finished =
      relocate_rows(writer.state().timers, next_timer_, writer, messages, enough);
  if (!finished || !*finished) return finished;
  return relocate_rows(writer.state().half_messages, next_half_, writer, messages, enough);
}

}  // namespace keel::broker
