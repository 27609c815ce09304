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
constexpr std::size_t max_bytes_per_session = std::size_t{16} << 20;
constexpr std::size_t bytes_per_group = 2'048;
constexpr std::size_t bytes_per_subscription = 256;

/// Java compares UTF-16 units, in which U+E000 to U+FFFF come after the four-byte characters.
bool java_less(std::string_view left, std::string_view right) {
  const auto rank = [](unsigned char byte) {
    return byte == 0xEE || byte == 0xEF ? byte + 16 : byte;
  };
  return std::ranges::lexicographical_compare(left, right, {}, rank, rank);
}

std::size_t bytes_for(const ConsumerRole& role) {
  std::size_t bytes = 0;
  for (const Subscription& subscription : role.subscriptions) {
    bytes += bytes_per_subscription + subscription.topic.size() + subscription.filter.text.size();
  }
  return bytes;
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
  for (const auto& [group, seat] : found->second.consumes) remove_consumer(session, group);
  sessions_.erase(found);
}

Status Members::heartbeat(SessionId session, const Heartbeat& heartbeat) {
  if (heartbeat.client_id.empty() || heartbeat.client_id.size() > max_client_id_bytes) {
    return fail(Cause::invalid_argument, "the client id has {} bytes. Use one of 1 to {}.",
                heartbeat.client_id.size(), max_client_id_bytes);
  }
  Status outcome;
  for (const std::string& group : heartbeat.producer_groups) {
    if (Status seated = renew(session, &Session::produces, group, 0); !seated) return seated;
  }
  for (const ConsumerRole& role : heartbeat.consumers) {
    // Before the group is created, so that one heartbeat cannot use up the broker's groups.
    if (Status seated = renew(session, &Session::consumes, role.group, bytes_for(role)); !seated) {
      return seated;
    }
    Status joined = join(session, heartbeat.client_id, role);
    // As in RocketMQ, it is the pulls of an unknown group that are refused.
    if (!joined && joined.error().cause != Cause::no_such_group) outcome = std::move(joined);
  }
  return outcome;
}

Status Members::renew(SessionId session, Role role, std::string_view group, std::size_t bytes) {
  bytes += bytes_per_group + group.size();
  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return Error{Cause::unavailable, "the session has closed"};
  ByName<Seat>& seats = found->second.*role;
  const auto seat = seats.find(group);
  const std::size_t total =
      found->second.bytes + bytes - (seat == seats.end() ? 0 : seat->second.bytes);
  if (total > max_bytes_per_session) {
    return fail(Cause::limit_reached,
                "the groups and subscriptions of this client take more than {} MiB. Spread them "
                "over more clients.",
                max_bytes_per_session >> 20);
  }
  found->second.bytes = total;
  seats[std::string{group}] = {host_.now_ms() + membership_ms, bytes};
  return {};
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
  if (found == sessions_.end() || !found->second.consumes.contains(role.group)) return {};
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
  leave(session, &Session::consumes, group);
}

void Members::leave_producer_group(SessionId session, std::string_view group) {
  const std::scoped_lock lock{mutex_};
  leave(session, &Session::produces, group);
}

void Members::leave(SessionId session, Role role, std::string_view group) {
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return;
  ByName<Seat>& seats = found->second.*role;
  const auto seat = seats.find(group);
  if (seat == seats.end()) return;
  if (role == &Session::consumes) remove_consumer(session, group);
  found->second.bytes -= seat->second.bytes;
  seats.erase(seat);
}

void Members::remove_consumer(SessionId session, std::string_view group) {
  const auto found = groups_.find(group);
  if (found == groups_.end() || found->second.consumers.erase(session) == 0) return;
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
  for (const auto& [id, session] : sessions_) {
    for (const Role role : {&Session::consumes, &Session::produces}) {
      for (auto next = (session.*role).begin(); next != (session.*role).end();) {
        const auto& [group, seat] = *next++;
        if (seat.lapses <= now) leave(id, role, group);
      }
    }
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

std::string Members::broadcaster_id(SessionId session, std::string_view group) const {
  const std::scoped_lock lock{mutex_};
  const auto found = groups_.find(group);
  if (found == groups_.end()) return {};
  const auto own = found->second.consumers.find(session);
  const bool broadcasts = own != found->second.consumers.end() && own->second.broadcasting;
  return broadcasts ? own->second.client_id : std::string{};
}

Status Members::check_filter(const FilterExpression& filter) {
  if (const Result<SharedSelector> selector = filters_.compile(filter); !selector) {
    return selector.error();
  }
  return {};
}

}  // namespace keel::broker
