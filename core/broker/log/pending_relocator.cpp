#include "broker/log/pending_relocator.hpp"

#include <utility>
#include <vector>

namespace keel::broker {
namespace {

/// The keys and places of the next rows whose messages lie below `below`. It moves `next` on.
template <typename Table>
auto find_rows_below(const Table& table, std::optional<typename Table::Key>& next,
                     QueueOffset below) {
  constexpr int max_seen = 32'768;
  constexpr std::size_t max_found = 512;
  std::vector<std::pair<typename Table::Key, QueueOffset>> found;
  auto row = table.from(*next);
  for (int seen = 0; row != table.end() && seen < max_seen && found.size() < max_found;
       ++row, ++seen) {
    if (row->second.place < below) found.emplace_back(row->first, row->second.place);
  }
  next = row == table.end() ? std::nullopt : std::optional{row->first};
  return found;
}

}  // namespace

template <typename Table>
Result<std::size_t> PendingRelocator::relocate_rows(Table State::* table,
                                                    std::optional<typename Table::Key>& next,
                                                    BrokerLog& log, const MessageReader& messages,
                                                    std::size_t enough) const {
  const auto rows = find_rows_below((*log.read()).*table, next, below_);

  std::vector<std::pair<typename Table::Key, EncodedMessage>> copies;
  std::size_t bytes = 0;
  for (const auto& row : rows) {
    if (bytes >= enough) {
      next = row.first;
      break;
    }
    const Status read = messages.read_one(parked_queue, row.second, [&](const Message& message) {
      bytes += copies.emplace_back(row.first, EncodedMessage{message}).second.size();
    });
    // One bad record must not stop retention for good. Its loss is reported when it falls due.
    if (!read && read.error().cause != Cause::damaged && read.error().cause != Cause::not_found) {
      return read.error();
    }
  }

  std::size_t log_bytes = 0;
  const Status written = log.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch_) return Commits::not_leading();
    for (auto& [key, copy] : copies) {
      const auto* row = (writer.state().*table).find(key);
      if (row == nullptr) continue;  // It was recalled or decided while it was being read.
      if (writer.state().is_orphan(row->charge) ||
          writer.state().is_purged(row->charge, parked_id_of(key)))
        continue;
      auto moved = *row;
      moved.place = writer.add_relocated(copy);
      writer.put(writer.state().*table, key, moved);
    }
    return writer.flush_counting(log_bytes);
  });
  if (!written) return written.error();
  return log_bytes;
}

Result<std::size_t> PendingRelocator::relocate_some(BrokerLog& log, const MessageReader& messages,
                                                    std::size_t enough) {
  if (next_timer_) return relocate_rows(&State::timers, next_timer_, log, messages, enough);
  return relocate_rows(&State::half_messages, next_half_, log, messages, enough);
}

}  // namespace keel::broker
