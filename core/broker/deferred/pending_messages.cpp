#include "broker/deferred/pending_messages.hpp"

#include <absl/container/btree_set.h>

#include <algorithm>
#include <functional>

#include "broker/log/filter_allowance.hpp"
#include "broker/state/due_times.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/message_keys.hpp"
#include "broker/state/purges.hpp"
#include "common/broker_properties.hpp"

namespace keel::broker {
namespace {

PendingMessage outline_of(DueKey key, const Timer& /*row*/, TimeMs skew) {
  return {.place = {wall_time_of(key.due, skew), key.parked_id}};
}

PendingMessage outline_of(ParkedId id, const HalfMessage& row, TimeMs skew) {
  return {.place = {row.parked_at == 0 ? 0 : row.parked_at + skew, id}, .checks = row.checks};
}

void fill_in(PendingMessage& pending, const Message& message) {
  const auto text_of = [&](std::string_view name) {
    return find_property(message.properties, name).substr(0, PendingMessage::max_text_bytes);
  };
  pending.topic = message.topic;
  pending.id = text_of(property::unique_key);
  pending.tag = text_of(property::tag);
  pending.keys = text_of(property::keys);
  pending.producer_group = text_of(property::producer_group);
  pending.stored_at = message.store_time;
}

/// Gathers the messages for one page.
struct PendingLister {
  /// Adds the first `wanted` matches among the rows from `first` up to `last`.
  template <typename Table, typename Key = typename Table::Key>
  void add(Table State::* table, Key first, Key last) {
    const std::size_t full = found.size() + wanted;
    FilterAllowance allowance;
    while (first < last && found.size() < full) {
      for (auto& [key, pending] : next_rows(table, first, last)) {
        const PendingPlace place = pending.place;
        if (read(table, key, pending)) found.push_back(std::move(pending));
        if (found.size() == full) return;
        if (query.filter.empty() || allowance.count_one()) continue;
        if (!examined_to || comes_before(place, *examined_to)) examined_to = place;
        return;
      }
    }
  }

  bool comes_before(PendingPlace a, PendingPlace b) const {
    return query.descending ? b < a : a < b;
  }

  /// Looks at a few rows at one end of the range, and takes them out of it.
  template <typename Table, typename Key>
  std::vector<std::pair<Key, PendingMessage>> next_rows(Table State::* table, Key& first,
                                                        Key& last) const {
    std::vector<std::pair<Key, PendingMessage>> rows;
    const auto state = log.read();
    auto range = ((*state).*table).between(first, last);
    for (int left = rows_per_step; left > 0 && !range.empty(); --left) {
      const auto& [key, row] = query.descending ? *--range.last : *range.first++;
      // A row of format 1 names no topic.
      if (topic != 0 && row.charge.topic != 0 && row.charge.topic != topic) continue;
      PendingMessage pending = outline_of(key, row, skew);
      if (comes_before(pending.place, query.from) || state->is_orphan(row.charge) ||
          state->is_purged(row.charge, parked_id_of(key))) {
        continue;
      }
      if (const std::string* name = state->topics.index().find(row.charge.topic))
        pending.topic = *name;
      rows.emplace_back(key, std::move(pending));
    }
    if (range.empty()) {
      first = last;
    } else if (query.descending) {
      last = range.last->first;
    } else {
      first = range.first->first;
    }
    return rows;
  }

  /// False if it does not belong on the page. Without a filter a damaged one does, so that it can
  /// be seen.
  template <typename Table>
  bool read(Table State::* table, const typename Table::Key& key, PendingMessage& pending) const {
    bool is_wanted = query.filter.empty();
    const Result<bool> exists = parked.read(table, key, [&](const Message& message) {
      if (!is_wanted) {
        const MessageKeys keys = MessageKeys::of(message);
        if (keys.tag != query.filter && !keys.has(query.filter)) return;
      }
      fill_in(pending, message);
      const auto state = log.read();
      is_wanted =
          !state->is_orphan(message.topic, parked_id_of(key)) && !is_purged(*state, message);
    });
    return is_wanted && (!exists || *exists) && (topic == 0 || pending.topic == query.topic);
  }

  void add_timers() {
    const TimeMs time = query.from.time;
    const ParkedId id = std::min(query.from.number, max_offset) + (query.descending ? 1 : 0);
    const DueKey delay{time - skew, id};
    const DueKey instant{due_at_instant(time), id};
    const DueKey border{first_instant, 0};
    if (query.descending) {
      add(&State::timers, DueKey{std::numeric_limits<TimeMs>::min(), 0}, delay);
      add(&State::timers, border, instant);
    } else {
      add(&State::timers, delay, border);
      add(&State::timers, instant, DueKey{never, 0});
    }
  }

  const BrokerLog& log;
  const ParkedMessages& parked;
  const PendingQuery& query;
  /// Zero for every topic.
  TopicId topic = 0;
  std::size_t wanted = 0;
  TimeMs skew = log.clock().skew_ms();
  std::vector<PendingMessage> found = {};
  std::optional<PendingPlace> examined_to = {};
};

}  // namespace

Result<PendingPage> PendingMessages::list(const PendingQuery& query) const {
  static_assert(PendingPlace::last().time <= first_instant / 2);
  if (query.count < 1 || query.count > PendingQuery::max_count || query.from.time < 0 ||
      query.from.time > PendingPlace::last().time) {
    return fail(Cause::invalid_argument,
                "cannot list {} pending messages from time {}. Ask for 1 to {}, from the start or "
                "from the end of an earlier page.",
                query.count, query.from.time, PendingQuery::max_count);
  }
  const TopicId topic = log_.read()->topics.get(query.topic).id;
  if (topic == 0 && !query.topic.empty()) return no_such_topic(query.topic);

  const auto count = static_cast<std::size_t>(query.count);
  PendingLister lister{log_, parked_, query, topic, count + 1};
  const auto total_in = [&](const auto& table) {
    return topic == 0 ? static_cast<std::int64_t>(table.size()) : table.index().rows_of(topic);
  };
  PendingPage page;
  if (query.kind == PendingKind::timer) {
    lister.add_timers();
    page.total = total_in(log_.read()->timers);
  } else {
    lister.add(&State::half_messages, ParkedId{0}, max_offset);
    page.total = total_in(log_.read()->half_messages);
  }
  page.messages = std::move(lister.found);
  std::ranges::sort(page.messages, std::bind_front(&PendingLister::comes_before, &lister),
                    &PendingMessage::place);
  if (const std::optional<PendingPlace> end = lister.examined_to) {
    std::erase_if(page.messages,
                  [&](const PendingMessage& one) { return lister.comes_before(*end, one.place); });
  }
  page.has_more = page.messages.size() > count || lister.examined_to;
  if (page.messages.size() > count) {
    page.messages.resize(count);
  } else {
    page.examined_to = lister.examined_to;
  }
  return page;
}

template <typename Table>
Result<std::vector<typename Table::Key>> PendingMessages::find(Table State::* table,
                                                               const PendingChange& change) const {
  absl::btree_set<QueueOffset> places;
  const Status searched =
      messages_.find_stored({.key_hash = key_hash(0, change.id)}, [&](const Message& message) {
        if (message.topic == change.topic &&
            find_property(message.properties, property::unique_key) == change.id) {
          places.insert(message.offset);
        }
        return Visit::proceed;
      });
  if (!searched) return searched.error();

  std::vector<typename Table::Key> keys;
  if (places.empty()) return keys;
  log_.for_each_row(table, [&](const State& state, const auto& key, const auto& row) {
    // A snapshot may have moved the message since the search, so its first place counts too.
    const ParkedId id = parked_id_of(key);
    if ((places.contains(row.place) || places.contains(id)) && !state.is_orphan(change.topic, id))
      keys.push_back(key);
    return Visit::proceed;
  });
  return keys;
}

Result<std::int64_t> PendingMessages::change(const PendingChange& change) {
  if (!log_.is_open()) return Commits::not_leading();
  if (log_.read()->topics.find(change.topic) == nullptr) return no_such_topic(change.topic);
  return change.action == PendingChange::Action::cancel_timer ? cancel_timers(change)
                                                              : decide(change);
}

Result<std::int64_t> PendingMessages::cancel_timers(const PendingChange& change) {
  const Epoch epoch = log_.epoch();
  const Result<std::vector<DueKey>> keys = find(&State::timers, change);
  if (!keys) return keys.error();
  std::int64_t cancelled = 0;
  for (const DueKey& key : *keys) {
    std::int64_t quota = 0;
    const Result<bool> read = parked_.read(&State::timers, key, [&](const Message& message) {
      quota = ParkedMessages::quota_of(message);
    });
    if (!read) return read.error();
    const Status written = log_.write_step([&](Writer& writer) -> Status {
      if (writer.epoch() != epoch) return Commits::not_leading();
      const Timer* timer = writer.state().timers.find(key);
      if (timer == nullptr) return {};
      writer.erase(writer.state().timers, key);
      ParkedMessages::release(writer, timer->charge, quota);
      ++cancelled;
      return {};
    });
    if (!written) return written.error();
  }
  return cancelled;
}

Result<std::int64_t> PendingMessages::decide(const PendingChange& change) {
  const Result<std::vector<ParkedId>> ids = find(&State::half_messages, change);
  if (!ids) return ids.error();
  const Decision decision =
      change.action == PendingChange::Action::commit ? Decision::commit : Decision::roll_back;
  std::int64_t decided = 0;
  for (const ParkedId id : *ids) {
    std::string producer_group;
    Position position = 0;
    const Result<bool> read = parked_.read(&State::half_messages, id, [&](const Message& half) {
      producer_group = find_property(half.properties, property::producer_group);
      position = half.position;
    });
    if (!read) return read.error();
    const Status ended =
        transactions_.decide({producer_group, id, position, change.topic}, decision);
    // Its producer may have come first.
    if (!ended && ended.error().cause != Cause::too_late) return ended.error();
    if (ended) ++decided;
  }
  return decided;
}

}  // namespace keel::broker
