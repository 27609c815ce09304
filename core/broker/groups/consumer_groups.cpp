#include "broker/groups/consumer_groups.hpp"

#include <algorithm>
#include <ranges>

#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs wait_for_heartbeat_ms = 1'000;

/// Java compares UTF-16 units, in which U+E000 to U+FFFF come after the four-byte characters.
bool java_less(std::string_view left, std::string_view right) {
  const auto rank = [](unsigned char byte) {
    return byte == 0xEE || byte == 0xEF ? byte + 16 : byte;
  };
  return std::ranges::lexicographical_compare(left, right, {}, rank, rank);
}

/// Clients add retry topics by themselves, each at its own moment, so those do not count.
bool subscribe_alike(const Consumer& one, const Consumer& other) {
  const auto chosen =
      std::views::filter([](const auto& entry) { return !entry.first.starts_with(retry_prefix); });
  return std::ranges::equal(
      one.topics | chosen, other.topics | chosen, [](const auto& left, const auto& right) {
        return left.first == right.first && left.second.filter == right.second.filter;
      });
}

/// As in RocketMQ, any member's word that a version has this filter will do.
bool any_member_has(const ConsumerGroups::Consumers& members, std::string_view topic,
                    const FilterExpression& filter, std::int64_t version) {
  return std::ranges::any_of(members, [&](const auto& member) {
    const auto found = member.second.topics.find(topic);
    return found != member.second.topics.end() && found->second.version >= version &&
           found->second.filter == filter;
  });
}

std::string describe(const Consumer& consumer) {
  std::string text;
  for (const auto& [topic, subscribed] : consumer.topics) {
    text += fmt::format("{}{} ({:.200})", text.empty() ? "" : ", ", topic, subscribed.filter.text);
  }
  return fmt::format("\"{}\" takes {:.600}", consumer.client_id, text.empty() ? "nothing" : text);
}

}  // namespace

ConsumerGroups::ConsumerGroups(Host host)
    : host_(host),
      conflicts_(host.counter("subscription_conflicts",
                              "Times that a member came to differ from the rest of its group.")) {}

void ConsumerGroups::put(const std::string& group, SessionId session, Consumer consumer,
                         bool notify) {
  Entry& entry = groups_[group];
  entry.notify = notify;
  Consumer& listed = entry.consumers[session];
  const bool is_new = listed.client_id != consumer.client_id;
  const bool changed_filters = is_new || !subscribe_alike(listed, consumer);
  const bool changed_topics = is_new || !std::ranges::equal(std::views::keys(listed.topics),
                                                            std::views::keys(consumer.topics));
  if (changed_topics) {
    count_subscriber(group, listed, -1);
    count_subscriber(group, consumer, 1);
  }
  listed = std::move(consumer);
  if (changed_filters) report_conflict(group, entry, listed);
  if (changed_topics) ask_to_rebalance(group, entry);
}

void ConsumerGroups::report_conflict(std::string_view name, const Entry& group,
                                     const Consumer& changed) const {
  if (changed.broadcasting) return;  // Each reads every queue, so they may differ.
  for (const auto& [session, other] : group.consumers) {
    if (other.broadcasting || subscribe_alike(other, changed)) continue;
    conflicts_.add();
    host_.warn(fmt::format(
        "members of group \"{}\" have different subscriptions: {}, but {}. Each gets what it asked "
        "for from its own queues only. Give them one subscription, or a group each.",
        name, describe(changed), describe(other)));
    return;
  }
}

void ConsumerGroups::remove(std::string_view group, SessionId session) {
  const auto found = groups_.find(group);
  if (found == groups_.end()) return;
  const auto removed = found->second.consumers.extract(session);
  if (!removed) return;
  count_subscriber(found->first, removed.mapped(), -1);
  ask_to_rebalance(group, found->second);
  if (found->second.consumers.empty()) groups_.erase(found);
}

void ConsumerGroups::count_subscriber(const std::string& group, const Consumer& consumer,
                                      int change) {
  for (const auto& [topic, subscribed] : consumer.topics) {
    ByName<int>& groups = subscribers_[topic];
    int& members = groups[group];
    members += change;
    if (members == 0) groups.erase(group);
    if (groups.empty()) subscribers_.erase(topic);
  }
}

void ConsumerGroups::ask_to_rebalance(std::string_view name, const Entry& group) {
  if (!group.notify) return;
  for (const auto& [session, consumer] : group.consumers) consumer.link->rebalance(name);
}

void ConsumerGroups::topic_changed(std::string_view topic) const {
  for (const std::string& name : subscribed_to(topic)) ask_to_rebalance(name, groups_.at(name));
}

std::vector<FilterExpression> ConsumerGroups::filters_in_use() const {
  std::vector<FilterExpression> filters;
  for (const auto& [name, group] : groups_) {
    for (const auto& [session, consumer] : group.consumers) {
      for (const auto& [topic, subscribed] : consumer.topics) {
        const auto& compiled = subscribed.selector;
        if (compiled && *compiled && !(*compiled)->was_refused())
          filters.push_back(subscribed.filter);
      }
    }
  }
  return filters;
}

void ConsumerGroups::renew(const Filters& filters) {
  for (auto& [name, group] : groups_) {
    for (auto& [session, consumer] : group.consumers) consumer.compile(filters);
    ask_to_rebalance(name, group);
  }
}

std::vector<std::string> ConsumerGroups::subscribed_to(std::string_view topic) const {
  const auto found = subscribers_.find(topic);
  if (found == subscribers_.end()) return {};
  const auto names = std::views::keys(found->second);
  return {names.begin(), names.end()};
}

const ConsumerGroups::Consumers& ConsumerGroups::consumers(std::string_view group) const {
  static const Consumers none;
  const auto found = groups_.find(group);
  return found == groups_.end() ? none : found->second.consumers;
}

std::vector<std::string> ConsumerGroups::client_ids(std::string_view group,
                                                    std::string_view topic) const {
  std::vector<std::string> ids;
  for (const auto& [session, consumer] : consumers(group)) {
    if (consumer.style == ConsumerStyle::pop) continue;
    if (topic.empty() || consumer.topics.contains(topic)) ids.push_back(consumer.client_id);
  }
  std::ranges::sort(ids, java_less);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Result<EffectiveSubscription> ConsumerGroups::subscription_for(const PullRequest& pull) const {
  const std::string_view group = pull.group;
  const std::string_view topic = pull.queue.topic;
  const Subscribed* chosen = nullptr;
  bool broadcasting = false;
  const auto consider = [&](const Consumer& consumer) {
    const auto found = consumer.topics.find(topic);
    if (found == consumer.topics.end()) return;
    if (chosen != nullptr && chosen->version >= found->second.version) return;
    chosen = &found->second;
    broadcasting = consumer.broadcasting;
  };
  const Consumers& all = consumers(group);
  if (const auto own = all.find(pull.session); own != all.end()) {
    consider(own->second);
  } else {
    for (const auto& [other, consumer] : all) consider(consumer);
  }

  if (chosen == nullptr) {
    return fail(Cause::no_subscription,
                "group \"{}\" has no subscription to topic \"{}\". Send a heartbeat first.", group,
                topic);
  }
  if (chosen->version < pull.subscription_version &&
      !any_member_has(all, topic, chosen->filter, pull.subscription_version)) {
    // Java raises its version at each rebalance, and skips the heartbeat that would say so if
    // another is under way. Rather than stall until the next, 30 s later, it gets every message.
    const TimeMs since = chosen->stale_since.value_or(host_.now_ms());
    chosen->stale_since = since;
    if (pull.client_checks_tags && host_.now_ms() - since >= wait_for_heartbeat_ms) {
      return EffectiveSubscription{nullptr, broadcasting, /*is_left_to_client=*/true};
    }
    return fail(Cause::stale_subscription,
                "the subscription of group \"{}\" to topic \"{}\" is newer than its last "
                "heartbeat. Send another.",
                group, topic);
  }
  if (!chosen->selector) return chosen->selector.error();
  return EffectiveSubscription{*chosen->selector, broadcasting};
}

}  // namespace keel::broker
