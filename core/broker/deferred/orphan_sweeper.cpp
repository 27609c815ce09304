#include "broker/deferred/orphan_sweeper.hpp"

#include "broker/deferred/due_rows.hpp"
#include "broker/log/half_messages.hpp"
#include "broker/state/purges.hpp"

namespace keel::broker {

/// A row that is an orphan, or of which only its message can tell.
template <typename Key>
struct SweptRow {
  Key key;
  bool is_orphan = true;
  // Otherwise its message is read. The topic is empty if that fails.
  std::string topic = {};
  std::int64_t quota = 0;
};

namespace {

/// However many topics are deleted, their passes cost no more than one in this time.
constexpr TimeMs pause_between_orphan_passes_ms = 10'000;

/// Looks at the next few rows, and moves `next` on.
template <typename Table, typename Key = typename Table::Key>
std::vector<SweptRow<Key>> find_swept_rows(const State& state, const Table& table,
                                           std::optional<Key>& next, ParkedId purged_below) {
  std::vector<SweptRow<Key>> found;
  auto row = table.from(next.value_or(Key{}));
  for (int left = 4 * rows_per_step;
       row != table.end() && left > 0 && std::ssize(found) < rows_per_step; ++row, --left) {
    const PendingCharge charge = row->second.charge;
    const ParkedId id = parked_id_of(row->first);
    const bool is_orphan =
        state.is_orphan(charge) || (id < purged_below && state.is_purged(charge, id));
    if (is_orphan || charge.topic == 0 ||
        (id < purged_below && state.topics.index().find(charge.topic)->starts_with(retry_prefix))) {
      found.push_back({row->first, is_orphan});
    }
  }
  next = row == table.end() ? std::nullopt : std::optional{row->first};
  return found;
}

/// Null once it has been deleted.
const Topic* topic_with_id(const State& state, TopicId id) {
  const std::string* name = state.topics.index().find(id);
  return name == nullptr ? nullptr : state.topics.find(*name);
}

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
  if (row == nullptr || (!swept.is_orphan && swept.topic.empty())) return;
  if (swept.is_orphan || state.is_orphan(swept.topic, parked_id_of(swept.key))) {
    ParkedMessages::release(writer, row->charge, swept.quota);
    return erase_parked(writer, swept.key, *row);
  }
  if (row->charge.topic != 0) return;
  // With a charge, it need not be read at the next deletion.
  auto charged = *row;
  charged.charge = {state.topics.get(swept.topic).id, static_cast<std::uint32_t>(swept.quota)};
  writer.put(table, swept.key, charged);
}

}  // namespace

TimeMs OrphanSweeper::run(TimeMs now) {
  if (!log_.is_open()) return never;
  if (!pass_ && (is_hurried_.exchange(false) || now >= next_pass_at_)) pass_ = begin_pass();
  if (!pass_) return never;

  Pass& pass = *pass_;
  const bool is_last_step = !pass.next_timer && !pass.next_half;
  Status stepped;
  if (is_last_step) {
    stepped = finish(pass);
  } else {
    stepped = pass.next_timer ? sweep(&State::timers, pass.next_timer, pass)
                              : sweep(&State::half_messages, pass.next_half, pass);
  }
  if (stepped && !is_last_step) return now;
  // The senders report whatever keeps the log from growing.
  pass_.reset();
  next_pass_at_ = now + pause_between_orphan_passes_ms;
  return is_hurried_.load() ? now : next_pass_at_;
}

std::optional<OrphanSweeper::Pass> OrphanSweeper::begin_pass() const {
  Pass pass{log_.epoch()};
  const auto state = log_.read();
  for (const auto& row : state->orphaning_topics) {
    const Topic* purged = topic_with_id(*state, row.first);
    pass.topics.emplace_back(row.first, purged == nullptr ? 0 : purged->purged_at);
    if (purged != nullptr) pass.purged_below = std::max(pass.purged_below, purged->first_parked_id);
    if (std::ssize(pass.topics) == rows_per_step) break;
  }
  return pass.topics.empty() ? std::nullopt : std::optional{std::move(pass)};
}

template <typename Table>
Status OrphanSweeper::sweep(Table State::* table, std::optional<typename Table::Key>& next,
                            const Pass& pass) {
  auto rows = [&] {
    const auto state = log_.read();
    return find_swept_rows(*state, (*state).*table, next, pass.purged_below);
  }();
  std::size_t count = 0;
  for (std::size_t bytes = 0; count < rows.size() && bytes < DueRows::bytes_per_round; ++count) {
    auto& row = rows[count];
    if (row.is_orphan) continue;
    // A message that cannot be read is reported when it falls due.
    std::ignore = parked_.read(table, row.key, [&](const Message& message) {
      row.topic = message.topic;
      row.is_orphan = is_purged(*log_.read(), message);
      row.quota = ParkedMessages::quota_of(message);
    });
    bytes += row.quota;
  }
  if (count < rows.size()) next = rows[count].key;
  if (count == 0) return {};
  return log_.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != pass.epoch) return Commits::not_leading();
    for (const auto& row : std::span{rows}.first(count))
      stage_sweep(writer, writer.state().*table, row);
    return {};
  });
}

Status OrphanSweeper::finish(const Pass& pass) {
  return log_.write_step([&](Writer& writer) -> Status {
    if (writer.epoch() != pass.epoch) return Commits::not_leading();
    const State& state = writer.state();
    for (const auto& [id, purged_at] : pass.topics) {
      // A second purge takes another pass. So does a timer that has moved to an earlier time.
      const Topic* topic = topic_with_id(state, id);
      if (topic != nullptr ? topic->purged_at == purged_at : !state.has_parked_for(id))
        writer.erase(state.orphaning_topics, id);
    }
    return {};
  });
}

}  // namespace keel::broker
