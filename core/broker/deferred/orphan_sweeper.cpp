#include "broker/deferred/orphan_sweeper.hpp"

#include "broker/deferred/due_rows.hpp"
#include "broker/log/half_messages.hpp"

namespace keel::broker {

/// A row that is an orphan, or that has no charge to tell by.
template <typename Key>
struct SweptRow {
  Key key;
  bool has_charge = true;
  // Without a charge, these two are read from its message. The topic is empty if that fails.
  std::string topic = {};
  std::int64_t quota = 0;
};

namespace {

/// However many topics are deleted, their passes cost no more than one in this time.
constexpr TimeMs pause_between_orphan_passes_ms = 10'000;

/// Looks at the next few rows, and moves `next` on.
template <typename Table, typename Key = typename Table::Key>
std::vector<SweptRow<Key>> find_swept_rows(const State& state, const Table& table,
                                           std::optional<Key>& next) {
  std::vector<SweptRow<Key>> found;
  auto row = table.from(next.value_or(Key{}));
  for (int left = 4 * rows_per_step;
       row != table.end() && left > 0 && std::ssize(found) < rows_per_step; ++row, --left) {
    const PendingCharge charge = row->second.charge;
    if (charge.topic == 0 || state.is_orphan(charge))
      found.push_back({row->first, charge.topic != 0});
  }
  next = row == table.end() ? std::nullopt : std::optional{row->first};
  return found;
}

ParkedId parked_id_of(DueKey key) { return key.parked_id; }
ParkedId parked_id_of(ParkedId key) { return key; }

void erase_parked(Writer& writer, DueKey key, const Timer& /*row*/) {
  writer.erase(writer.state().timers, key);
}
void erase_parked(Writer& writer, ParkedId key, const HalfMessage& row) {
  forget_half(writer, key, row);
}

template <typename Table>
void stage_sweep(Writer& writer, const Table& table, const SweptRow<typename Table::Key>& swept) {
  const State& state = writer.state();
  const auto* row = table.find(swept.key);
  if (row == nullptr || (!swept.has_charge && swept.topic.empty())) return;
  if (swept.has_charge || state.is_orphan(swept.topic, parked_id_of(swept.key))) {
    ParkedMessages::release(writer, row->charge, swept.quota);
    return erase_parked(writer, swept.key, *row);
  }
  // With a charge, it need not be read at the next deletion.
  auto charged = *row;
  charged.charge = {state.topics.get(swept.topic).id, static_cast<std::uint32_t>(swept.quota)};
  writer.put(table, swept.key, charged);
}

}  // namespace

TimeMs OrphanSweeper::run(TimeMs now) {
  if (!log_.is_open()) return never;
  if (!pass_ && now >= next_pass_at_) pass_ = begin_pass();
  if (!pass_) return never;

  Pass& pass = *pass_;
  const bool is_last_step = !pass.next_timer && !pass.next_half;
  Status stepped;
  if (is_last_step) {
    stepped = finish(pass);
  } else {
    stepped = pass.next_timer ? sweep(&State::timers, pass.next_timer, pass.epoch)
                              : sweep(&State::half_messages, pass.next_half, pass.epoch);
  }
  if (stepped && !is_last_step) return now;
  // The senders report whatever keeps the log from growing.
  pass_.reset();
  return next_pass_at_ = now + pause_between_orphan_passes_ms;
}

std::optional<OrphanSweeper::Pass> OrphanSweeper::begin_pass() const {
  Pass pass{log_.epoch()};
  const auto state = log_.read();
  for (const auto& row : state->orphaning_topics) {
    pass.topics.push_back(row.first);
    if (std::ssize(pass.topics) == rows_per_step) break;
  }
  return pass.topics.empty() ? std::nullopt : std::optional{std::move(pass)};
}

template <typename Table>
Status OrphanSweeper::sweep(Table State::* table, std::optional<typename Table::Key>& next,
                            Epoch epoch) {
  auto rows = [&] {
    const auto state = log_.read();
    return find_swept_rows(*state, (*state).*table, next);
  }();
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < rows.size() && bytes < DueRows::bytes_per_round; ++count) {
    auto& row = rows[count];
    if (row.has_charge) continue;
    // A message that cannot be read is reported when it falls due.
    std::ignore = parked_.read(table, row.key, [&](const Message& message) {
      row.topic = message.topic;
      row.quota = ParkedMessages::quota_of(message);
    });
    bytes += row.quota;
  }
  if (count < rows.size()) next = rows[count].key;
  if (count == 0) return {};
  return log_.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != epoch) return Commits::not_leading();
    for (const auto& row : std::span{rows}.first(count))
      stage_sweep(writer, writer.state().*table, row);
    return {};
  });
}

Status OrphanSweeper::finish(const Pass& pass) {
  return log_.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != pass.epoch) return Commits::not_leading();
    const State& state = writer.state();
    for (const TopicId topic : pass.topics) {
      // A timer that has moved to an earlier time meanwhile takes another pass.
      if (!state.has_parked_for(topic)) writer.erase(state.orphaning_topics, topic);
    }
    return {};
  });
}

}  // namespace keel::broker
