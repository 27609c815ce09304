#include "broker/lite/lite_subscriptions.hpp"

#include "broker/lite/subscription_edit.hpp"
#include "broker/log/activity.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/client_ids.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

constexpr std::size_t lite_names_per_step = 128;
constexpr TimeMs lite_subscription_ms = 180'000;

std::vector<std::string> names_of(const BrokerLog& log, const LiteSubscribers::Member& member) {
  std::vector<std::string> names;
  for (std::size_t before = 0;; before = names.size()) {
    const auto state = log.read();
    const LiteSubscription first{member.first, member.second,
                                 names.empty() ? "" : names.back() + '\0'};
    for (const auto& row :
         state->lite_subscriptions.between(first, {member.first, member.second + '\0'})) {
      names.push_back(row.first.name);
      if (names.size() - before == lite_names_per_step) break;
    }
    if (names.size() == before) return names;
  }
}

Status check_lite_group(const LiteChange& change, const GroupConfig& group) {
  const std::string_view parent = lite_parent(group);
  if (parent.empty()) return not_a_lite_group(change.group);
  if (parent != change.parent) {
    return fail(
        Cause::other_parent_topic,
        "group \"{}\" reads the lite topics of \"{}\", not of \"{:.200}\". Use another group.",
        change.group, parent, change.parent);
  }
  if (change.action != LiteChange::Action::add || !is_wildcard(group)) return {};
  return fail(
      Cause::invalid_argument,
      "group \"{}\" reads every lite topic, so its members cannot subscribe to single ones.",
      change.group);
}

Status check_names(const LiteChange& change) {
  if (std::ssize(change.names) > max_lite_quota)
    return over_lite_quota(change.group, max_lite_quota);
  for (const std::string& name : change.names) {
    if (Status valid = check_lite_topic_name(name); !valid) return valid;
  }
  return check_client_id(change.client_id);
}

std::vector<std::string> without(std::span<const std::string> all,
                                 std::span<const std::string> some) {
  std::vector<std::string> rest;
  std::ranges::set_difference(all, some, std::back_inserter(rest));
  return rest;
}

/// A change takes several appends, so one that cannot fit is refused before the first.
Status check_quota(const BrokerLog& log, const LiteChange& change, const ReadAccess& access,
                   std::span<const std::string> names) {
  const std::int32_t quota = lite_quota(attribute_of(access.group.config, lite_attribute::quota));
  const bool keeps_others = change.action == LiteChange::Action::add;
  if (!keeps_others && change.action != LiteChange::Action::replace) return {};
  std::size_t total = names.size();
  if (keeps_others && names.size() > 1)
    total += without(names_of(log, {access.group.id, change.client_id}), names).size();
  return std::cmp_greater(total, quota) ? over_lite_quota(change.group, quota) : Status{};
}

}  // namespace

Result<ReadAccess> LiteSubscriptions::admit(const LiteChange& change) {
  if (!log_.is_open()) return Commits::not_leading();
  const std::optional<TopicConfig> topic = catalog_.find_topic(change.parent);
  if (!topic) return no_such_topic(change.parent);
  if (!is_lite_parent(*topic)) return not_a_lite_parent(change.parent);
  const Result<Group> group = catalog_.use_group(change.group, new_lite_group(change.parent));
  if (!group) return group.error();
  if (Status valid = check_lite_group(change, group->config); !valid) return valid.error();

  const ReadAccess access{*group, log_.read()->topics.get(change.parent).id, topic->read_queues};
  Status begun = start_rule_.begin({change.parent, change.group}, group->config.start,
                                   access.reader(std::max(access.queues, 1) - 1), /*is_lite=*/true);
  if (begun) begun = record_activity(log_, group->id);
  if (!begun) return begun.error();
  return access;
}

Result<OffsetsByQueue> LiteSubscriptions::offsets_at(const std::string& parent, TimeMs time) const {
  const Topic topic = log_.read()->topics.get(parent);
  OffsetsByQueue offsets;
  for (std::int32_t id = 0; id < topic.widest; ++id) {
    const Result<QueueOffset> offset = messages_.offset_at(queue_key(topic.id, id), time);
    if (!offset) return offset.error();
    offsets[id] = *offset;
  }
  return offsets;
}

Status LiteSubscriptions::for_each_name(SubscriptionEdit& edit, std::span<const std::string> names,
                                        Status (SubscriptionEdit::*stage)(Writer&,
                                                                          const std::string&)) {
  for (; !names.empty(); names = names.subspan(std::min(names.size(), lite_names_per_step))) {
    const Status written = log_.write_step([&](Writer& writer) {
      Status staged = edit.begin_step(writer);
      for (const std::string& name : names.first(std::min(names.size(), lite_names_per_step))) {
        if (staged) staged = (edit.*stage)(writer, name);
      }
      return staged;
    });
    if (!written) return written;
    for (const auto& [client_id, name] : std::exchange(edit.notices, {})) {
      members_.reach(edit.change.group, client_id,
                     [&lost = name](ClientLink& link) { link.unsubscribe_lite(lost); });
    }
  }
  return {};
}

void LiteSubscriptions::hear(const LiteSubscribers::Member& member, const LiteChange& change) {
  const std::scoped_lock lock{mutex_};
  Heard& heard = heard_[member];
  heard.last = log_.clock().now_ms();
  if (change.action == LiteChange::Action::replace) return;
  for (const std::string& name : change.names) heard.changed.emplace_back(heard.last, name);
  while (std::ssize(heard.changed) > max_lite_quota) heard.changed.pop_front();
}

std::vector<std::string> LiteSubscriptions::just_changed(const LiteSubscribers::Member& member) {
  constexpr TimeMs longest_overlap_ms = 5'000;
  std::vector<std::string> names;
  const std::scoped_lock lock{mutex_};
  const auto heard = heard_.find(member);
  if (heard == heard_.end()) return names;
  const TimeMs since = log_.clock().now_ms() - longest_overlap_ms;
  std::erase_if(heard->second.changed, [&](const auto& one) { return one.first < since; });
  for (const auto& [time, name] : heard->second.changed) names.push_back(name);
  std::ranges::sort(names);
  return names;
}

Status LiteSubscriptions::change(const LiteChange& change) {
  using enum LiteChange::Action;
  if (Status valid = check_names(change); !valid) return valid;
  const Result<ReadAccess> access = admit(change);
  if (!access) return access.error();
  if (is_wildcard(access->group.config)) return {};

  std::vector<std::string> names = change.names;
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  const LiteSubscribers::Member member{access->group.id, change.client_id};
  if (Status fits = check_quota(log_, change, *access, names); !fits) return fits;
  if (!names.empty()) hear(member, change);

  SubscriptionEdit edit{change, *access, messages_};
  if (change.seek.to == LiteSeek::To::time) {
    Result<OffsetsByQueue> offsets = offsets_at(change.parent, change.seek.value);
    if (!offsets) return offsets.error();
    edit.offsets_at_time = std::move(*offsets);
  }
  if (change.action == remove) return for_each_name(edit, names, &SubscriptionEdit::remove);
  if (change.action == remove_all)
    return for_each_name(edit, names_of(log_, member), &SubscriptionEdit::remove);
  if (change.action == replace) {
    // Clients repeat their whole set every 30 s, and that writes nothing.
    const std::vector<std::string> held = names_of(log_, member);
    // A client lists its set on another thread, so the list can be older than its last change.
    const std::vector<std::string> newer = just_changed(member);
    Status removed =
        for_each_name(edit, without(without(held, names), newer), &SubscriptionEdit::remove);
    if (!removed) return removed;
    names = without(without(names, held), newer);
  }
  Status added = for_each_name(edit, names, &SubscriptionEdit::add);
  for (const QueueKey queue : edit.subscribed_queues)
    log_.notice_lite_topics({member.first, queue});
  return added;
}

/// An operator may leave out the user to whom the id belongs.
std::string LiteSubscriptions::full_id_of(GroupId group, const std::string& client_id) const {
  const auto state = log_.read();
  const auto& members = state->lite_subscriptions.index().counts;
  if (members.contains({group, client_id})) return client_id;
  for (auto entry = members.lower_bound({group, ""});
       entry != members.end() && entry->first.first == group; ++entry) {
    if (without_owner(entry->first.second) == client_id) return entry->first.second;
  }
  return client_id;
}

Result<LiteMember> LiteSubscriptions::member(std::string_view group,
                                             const std::string& client_id) const {
  const Group known = log_.read()->groups.get(std::string{group});
  if (known.id == 0) return no_such_group(group);
  if (lite_parent(known.config).empty()) return not_a_lite_group(group);
  const std::string id = full_id_of(known.id, client_id);
  LiteMember found{names_of(log_, {known.id, id})};
  const std::scoped_lock lock{mutex_};
  const auto heard = heard_.find({known.id, id});
  if (heard != heard_.end()) found.last_heard = log_.clock().to_wall(heard->second.last);
  return found;
}

bool LiteSubscriptions::has_lapsed(const LiteSubscribers::Member& member, TimeMs now) {
  const std::scoped_lock lock{mutex_};
  return now - heard_.try_emplace(member, Heard{now}).first->second.last > lite_subscription_ms;
}

TimeMs LiteSubscriptions::expire(TimeMs now) {
  constexpr TimeMs pass_interval_ms = 10'000;
  if (!log_.is_open()) return never;
  if (std::exchange(epoch_, log_.epoch()) != log_.epoch()) {
    // No member could be heard while this broker did not lead.
    const std::scoped_lock lock{mutex_};
    for (auto& [member, heard] : heard_) heard.last = now;
  }
  if (now < next_pass_) return never;

  std::optional<LiteSubscribers::Member> lapsed;
  {
    const auto state = log_.read();
    const auto& members = state->lite_subscriptions.index().counts;
    auto entry = members.lower_bound(next_);
    for (int left = rows_per_step; entry != members.end() && left > 0 && !lapsed; --left) {
      next_ = entry->first;
      if (has_lapsed(next_, now)) lapsed = next_;
      ++entry;
    }
    if (!lapsed && entry != members.end()) return now;
  }
  if (lapsed && end_some(*lapsed, now)) return now;

  next_ = {};
  next_pass_ = now + pass_interval_ms;
  const std::scoped_lock lock{mutex_};
  std::erase_if(heard_,
                [&](const auto& one) { return now - one.second.last > 2 * lite_subscription_ms; });
  return never;
}

Status LiteSubscriptions::end_some(const LiteSubscribers::Member& member, TimeMs now) {
  return log_.write_step([&](Writer& writer) {
    if (!has_lapsed(member, now)) return Status{};
    const auto& table = writer.state().lite_subscriptions;
    std::size_t left = lite_names_per_step;
    for (const auto& row :
         table.between({member.first, member.second}, {member.first, member.second + '\0'})) {
      writer.erase(table, row.first);
      if (--left == 0) break;
    }
    return Status{};
  });
}

}  // namespace keel::broker
