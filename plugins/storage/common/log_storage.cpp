#include "common/log_storage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <string>
#include <vector>

#include "common/residency.hpp"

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

/// If retention overtook the read, what was visited still counts.
Result<QueueOffset> end_early(const QueueRead& read, QueueOffset next, const Error& reason) {
  if (reason.cause == Cause::not_found && next != read.from) return next;
  return reason;
}

/// A queue's records lie far apart, where the processor does not look ahead by itself.
void prefetch(const Layout& layout, const QueueEntry& entry, std::uint32_t max_bytes) {
  constexpr std::size_t cache_line_bytes = 64;
  const std::string_view bytes =
      layout.bytes_at(entry.position, entry.position + std::min(entry.size, max_bytes));
  for (std::size_t at = 0; at < bytes.size(); at += cache_line_bytes)
    __builtin_prefetch(&bytes[at]);
}

/// The frame of one of the window's entries. Later ones load while this is checked. The first line
/// of each is asked for sooner than the rest, because finding its page takes longest.
Result<Frame> read_ahead_from(const QueueWindow& window, const QueueEntry& entry,
                              std::string& copy) {
  const Layout& layout = *window.view.layout;
  constexpr std::size_t page_lead = 8;
  constexpr std::size_t record_lead = 2;
  const std::span ahead{&entry, &window.entries.back() + 1};
  Result<Frame> frame = layout.frame_at(entry.position, entry.position + entry.size, copy);
  if (ahead.size() > page_lead) prefetch(layout, ahead[page_lead], 1);
  if (ahead.size() > record_lead) prefetch(layout, ahead[record_lead], 2'048);
  return frame;
}

Error unsound_copy(Position position, std::string_view what) {
  return {Cause::damaged,
          fmt::format("cannot copy another replica's log at position {}: {}. Check that replica's "
                      "log, and the network between the two.",
                      position, what)};
}

/// Trusts nothing in `appends`. Returns the time of the last one.
Result<TimeMs> verify_copy(std::string_view appends, LogBounds log) {
  bool whole = true;
  while (!appends.empty()) {
    const auto frame = Frame::verify(appends, log.end);
    if (!frame) return unsound_copy(log.end, "no sound record for that position came");
    if (frame->epoch() < log.epoch || frame->time() < log.time) {
      return unsound_copy(log.end, "the epoch or the time would go back");
    }

    log.end += frame->size();
    log.epoch = frame->epoch();
    log.time = frame->time();
    whole = frame->ends_append();
    appends.remove_prefix(frame->size());
  }
  if (!whole) return unsound_copy(log.end, "the bytes end inside an append");
  return log.time;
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
  window.wanted = std::clamp<std::size_t>(budget, 1, window.wanted);
  Residency residency;
  std::string copy;
  const IndexCheck index_check =
      read.only_from_memory ? IndexCheck::skip_unchecked : IndexCheck::wait;
  do {
    if (const Status found = catalog_.look_up(read.queue, next, window, index_check); !found) {
      return end_early(read, next, found.error());
    }
    // Otherwise a quick writer could keep this read going for ever.
    before = std::min(before, window.view.end);

    for (const QueueEntry& entry : window.entries) {
      if (budget == 0 || entry.position >= before) return next;
      const bool is_wanted = wants(read, entry);
      // The tail was written or recovered lately, so readers that keep up skip the check for
      // whether it is in memory.
      if (is_wanted && read.only_from_memory && entry.position < window.view.tail_start &&
          !residency.holds_first(*window.view.layout, {&entry, &window.entries.back() + 1})) {
        return next;
      }
      --budget;
      ++next;
      if (!is_wanted) continue;
      const Result<Frame> frame = read_ahead_from(window, entry, copy);
      if (!frame) return frame.error();
      if (!frame->is_dropped() && visit(frame->record()) == Visit::stop) return next;
    }
  } while (budget != 0 && !window.entries.empty());
  return next;
}

/// What a repair has dropped is visited too, since it still takes its room in the log.
Result<QueueOffset> LogStorage::read_sizes(const QueueRead& read,
                                           FunctionRef<void(RecordSize)> visit) const {
  QueueOffset next = read.from;
  Position before = read.before;
  std::size_t budget = read.max_scanned;
  QueueWindow window;
  window.wanted = std::clamp<std::size_t>(budget, 1, window.wanted);
  do {
    if (const Status found = catalog_.look_up(read.queue, next, window); !found) {
      return end_early(read, next, found.error());
    }
    before = std::min(before, window.view.end);
    for (const QueueEntry& entry : window.entries) {
      if (budget == 0 || entry.position >= before) return next;
      --budget;
      ++next;
      visit({entry.position, entry.size});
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
  view.layout->report_lost_pages(position);
  if (!found && found.error().cause != Cause::not_found) return found.error();
  if (window.entries.empty() || window.entries.front().position != position) {
    // It may still be a record, with a damaged header.
    const Result<bool> is_record = catalog_.has_record_at(position);
    if (!is_record) return is_record.error();
    if (!*is_record) return no_record_at(position);
  }

  std::string copy;
  const Result<Frame> frame = view.frame_at(position, copy);
  if (!frame) return frame.error();
  if (frame->is_dropped()) return no_record_at(position);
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
    const auto found =
        layout.read_run(i, [&](const Run& run) { return run.find_key(search.key_hash); });
    if (!found) return found.error();
    outcome = visit_key_hits(view, *found, search, visit);
  }
  return outcome ? Status() : outcome.error();
}

Result<std::vector<std::uint64_t>> LogStorage::key_hashes_ending_in(std::uint32_t bits) const {
  std::vector<std::uint64_t> in_tail;
  const LogView view = catalog_.find_hashes_in_tail(bits, in_tail);
  std::set<std::uint64_t> hashes{in_tail.begin(), in_tail.end()};
  for (std::size_t i = 0; i < view.layout->runs.size(); ++i) {
    const auto found =
        view.layout->read_run(i, [&](const Run& run) { return run.find_hashes(bits); });
    if (!found) return found.error();
    hashes.insert(found->begin(), found->end());
  }
  return std::vector<std::uint64_t>{hashes.begin(), hashes.end()};
}

Result<Visit> LogStorage::visit_key_hits(const LogView& view, std::span<const Position> hits,
                                         const KeySearch& search, RecordVisitor visit) const {
  std::string copy;
  for (std::size_t i = hits.size(); i-- > 0;) {
    if (hits[i] >= search.before) continue;
    const Result<Frame> frame = view.frame_at(hits[i], copy);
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
  // While this is held, the log may be cut but cannot grow again.
  const LogView held = catalog_.view();
  auto [low, high] = queue_bounds(queue, end_of_log);
  while (low < high) {
    const QueueOffset middle = low + ((high - low) / 2);
    bool late_enough = true;  // Unless the next record from there on says otherwise.
    const auto read = read_queue({.queue = queue, .from = middle}, [&](const Record& record) {
      late_enough = record.time >= time;
      return Visit::stop;
    });
    // A record that has just expired counts as too early.
    if (!read && read.error().cause != Cause::not_found) return read.error();
    if (read && late_enough) {
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return std::min(low, queue_bounds(queue, end_of_log).end);
}

Status LogStorage::read_raw(Position from, std::size_t enough,
                            FunctionRef<void(std::string_view)> visit) const {
  const LogView view = catalog_.view();
  if (from < view.layout->start() || from > view.end) return no_record_at(from);
  if (from == view.end) return {};

  const std::string_view bytes = view.layout->bytes_at(from, view.end);
  const Scan first = scan_append(bytes, from);
  if (first.size == 0) {
    return view.layout->report_damage(first.fault, "no sound record starts there");
  }
  // Damage further on ends the batch, and fails the read that starts there.
  const std::string_view allowed = bytes.substr(0, std::max(enough, first.size));
  std::size_t size = first.size;
  while (const std::size_t next = scan_append(allowed.substr(size), from + size).size) size += next;
  // These bytes are not copied. Should they be lost meanwhile, the other replica refuses them.
  visit(bytes.substr(0, size));
  return {};
}

Result<Position> LogStorage::append_raw(std::string_view appends,
                                        FunctionRef<void(const Record&)> visit) {
  const LogBounds log = bounds();
  if (appends.empty()) return log.end;
  const Result<TimeMs> latest = verify_copy(appends, log);
  if (!latest) return latest.error();

  Result<Position> end = append_frames(appends, *latest);
  while (end && !appends.empty()) {
    const Frame frame(appends.data());
    if (!frame.is_dropped()) visit(frame.record());
    appends.remove_prefix(frame.size());
  }
  return end;
}

}  // namespace keel::storage
