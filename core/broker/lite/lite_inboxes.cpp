#include "broker/lite/lite_inboxes.hpp"

#include <keel/names.hpp>

#include "broker/log/leases.hpp"
#include "broker/state/lite_index.hpp"
#include "broker/state/purges.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

/// Members can share a subject. One that is woken for another simply waits again.
LongPolls::Subject subject_of(const LiteSubscribers::Member& owner) {
  const std::size_t hash = std::hash<std::string>{}(owner.second) ^ (owner.first * 2'654'435'761U);
  return first_lite_key(0) + (hash % first_lite_queue);
}

/// Zero if there is none.
TopicId retry_topic_of(const State& state, GroupId group) {
  const std::string* name = state.groups.index().find(group);
  const Topic* topic = name == nullptr ? nullptr : state.topics.find(retry_topic(*name));
  return topic == nullptr ? 0 : topic->id;
}

/// When a pop can take from the lite topic: at any time if this is zero, and `never` if the group
/// has finished it.
TimeMs ready_time(const State& state, GroupQueue reader) {
  if (state.cancelled_leases.find(reader) != nullptr) return never;
  const auto ends = lease_ends_of(state, reader);
  if (!ends.empty()) {
    const LeaseEnd& last = std::prev(ends.end())->first;
    return last.offset < purged_to(state, reader.queue) ? 0 : last.visible_at;
  }
  return lite_position(state, reader) < lite_end(state, reader.queue) ? 0 : never;
}

}  // namespace

void LiteInboxes::Inbox::set(QueueKey queue, TimeMs time) {
  if (const auto old = times.extract(queue)) by_time.erase({old.mapped(), queue});
  if (time == never) return;
  times.emplace(queue, time);
  by_time.emplace(time, queue);
}

LiteInboxes::Owner LiteInboxes::owner_of(const ReadAccess& access, std::string_view client_id) {
  return {access.group.id, is_wildcard(access.group.config) ? "" : std::string{client_id}};
}

bool LiteInboxes::refresh(const State& state, const Owner& owner, Inbox& inbox, QueueKey queue,
                          TimeMs now) {
  const auto& [group, client_id] = owner;
  const std::string* name = state.lite_topics.find(queue);
  const bool is_wanted =
      name != nullptr &&
      (topic_of(queue) == inbox.parent || topic_of(queue) == retry_topic_of(state, group)) &&
      (client_id.empty() ||
       state.lite_subscriptions.find(LiteSubscription{group, client_id, *name}) != nullptr);
  const TimeMs time = is_wanted ? std::max(ready_time(state, {group, queue}), now) : never;
  const auto known = inbox.times.find(queue);
  const TimeMs before = known == inbox.times.end() ? never : known->second;
  // One that was ready already keeps its place in the line.
  if (time != before && (time > now || before > now)) inbox.set(queue, time);
  return time < before;
}

void LiteInboxes::fill_some(const State& state, const Owner& owner, Inbox& inbox, TimeMs now) {
  constexpr int lite_topics_per_step = 256;
  const auto& [group, client_id] = owner;
  const TopicId retries = retry_topic_of(state, group);
  const auto [lower, higher] = std::minmax(inbox.parent, retries);
  for (int left = lite_topics_per_step; left > 0 && !inbox.is_filled; --left) {
    if (client_id.empty()) {
      const auto row = state.lite_topics.from(std::max(inbox.next_queue, first_lite_key(lower)));
      inbox.is_filled = row == state.lite_topics.end() || topic_of(row->first) > higher;
      if (inbox.is_filled) break;
      const TopicId topic = topic_of(row->first);
      refresh(state, owner, inbox, row->first, now);
      inbox.next_queue =
          topic == lower || topic == higher ? row->first + 1 : first_lite_key(higher);
      continue;
    }
    const auto row = state.lite_subscriptions.from({group, client_id, inbox.next_name});
    inbox.is_filled = row == state.lite_subscriptions.end() || row->first.group != group ||
                      row->first.client_id != client_id;
    if (inbox.is_filled) break;
    for (const TopicId topic : {lower, higher}) {
      const std::optional<QueueKey> queue = find_lite_queue(state, topic, row->first.name);
      if (queue) refresh(state, owner, inbox, *queue, now);
    }
    inbox.next_name = row->first.name + '\0';
  }
}

LiteInboxes::Turn LiteInboxes::next_turn(const ReadAccess& access, std::string_view client_id,
                                         std::size_t count) {
  const Owner owner = owner_of(access, client_id);
  const bool is_shared = owner.second.empty();
  // The members of a wildcard group compete for its messages, so they wait in line.
  Turn turn{.wait_point = is_shared ? long_polls_.point(subject_of(owner), owner.first, 0, 0)
                                    : long_polls_.point(subject_of(owner))};
  const auto state = log_.read();
  const std::scoped_lock lock{mutex_};
  const TimeMs now = log_.clock().now_ms();
  if (!is_shared && !state->lite_subscriptions.index().counts.contains(owner)) {
    inboxes_.erase(owner);
    return turn;
  }

  Inbox& inbox = inboxes_[owner];
  if (inbox.parent != access.topic || inbox.epoch != log_.epoch()) {
    inbox = {access.topic, log_.epoch()};
    if (is_shared) wildcard_groups_.emplace(access.topic, owner.first);
  }
  inbox.last_used = now;
  if (!inbox.is_filled) fill_some(*state, owner, inbox, now);

  for (const auto& [time, queue] : inbox.by_time) {
    if (time > now) turn.wait_point.alarm = time;
    if (time > now || turn.queues.size() == count) break;
    turn.queues.push_back(queue);
  }
  // The member may have unsubscribed, or the lite topic may be gone.
  const auto outdated = std::erase_if(turn.queues, [&](QueueKey queue) {
    refresh(*state, owner, inbox, queue, now);
    const auto known = inbox.times.find(queue);
    return known == inbox.times.end() || known->second > now;
  });
  turn.is_incomplete = !inbox.is_filled || outdated > 0;
  return turn;
}

TimeMs LiteInboxes::postpone(const ReadAccess& access, std::string_view client_id,
                             std::span<const QueueKey> queues) {
  constexpr TimeMs pause_ms = 100;
  const Owner owner = owner_of(access, client_id);
  const TimeMs later = log_.clock().now_ms() + pause_ms;
  const std::scoped_lock lock{mutex_};
  const auto found = inboxes_.find(owner);
  if (found == inboxes_.end()) return later;
  Inbox& inbox = found->second;
  for (const QueueKey queue : queues) {
    const auto known = inbox.times.find(queue);
    if (known != inbox.times.end() && known->second < later) inbox.set(queue, later);
  }
  return inbox.by_time.empty() ? never : inbox.by_time.begin()->first;
}

void LiteInboxes::wake(const Owner& owner) {
  const LongPolls::Subject subject = subject_of(owner);
  long_polls_.changed({&subject, 1});
}

void LiteInboxes::wake_all_of(TopicId parent) {
  for (const auto& [owner, inbox] : inboxes_) {
    if (inbox.parent == parent) wake(owner);
  }
}

void LiteInboxes::notice(std::span<const GroupQueue> readers) {
  const auto state = log_.read();
  const std::scoped_lock lock{mutex_};
  const TimeMs now = log_.clock().now_ms();
  for (const GroupQueue reader : readers) notice_one(*state, reader, now);
}

void LiteInboxes::notice_one(const State& state, GroupQueue reader, TimeMs now) {
  const auto tell = [&](GroupId group, const std::string& client_id) {
    const Owner owner{group, client_id};
    const auto inbox = inboxes_.find(owner);
    // A member that had no subscription has no inbox, but may be waiting.
    if (inbox == inboxes_.end() ? !client_id.empty()
                                : refresh(state, owner, inbox->second, reader.queue, now)) {
      wake(owner);
    }
  };
  if (!is_lite_queue(reader.queue)) {
    if (reader.group == 0) return wake_all_of(topic_of(reader.queue));
    inboxes_.erase({reader.group, {}});
    return wake({reader.group, {}});
  }
  const std::string* name = state.lite_topics.find(reader.queue);
  if (name == nullptr) return;
  state.lite_subscriptions.index().for_each(*name, reader.group, tell);
  if (reader.group != 0) return tell(reader.group, {});

  const TopicId topic = topic_of(reader.queue);
  for (auto entry = wildcard_groups_.lower_bound({topic, 0});
       entry != wildcard_groups_.end() && entry->first == topic; ++entry) {
    tell(entry->second, {});
  }
  const std::string* topic_name = state.topics.index().find(topic);
  if (topic_name == nullptr || !topic_name->starts_with(retry_prefix)) return;
  if (const Group* owner = state.groups.find(topic_name->substr(retry_prefix.size())))
    tell(owner->id, {});
}

TimeMs LiteInboxes::prune(TimeMs now) {
  // No long poll lasts this long.
  constexpr TimeMs longest_unused_ms = 180'000;
  if (now < next_prune_) return never;
  next_prune_ = now + longest_unused_ms;
  std::vector<Inbox> destroyed_after_the_lock;
  const std::scoped_lock lock{mutex_};
  for (auto entry = inboxes_.begin(); entry != inboxes_.end();) {
    const bool is_unused = now - entry->second.last_used > longest_unused_ms;
    if (is_unused) destroyed_after_the_lock.push_back(std::move(entry->second));
    entry = is_unused ? inboxes_.erase(entry) : std::next(entry);
  }
  absl::erase_if(wildcard_groups_,
                 [&](const auto& one) { return !inboxes_.contains({one.second, {}}); });
  return never;
}

}  // namespace keel::broker
