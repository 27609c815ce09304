#include "broker/retention/sweeper.hpp"

#include <cstdlib>

#include "broker/log/leases.hpp"

namespace keel::broker {
namespace {

/// However many topics are deleted, their passes cost no more than one in this time.
constexpr TimeMs shortest_pass_interval_ms = 10'000;
constexpr TimeMs expired_leases_interval_ms = 60'000;
constexpr TimeMs pause_after_failed_sweep_ms = 1'000;

/// Erases the rows of deleted topics and groups. It passes a live reader's rows with one look-up.
template <typename Table>
std::optional<GroupQueue> sweep_orphans(Writer& writer, const Table& table, GroupQueue from) {
  auto row = table.from(first_key_of<Table>(from));
  for (int left = rows_per_step; row != table.end(); --left) {
    const GroupQueue reader = reader_of(row->first);
    if (left == 0) return reader;
    if (writer.state().has(reader)) {
      row = table.from(first_key_of<Table>(reader.next()));
    } else {
      writer.erase(table, (row++)->first);
    }
  }
  return std::nullopt;
}

}  // namespace

void Sweeper::request_pass() {
  is_pass_requested_.store(true);
  scheduler_.run_by(0);
}

TimeMs Sweeper::run(TimeMs now) {
  if (!log_.is_open() || std::abs(now - failed_at_) < pause_after_failed_sweep_ms) return never;

  // Pops wait for these, so they go first.
  const Result<bool> cancelled = sweep_cancelled();
  if (cancelled && *cancelled) return now;
  start_pass_if_due(now);
  if (cancelled && stage_ == Stage::done) return never;

  std::optional<GroupQueue> next;
  const auto sweep = [&](Writer& writer) {
    next = step(writer);
    return Status{};
  };
  if (!cancelled || !log_.write_step(sweep)) {
    failed_at_ = now;  // The senders report whatever keeps the log from growing.
    return never;
  }
  next_ = next.value_or(GroupQueue{});
  if (!next) stage_ = static_cast<Stage>(static_cast<int>(stage_) + 1);
  return now;
}

Result<bool> Sweeper::sweep_cancelled() {
  if (log_.read()->cancelled_leases.size() == 0) return false;
  GroupQueue reader;
  const Status swept = log_.write_step([&](Writer& writer) {
    const auto& cancelled = writer.state().cancelled_leases;
    if (cancelled.size() == 0) return Status{};
    reader = cancelled.begin()->first;
    int rows_left = rows_per_step;
    cancel_leases(writer, reader, cancelled.begin()->second, rows_left);
    return Status{};
  });
  if (!swept) return swept.error();
  if (log_.read()->cancelled_leases.find(reader) == nullptr) {
    long_polls_.pass_turn(whole_topic(topic_of(reader.queue)), reader.group);
  }
  return true;
}

void Sweeper::start_pass_if_due(TimeMs now) {
  if (stage_ != Stage::done) return;
  const TimeMs elapsed = std::abs(now - last_pass_);
  if (swept_epoch_ != log_.epoch() ||
      (elapsed >= shortest_pass_interval_ms && is_pass_requested_.load())) {
    is_pass_requested_.store(false);
    swept_epoch_ = log_.epoch();
    stage_ = Stage::offsets;
  } else if (elapsed >= expired_leases_interval_ms) {
    stage_ = Stage::expired_leases;
  } else {
    return;
  }
  last_pass_ = now;
}

std::optional<GroupQueue> Sweeper::step(Writer& writer) const {
  const State& state = writer.state();
  switch (stage_) {
    case Stage::offsets:
      return sweep_orphans(writer, state.offsets, next_);
    case Stage::expired_unread:
      return sweep_orphans(writer, state.expired_unread, next_);
    case Stage::resets:
      return sweep_orphans(writer, state.resets, next_);
    case Stage::locks:
      return sweep_orphans(writer, state.locks, next_);
    case Stage::subscriptions:
      return sweep_orphans(writer, state.subscriptions, next_);
    case Stage::member_redirects:
      return sweep_orphans(writer, state.member_redirects, next_);
    case Stage::histories:
      return sweep_orphans(writer, state.histories, next_);
    case Stage::past_filters:
      return sweep_orphans(writer, state.past_filters, next_);
    case Stage::redriven:
      return sweep_orphans(writer, state.redriven, next_);
    case Stage::discarded:
      return sweep_orphans(writer, state.discarded, next_);
    case Stage::leases:
      return sweep_orphans(writer, state.leases, next_);
    case Stage::lease_ends:
      return sweep_orphans(writer, state.lease_ends, next_);
    default:
      return sweep_expired(writer);
  }
}

/// A lease that is still running stays, since its consumer may be working on the message.
std::optional<GroupQueue> Sweeper::sweep_expired(Writer& writer) const {
  const auto& leases = writer.state().leases;
  auto row = leases.from({next_, 0});
  for (int left = rows_per_step; row != leases.end(); --left) {
    const auto& [first, run] = *row;
    if (left == 0) return first.reader;
    if (run.lease.visible_at <= writer.now() &&
        first.offset + run.count <= messages_.bounds(first.reader.queue).start) {
      erase_run(writer, first, run);
      ++row;
    } else {
      row = leases.from({first.reader.next(), 0});
    }
  }
  return std::nullopt;
}

}  // namespace keel::broker
