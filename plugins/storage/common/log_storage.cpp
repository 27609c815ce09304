#include "common/log_storage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

namespace keel::storage {
namespace {

Error refusal(const std::string& reason) {
  return {Cause::invalid_argument, "cannot append to the log: " + reason};
}

Error no_record_at(Position position) {
  return {Cause::not_found,
          fmt::format("no record starts at position {}: it has expired, was deleted, or never "
                      "existed.",
                      position)};
}

bool wants(const QueueRead& read, const QueueEntry& entry) {
  return read.tag_hashes.empty() || std::ranges::binary_search(read.tag_hashes, entry.tag_hash);
}

/// A queue's records lie far apart, where the processor does not look ahead by itself.
void prefetch(const Layout& layout, const QueueEntry& entry) {
  constexpr std::size_t cache_line_bytes = 64;
  constexpr std::uint32_t max_bytes = 2048;
  const std::string_view bytes =
      layout.bytes_at(entry.position, entry.position + std::min(entry.size, max_bytes));
  for (std::size_t at = 0; at < bytes.size(); at += cache_line_bytes)
    __builtin_prefetch(&bytes[at]);
}

/// The frame of one of the window's entries. The next one loads while this is checked.
Result<Frame> read_ahead_from(const QueueWindow& window, const QueueEntry& entry) {
  const Layout& layout = *window.view.layout;
  if (&entry != &window.entries.back()) prefetch(layout, *std::next(&entry));
  return layout.frame_at(entry.position, entry.position + entry.size);
}

}  // namespace

Result<std::size_t> LogStorage::measure(const Append& append,
                                        std::span<const Placement> placements) const {
  if (placements.size() < append.records.size()) {
    return refusal(fmt::format("{} records need as many placements, not {}.", append.records.size(),
                               placements.size()));
  }
  if (const LogBounds log = bounds(); append.epoch < log.epoch || append.time < log.time) {
    return refusal(
        fmt::format("epoch {} at time {} would follow epoch {} at time {}, and neither "
                    "may go back.",
                    append.epoch, append.time, log.epoch, log.time));
  }
  std::size_t payload_bytes = 0;
  std::size_t frame_bytes = 0;
  for (const RecordDraft& record : append.records) {
    if (record.key_hashes.size() > max_keys_per_record) {
      return refusal(fmt::format("a record has {} keys. Give it at most {}.",
                                 record.key_hashes.size(), max_keys_per_record));
    }
    for (const std::string_view part : record.payload) payload_bytes += part.size();
    frame_bytes += Frame::size_of(record);
  }
  if (payload_bytes > max_append_bytes) {
    return refusal(fmt::format("the records hold {} bytes. Append at most {} at once.",
                               payload_bytes, max_append_bytes));
  }
  return frame_bytes;
}

Result<QueueOffset> LogStorage::read_queue(const QueueRead& read, RecordVisitor visit) const {
  QueueOffset next = read.from;
  Position before = read.before;
  std::size_t budget = read.max_scanned;
  QueueWindow window;
  do {
    if (const Status found = catalog_.look_up(read.queue, next, window); !found) {
      // If retention overtook this read, what was visited still counts.
      if (found.error().cause == Cause::not_found && next != read.from) return next;
      return found.error();
    }
    // Otherwise a quick writer could keep this read going for ever.
    before = std::min(before, window.view.end);

    for (const QueueEntry& entry : window.entries) {
      if (budget == 0 || entry.position >= before) return next;
      --budget;
      ++next;
      if (!wants(read, entry)) continue;
      const Result<Frame> frame = read_ahead_from(window, entry);
      if (!frame) return frame.error();
      if (visit(frame->record()) == Visit::stop) return next;
    }
  } while (budget != 0 && !window.entries.empty());
  return next;
}

Status LogStorage::read_at(Position position, FunctionRef<void(const Record&)> visit) const {
  const LogView view = catalog_.view();
  if (position < view.layout->start()) return no_record_at(position);
  const std::string_view bytes = view.layout->bytes_at(position, view.end);
  if (bytes.size() < Frame::header_bytes) return no_record_at(position);

  // A payload can hold a forged frame, checksum and all. So the header only says where in the
  // index to look, and the index says whether this is a record.
  const Frame claimed(bytes.data());
  QueueWindow window;
  const Status found = catalog_.look_up(claimed.queue(), claimed.offset(), window);
  if (!found && found.error().cause != Cause::not_found) return found.error();
  if (window.entries.empty() || window.entries.front().position != position) {
    // It may still be a record, with a damaged header.
    const Result<bool> is_record = catalog_.has_record_at(position);
    if (!is_record) return is_record.error();
    if (!*is_record) return no_record_at(position);
  }

  const Result<Frame> frame = view.frame_at(position);
  if (!frame) return frame.error();
  visit(frame->record());
  return {};
}

Status LogStorage::find_by_key(const KeySearch& search, RecordVisitor visit) const {
  std::vector<Position> hits;
  const LogView view = catalog_.find_key_in_tail(search.key_hash, hits);
  const Layout& layout = *view.layout;

  Result<Visit> outcome = visit_key_hits(view, hits, search, visit);
  for (std::size_t i = layout.runs.size(); outcome && *outcome == Visit::proceed && i-- > 0;) {
    const Extent& extent = layout.runs[i]->extent();
    if (extent.latest < search.earliest) break;
    if (extent.earliest > search.latest || extent.start >= search.before) continue;
    const Result<RunPtr> run = layout.sound_run(i);
    if (!run) return run.error();
    outcome = visit_key_hits(view, (*run)->find_key(search.key_hash), search, visit);
  }
  return outcome ? Status() : outcome.error();
}

Result<Visit> LogStorage::visit_key_hits(const LogView& view, std::span<const Position> hits,
                                         const KeySearch& search, RecordVisitor visit) const {
  for (std::size_t i = hits.size(); i-- > 0;) {
    if (hits[i] >= search.before) continue;
    const Result<Frame> frame = view.frame_at(hits[i]);
    if (!frame) return frame.error();
    if (frame->time() < search.earliest) return Visit::stop;
    if (frame->time() > search.latest) continue;
    // The keys of a dropped queue stay until they expire.
    if (!catalog_.holds(frame->queue(), frame->offset())) continue;
    if (visit(frame->record()) == Visit::stop) return Visit::stop;
  }
  return Visit::proceed;
}

Result<QueueOffset> LogStorage::find_by_time(QueueKey queue, TimeMs time) const {
  auto [low, high] = queue_bounds(queue, end_of_log);
  while (low < high) {
    const QueueOffset middle = low + ((high - low) / 2);
    bool late_enough = false;
    const auto read =
        read_queue({.queue = queue, .from = middle, .max_scanned = 1}, [&](const Record& record) {
          late_enough = record.time >= time;
          return Visit::stop;
        });
    // A record that has just expired counts as too early.
    if (!read && read.error().cause != Cause::not_found) return read.error();
    if (late_enough) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return low;
}

}  // namespace keel::storage
