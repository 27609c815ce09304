#include "broker/members.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "broker/directory.hpp"
#include "broker/errors.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs membership_ms = 120'000;
constexpr TimeMs expiry_interval_ms = 5'000;
constexpr std::size_t max_client_id_bytes = 1'024;
constexpr std::size_t max_groups_per_session = 10'000;

/// Java compares UTF-16 units, in which U+E000 to U+FFFF come after the four-byte characters.
bool java_less(std::string_view left, std::string_view right) {
  const auto rank = [](unsigned char byte) {
    return byte == 0xEE || byte == 0xEF ? byte + 16 : byte;
  };
  return std::ranges::lexicographical_compare(left, right, {}, rank, rank);
}

Error too_many_groups() {
  return fail(Cause::limit_reached, "a connection may join at most {} groups. Use more clients.",
              max_groups_per_session);
}

}  // namespace

Members::Members(Directory& directory, Filters& filters, Host host)
    : directory_(directory), filters_(filters), host_(host) {}

SessionId Members::open_session(std::shared_ptr<ClientLink> link) {
  const std::scoped_lock lock{mutex_};
  sessions_.emplace(++last_session_, Session{std::move(link)});
  return last_session_;
}

void Members::close_session(SessionId session) {
  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return;
  for (const auto& [group, lapse] : found->second.consumes) remove_consumer(session, group);
  sessions_.erase(found);
}

Status Members::heartbeat(SessionId session, const Heartbeat& heartbeat) {
  if (heartbeat.client_id.empty() || heartbeat.client_id.size() > max_client_id_bytes) {
    return fail(Cause::invalid_argument, "the client id has {} bytes. Use one of 1 to {}.",
                heartbeat.client_id.size(), max_client_id_bytes);
  }
  Status outcome;
  for (const ConsumerRole& role : heartbeat.consumers) {
    Status joined = join(session, heartbeat.client_id, role);
    // As in RocketMQ, it is the pulls of an unknown group that are refused.
    if (!joined && joined.error().cause != Cause::no_such_group) outcome = std::move(joined);
  }

  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return outcome;
  ByName<TimeMs>& produces = found->second.produces;
  for (const std::string& group : heartbeat.producer_groups) {
    if (produces.size() >= max_groups_per_session && !produces.contains(group)) {
      return too_many_groups();
    }
    produces[group] = host_.now_ms() + membership_ms;
  }
  return outcome;
}

Status Members::join(SessionId session, const std::string& client_id, const ConsumerRole& role) {
  const Result<Group> known = directory_.use_group(role.group);
  if (!known) return known.error();
  if (Status ready = directory_.provide_retry_topic(role.group, known->config); !ready) {
    return ready;
  }
  Consumer consumer{client_id, role.broadcasting};
  for (const auto& [topic, filter, version] : role.subscriptions) {
    consumer.topics.insert_or_assign(topic, Subscribed{filter, version, filters_.compile(filter)});
  }

  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return {};
  ByName<TimeMs>& consumes = found->second.consumes;
  if (consumes.size() >= max_groups_per_session && !consumes.contains(role.group)) {
    return too_many_groups();
  }
  consumes[role.group] = host_.now_ms() + membership_ms;

  ConsumerGroup& group = groups_[role.group];
  group.notify = known->config.notify_members;
  Consumer& listed = group.consumers[session];
  const bool changed =
      listed.client_id != client_id ||
      !std::ranges::equal(std::views::keys(listed.topics), std::views::keys(consumer.topics));
  listed = std::move(consumer);
  if (changed) notify(role.group, group);
  return {};
}

void Members::leave_consumer_group(SessionId session, std::string_view group) {
  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found != sessions_.end() && found->second.consumes.erase(std::string{group}) != 0) {
    remove_consumer(session, group);
  }
}

void Members::leave_producer_group(SessionId session, std::string_view group) {
  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found != sessions_.end()) found->second.produces.erase(std::string{group});
}

void Members::remove_consumer(SessionId session, std::string_view group) {
  const auto found = groups_.find(group);
  found->second.consumers.erase(session);
  notify(group, found->second);
  if (found->second.consumers.empty()) groups_.erase(found);
}

void Members::notify(std::string_view name, const ConsumerGroup& group) const {
  if (!group.notify) return;
  for (const auto& [session, consumer] : group.consumers)
    sessions_.at(session).link->rebalance(name);
}

void Members::topic_changed(std::string_view topic) {
  const std::scoped_lock lock{mutex_};
  const auto subscribes = [&](const auto& entry) { return entry.second.topics.contains(topic); };
  for (const auto& [name, group] : groups_) {
    if (std::ranges::any_of(group.consumers, subscribes)) notify(name, group);
  }
}

TimeMs Members::expire(TimeMs now) {
  const std::scoped_lock lock{mutex_};
  if (now < next_expiry_ && now >= next_expiry_ - expiry_interval_ms) return next_expiry_;
  for (auto& entry : sessions_) {
    std::erase_if(entry.second.produces, [&](const auto& group) { return group.second <= now; });
    std::erase_if(entry.second.consumes, [&](const auto& group) {
      if (group.second <= now) remove_consumer(entry.first, group.first);
      return group.second <= now;
    });
  }
  return next_expiry_ = now + expiry_interval_ms;
}

std::vector<std::string> Members::members(std::string_view group) const {
  std::vector<std::string> ids;
  const std::scoped_lock lock{mutex_};
  if (const auto found = groups_.find(group); found != groups_.end()) {
    for (const auto& [session, consumer] : found->second.consumers)
      ids.push_back(consumer.client_id);
  }
  std::ranges::sort(ids, java_less);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

Result<Interest> Members::interest(SessionId session, std::string_view group,
                                   std::string_view topic, std::int64_t least_version) const {
  const Subscribed* chosen = nullptr;
  bool broadcasting = false;
  const auto consider = [&](const Consumer& consumer) {
    const auto found = consumer.topics.find(topic);
    if (found == consumer.topics.end()) return;
    if (chosen != nullptr && chosen->version >= found->second.version) return;
    chosen = &found->second;
    broadcasting = consumer.broadcasting;
  };

  const std::scoped_lock lock{mutex_};
  if (const auto found = groups_.find(group); found != groups_.end()) {
    const auto& consumers = found->second.consumers;
    if (const auto own = consumers.find(session); own != consumers.end()) {
      consider(own->second);
    } else {
      for (const auto& [other, consumer] : consumers) consider(consumer);
    }
  }
  if (chosen == nullptr) {
    return fail(Cause::no_subscription,
                "group \"{}\" has no subscription to topic \"{}\". Send a heartbeat first.", group,
                topic);
  }
  if (chosen->version < least_version) {
    return fail(Cause::stale_subscription,
                "the subscription of group \"{}\" to topic \"{}\" is newer than its last "
                "heartbeat. Send another.",
                group, topic);
  }
  if (!chosen->selector) return chosen->selector.error();
  return Interest{*chosen->selector, broadcasting};
}

Status Members::check_filter(const FilterExpression& filter) {
  if (const Result<SharedSelector> selector = filters_.compile(filter); !selector) {
    return selector.error();
  }
  return {};
}

}  // namespace keel::broker
