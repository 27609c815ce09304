#include "broker/lite/lite_subscriptions.hpp"

#include "broker/lite/subscription_edit.hpp"
#include "broker/log/activity.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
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
                     [&name = name](ClientLink& link) { link.unsubscribe_lite(name); });
    }
  }
  return {};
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
  if (!names.empty()) {
    const std::scoped_lock lock{mutex_};
    last_heard_[member] = log_.clock().now_ms();
  }

  SubscriptionEdit edit{change, *access, messages_};
  if (change.seek.to == LiteSeek::To::time) {
    Result<OffsetsByQueue> offsets = offsets_at(change.parent, change.seek.value);
    if (!offsets) return offsets.error();
    edit.offsets_at_time = std::move(*offsets);
  }
  if (change.action == remove) return for_each_name(edit, names, &SubscriptionEdit::remove);
  if (change.action == replace) {
    // Clients repeat their whole set every 30 s, and that writes nothing.
    const std::vector<std::string> held = names_of(log_, member);
    Status removed = for_each_name(edit, without(held, names), &SubscriptionEdit::remove);
    if (!removed) return removed;
    names = without(names, held);
  }
  Status added = for_each_name(edit, names, &SubscriptionEdit::add);
  for (const QueueKey queue : edit.subscribed_queues)
    log_.notice_lite_topics({member.first, queue});
  return added;
}

Result<LiteMember> LiteSubscriptions::member(std::string_view group,
                                             const std::string& client_id) const {
  const Group known = log_.read()->groups.get(std::string{group});
  if (known.id == 0) return no_such_group(group);
  if (lite_parent(known.config).empty()) return not_a_lite_group(group);
  LiteMember found{names_of(log_, {known.id, client_id})};
  const std::scoped_lock lock{mutex_};
  const auto heard = last_heard_.find({known.id, client_id});
  if (heard != last_heard_.end()) found.last_heard = log_.clock().to_wall(heard->second);
  return found;
}

bool LiteSubscriptions::has_lapsed(const LiteSubscribers::Member& member, TimeMs now) {
  const std::scoped_lock lock{mutex_};
  return now - last_heard_.try_emplace(member, now).first->second > lite_subscription_ms;
}

TimeMs LiteSubscriptions::expire(TimeMs now) {
  constexpr TimeMs pass_interval_ms = 10'000;
  if (!log_.is_open()) return never;
  if (std::exchange(epoch_, log_.epoch()) != log_.epoch()) {
    // No member could be heard while this broker did not lead.
    const std::scoped_lock lock{mutex_};
    for (auto& [member, time] : last_heard_) time = now;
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
  std::erase_if(last_heard_,
                [&](const auto& one) { return now - one.second > 2 * lite_subscription_ms; });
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
