#include "broker/log/leases.hpp"

#include <algorithm>
#include <iterator>

namespace keel::broker {
namespace {

using LeaseRow = decltype(LeaseRows::first);

/// The run that holds the message, or else the first run after it.
LeaseRow run_at_or_after(const State& state, const LeasedMessage& message) {
  const auto row = state.leases.from(message);
  if (row == state.leases.begin() || (row != state.leases.end() && row->first == message)) {
    return row;
  }
  const auto& [first, run] = *std::prev(row);
  const bool holds_it = first.reader == message.reader && message.offset < first.offset + run.count;
  return holds_it ? std::prev(row) : row;
}

bool is_cancelled(const State& state, const LeasedMessage& message) {
  const QueueOffset* first = state.cancelled_leases.find(message.reader);
  return first != nullptr && message.offset >= *first;
}

/// Does nothing if the range is empty.
void put_range(Writer& writer, const LeasedMessage& first, QueueOffset end, const Lease& lease) {
  if (end <= first.offset) return;
  put_run(writer, first, {lease, static_cast<std::int32_t>(end - first.offset)});
}

}  // namespace

LeaseRows leases_of(const State& state, GroupQueue reader, QueueOffset first) {
  return {run_at_or_after(state, {reader, first}), state.leases.from({reader.next(), 0})};
}

const Lease* find_lease(const State& state, const LeasedMessage& message) {
  return LeaseFinder{state}.find(message);
}

const Lease* LeaseFinder::find(const LeasedMessage& message) {
  if (message < first_ || message >= end_) {
    const auto row = run_at_or_after(state_, message);
    if (row == state_.leases.end() || message < row->first) return nullptr;
    first_ = row->first;
    end_ = {first_.reader, first_.offset + row->second.count};
    lease_ = &row->second.lease;
  }
  return is_cancelled(state_, message) ? nullptr : lease_;
}

void for_each_leased(const State& state, GroupQueue reader, QueueBounds range, RunVisitor visit) {
  if (const QueueOffset* cancelled = state.cancelled_leases.find(reader)) {
    range.end = std::min(range.end, *cancelled);
  }
  if (range.start >= range.end) return;
  for (const auto& [first, run] : leases_of(state, reader, range.start)) {
    if (first.offset >= range.end) return;
    const QueueOffset end = std::min(first.offset + run.count, range.end);
    if (visit(std::max(first.offset, range.start), end, run.lease) == Visit::stop) return;
  }
}

std::optional<QueueOffset> first_leased(const State& state, GroupQueue reader) {
  const LeaseRows runs = leases_of(state, reader);
  if (runs.empty() || is_cancelled(state, runs.begin()->first)) return std::nullopt;
  return runs.begin()->first.offset;
}

void put_run(Writer& writer, const LeasedMessage& first, const LeaseRun& run) {
  writer.put(writer.state().leases, first, run);
  writer.put(writer.state().lease_ends, {first.reader, run.lease.visible_at, first.offset}, {});
}

void erase_run(Writer& writer, const LeasedMessage& first, const LeaseRun& run) {
  writer.erase(writer.state().leases, first);
  writer.erase(writer.state().lease_ends, {first.reader, run.lease.visible_at, first.offset});
}

void cancel_leases(Writer& writer, GroupQueue reader, QueueOffset first, int& rows_left) {
  const State& state = writer.state();
  const QueueOffset* earlier = state.cancelled_leases.find(reader);
  if (earlier != nullptr) first = std::min(first, *earlier);

  for (const auto& [start, run] : leases_of(state, reader, first)) {
    if (rows_left == 0) {
      writer.put(state.cancelled_leases, reader, first);
      writer.run_scheduler_by(0);
      return;
    }
    --rows_left;
    erase_run(writer, start, run);
    put_range(writer, start, first, run.lease);
  }
  if (earlier != nullptr) writer.erase(state.cancelled_leases, reader);
}

void LeaseEdits::stage(Writer& writer) {
  sort_edits();
  cut_old_runs(writer);
  put_new_runs(writer);
  edits_.clear();
}

void LeaseEdits::sort_edits() {
  const auto is_out_of_order = [](const Edit& a, const Edit& b) { return a.message >= b.message; };
  if (std::ranges::adjacent_find(edits_, is_out_of_order) == edits_.end()) return;
  std::ranges::sort(edits_, [](const Edit& a, const Edit& b) {
    return a.message != b.message ? a.message < b.message : a.number > b.number;
  });
  edits_.erase(std::ranges::unique(edits_, {}, &Edit::message).begin(), edits_.end());
}

/// Replaces each run that holds an edited message with its untouched pieces.
void LeaseEdits::cut_old_runs(Writer& writer) const {
  const State& state = writer.state();
  for (auto edit = edits_.begin(); edit != edits_.end();) {
    const auto row = run_at_or_after(state, edit->message);
    if (row == state.leases.end()) return;
    const auto& [first, run] = *row;
    const LeasedMessage end{first.reader, first.offset + run.count};
    edit = std::ranges::lower_bound(edit, edits_.end(), first, {}, &Edit::message);
    if (edit == edits_.end() || edit->message >= end) continue;

    erase_run(writer, first, run);
    LeasedMessage piece = first;
    for (; edit != edits_.end() && edit->message < end; ++edit) {
      put_range(writer, piece, edit->message.offset, run.lease);
      piece.offset = edit->message.offset + 1;
    }
    put_range(writer, piece, end.offset, run.lease);
  }
}

void LeaseEdits::put_new_runs(Writer& writer) const {
  for (auto edit = edits_.begin(); edit != edits_.end();) {
    const auto& [first, lease, number] = *edit++;
    if (!lease) continue;
    LeaseRun run{*lease};
    for (; edit != edits_.end() && run.count < LeaseRun::max_count && edit->lease == lease &&
           edit->message == LeasedMessage{first.reader, first.offset + run.count};
         ++edit) {
      ++run.count;
    }
    put_run(writer, first, run);
  }
}

}  // namespace keel::broker
