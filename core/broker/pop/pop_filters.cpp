#include "broker/pop/pop_filters.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <span>

#include "broker/log/subscriptions.hpp"
#include "broker/state/errors.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs filter_lifetime_ms = 120'000;
constexpr TimeMs filter_pass_interval_ms = 5'000;

const FilterExpression& every_message() {
  static const FilterExpression all{.text = "*"};
  return all;
}

/// Clients have several ways to ask for every message, which count as one filter.
const FilterExpression& canonical(const FilterExpression* filter) {
  const bool is_empty = filter == nullptr || *filter == FilterExpression{};
  return is_empty ? every_message() : *filter;
}

std::atomic_ref<TimeMs> last_use_of(const PopFilter& row) {
  return std::atomic_ref<TimeMs>{row.last_used};
}

/// Gives a free slot to each of the filters that has none, as far as they go.
Status stage_pop_filters(Writer& writer, GroupQueue reader,
                         std::span<const FilterExpression> wanted) {
  constexpr std::size_t small_filter_bytes = 1'024;
  const State& state = writer.state();
  if (!state.has(reader)) return deleted_meanwhile();
  const auto rows = pop_filters_of(state, reader);
  std::uint16_t taken = 0;
  for (const auto& [key, row] : rows) taken |= FiltersInUse::bit(key.slot);

  for (const FilterExpression& filter : wanted) {
    const int slot = std::countr_one(taken);
    const auto is_it = [&](const auto& row) { return row.second.expression == filter; };
    if (slot == max_pop_filters || std::any_of(rows.begin(), rows.end(), is_it)) continue;
    // Ordinary consumers must get through even then, because only they can end leases.
    if (filter.text.size() > small_filter_bytes) {
      if (Status room = writer.check_memory("store a long filter"); !room) return room;
    }
    const auto serial = static_cast<std::uint32_t>(writer.add_to(StateCounter::last_pop_filter, 1));
    writer.put(state.pop_filters, {reader, static_cast<std::uint8_t>(slot)}, {serial, filter});
    taken |= FiltersInUse::bit(slot);
  }
  return {};
}

std::optional<GroupQueue> find_topic_reader(const State& state, std::string_view group,
                                            std::string_view topic) {
  const Group* reading = state.groups.find(group);
  const Topic* read = state.topics.find(topic);
  if (reading == nullptr || read == nullptr) return std::nullopt;
  return GroupQueue{reading->id, whole_topic(read->id)};
}

bool was_popped_since(const State& state, GroupQueue reader, TimeMs time) {
  const auto rows = pop_filters_of(state, reader);
  return std::any_of(rows.begin(), rows.end(), [&](const auto& row) {
    return std::atomic_ref{row.second.last_popped}.load() > time;
  });
}

}  // namespace

Result<FiltersInUse> PopFilters::use(const PopRequest& request, GroupQueue reader) {
  return record({request.group, request.queue.topic, topic_reader(reader),
                 canonical(request.filter), request.order != Order::none});
}

Result<FiltersInUse> PopFilters::record(const Use& use) {
  if (std::optional<FiltersInUse> known = renew(use)) return std::move(*known);

  // Members can join before the topic exists, or before their group is set to POP.
  const std::vector<FilterExpression> wanted = with_those_of_members(use);
  const Status written =
      log_.write([&](Writer& writer) { return stage_pop_filters(writer, use.reader, wanted); });
  if (!written) return written.error();
  if (std::optional<FiltersInUse> known = renew(use)) return std::move(*known);
  return fail(Cause::limit_reached,
              "group \"{}\" has used {} other filters on topic \"{}\" in the last 2 minutes. Give "
              "its members one subscription, or a group each.",
              use.group, max_pop_filters, use.topic);
}

std::optional<FiltersInUse> PopFilters::renew(const Use& use) const {
  FiltersInUse in_use{.reader = use.reader, .own_selects_all = use.filter == every_message()};
  bool has_own = false;
  const TimeMs now = log_.clock().now_ms();
  const auto state = log_.read();
  for (const auto& [key, row] : pop_filters_of(*state, use.reader)) {
    in_use.expressions.push_back(row.expression);
    in_use.serials.at(key.slot) = row.serial;
    in_use.newest = std::max(in_use.newest, row.serial);
    in_use.all_bits |= FiltersInUse::bit(key.slot);
    if (row.expression != use.filter) continue;
    has_own = true;
    in_use.own_slot = key.slot;
    last_use_of(row).store(now, std::memory_order_relaxed);
    if (use.is_ordered) {
      std::atomic_ref{row.last_popped}.store(now, std::memory_order_relaxed);
      std::atomic_ref{row.is_unordered}.store(!*use.is_ordered, std::memory_order_relaxed);
    }
  }
  if (!has_own) return std::nullopt;
  return in_use;
}

std::vector<FilterExpression> PopFilters::with_those_of_members(const Use& use) const {
  std::vector<FilterExpression> wanted{use.filter};
  for (const Member& member : members_.describe(use.group)) {
    const auto& subscriptions = member.role.subscriptions;
    const auto found = std::ranges::find(subscriptions, use.topic, &Subscription::topic);
    if (member.role.broadcasting || found == subscriptions.end()) continue;
    const FilterExpression& filter = canonical(&found->filter);
    if (std::ssize(wanted) < max_pop_filters && std::ranges::count(wanted, filter) == 0 &&
        is_usable(filter)) {
      wanted.push_back(filter);
    }
  }
  return wanted;
}

bool PopFilters::is_usable(const FilterExpression& filter) const {
  const Result<SharedFilter> compiled = filters_.find(filter);
  return compiled && (*compiled == nullptr || !(*compiled)->was_refused());
}

Status PopFilters::subscribe(std::string_view group, const Subscription& subscription) {
  const auto& [topic, filter, version] = subscription;
  const std::optional<GroupQueue> reader = find_topic_reader(*log_.read(), group, topic);
  if (!reader || !log_.is_open() || !is_usable(filter)) return {};
  const GroupConfig config = log_.read()->groups.get(std::string{group}).config;
  if (!lite_parent(config).empty()) return {};
  const Result<FiltersInUse> used =
      record({group, topic, *reader, canonical(&filter), config.ordered});
  return used ? record_subscription(log_, *reader) : used.error();
}

void PopFilters::note_member(const ConsumerRole& role) {
  if (role.broadcasting || !log_.is_open()) return;
  const TimeMs now = log_.clock().now_ms();
  const auto if_popped = [&](const std::string& topic) {
    const auto state = log_.read();
    const std::optional<GroupQueue> reader = find_topic_reader(*state, role.group, topic);
    const bool pops = role.style == ConsumerStyle::pop ||
                      state->request_modes.get({role.group, topic}).pop ||
                      (reader && was_popped_since(*state, *reader, now - filter_lifetime_ms));
    return pops ? reader : std::nullopt;
  };
  for (const auto& [topic, filter, version] : role.subscriptions) {
    const std::optional<GroupQueue> reader = if_popped(topic);
    // The member's pops report any refusal.
    if (reader && is_usable(filter)) {
      std::ignore = record({role.group, topic, *reader, canonical(&filter)});
    }
  }
}

bool PopFilters::has_lapsed(const State& state, const PopFilterKey& key, TimeMs now) const {
  const PopFilter* row = state.pop_filters.find(key);
  if (row == nullptr) return false;
  if (!state.has(key.reader)) return true;
  const std::atomic_ref<TimeMs> last_use = last_use_of(*row);
  if (last_use.load() == 0 ||
      long_polls_.has_waiting_pop(key.reader.queue, key.reader.group, key.slot)) {
    last_use.store(now);
  }
  return now - std::max(last_use.load(), leading_since_) > filter_lifetime_ms;
}

TimeMs PopFilters::expire(TimeMs now) {
  if (!log_.is_open()) return never;
  if (std::exchange(epoch_, log_.epoch()) != log_.epoch()) leading_since_ = now;
  if (now < next_pass_) return never;

  std::vector<PopFilterKey> lapsed;
  {
    const auto state = log_.read();
    auto row = state->pop_filters.from(next_);
    for (int left = rows_per_step; left > 0 && row != state->pop_filters.end(); --left, ++row) {
      if (has_lapsed(*state, row->first, now)) lapsed.push_back(row->first);
    }
    const bool is_done = row == state->pop_filters.end();
    next_ = is_done ? PopFilterKey{} : row->first;
    next_pass_ = is_done ? now + filter_pass_interval_ms : now;
  }
  if (!lapsed.empty()) {
    // After a failure, the next pass finds them again.
    std::ignore = log_.write_step([&](Writer& writer) {
      for (const PopFilterKey& key : lapsed) {
        if (has_lapsed(writer.state(), key, now)) writer.erase(writer.state().pop_filters, key);
      }
      return Status{};
    });
  }
  // A queue may have been waiting for one of them.
  for (const PopFilterKey& key : lapsed) long_polls_.pass_turn(key.reader.queue, key.reader.group);
  return next_pass_ == now ? now : never;
}

}  // namespace keel::broker
