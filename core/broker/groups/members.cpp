#include "broker/groups/members.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/log/activity.hpp"
#include "broker/log/subscriptions.hpp"
#include "broker/state/errors.hpp"
#include "broker/state/names.hpp"
#include "common/client_ids.hpp"
#include "common/lite_rules.hpp"

namespace keel::broker {
namespace {

constexpr TimeMs membership_ms = 120'000;
constexpr TimeMs expiry_interval_ms = 5'000;
constexpr std::size_t max_bytes_per_session = std::size_t{16} << 20;
constexpr std::size_t bytes_per_group = 2'048;
constexpr std::size_t bytes_per_subscription = 256;
constexpr std::size_t max_start_bytes = 64;

std::size_t bytes_for(const ConsumerRole& role) {
  std::size_t bytes = 0;
  for (const Subscription& subscription : role.subscriptions) {
    bytes += bytes_per_subscription + subscription.topic.size() + subscription.filter.text.size();
  }
  return bytes;
}

}  // namespace

Members::Members(BrokerLog& log, CatalogManager& catalog, Filters& filters, Host host,
                 Observer observer)
    : log_(log),
      catalog_(catalog),
      filters_(filters),
      host_(host),
      observer_(std::move(observer)),
      max_reply_bytes_(static_cast<std::size_t>(host.number("max_message_size"))),
      groups_(host) {}

SessionId Members::open_session(std::shared_ptr<ClientLink> link) {
  const std::scoped_lock lock{mutex_};
  sessions_.emplace(++last_session_, Session{std::move(link)});
  return last_session_;
}

void Members::close_session(SessionId session) {
  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return;
  leave_lapsed(session, never);
  for (const std::string& id : found->second.owned_ids) by_client_id_.erase({id, session});
  sessions_.erase(found);
}

void Members::use_link(SessionId session, FunctionRef<void(ClientLink&)> use) {
  const std::scoped_lock lock{mutex_};
  if (const auto found = sessions_.find(session); found != sessions_.end())
    use(*found->second.link);
}

Status Members::heartbeat(SessionId session, const Heartbeat& heartbeat, std::string_view user) {
  if (Status valid = check_client_id(heartbeat.client_id); !valid) return valid;
  const std::string owned_id = owned_client_id(user, heartbeat.client_id);
  identify(session, heartbeat.client_id, owned_id);
  for (const std::string& group : heartbeat.producer_groups) {
    if (Status entered = join_producer_group(session, group); !entered) return entered;
  }
  Status outcome;
  for (const ConsumerRole& role : heartbeat.consumers) {
    // Before the group is created, so that one heartbeat cannot use up the broker's groups.
    if (Status entered = renew(session, &Session::consumes, role.group, bytes_for(role));
        !entered) {
      return entered;
    }
    Status joined = join(session, heartbeat.client_id, owned_id, role);
    if (joined) observer_(role);
    // As in RocketMQ, it is the pulls of an unknown group that are refused.
    if (!joined && joined.error().cause != Cause::no_such_group) outcome = std::move(joined);
  }
  return outcome;
}

void Members::identify(SessionId session, const std::string& client_id,
                       const std::string& owned_id) {
  constexpr std::size_t max_users_per_session = 16;
  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return;
  std::vector<std::string>& owned_ids = found->second.owned_ids;
  const bool has_new_id = std::exchange(found->second.client_id, client_id) != client_id;
  if (!has_new_id && std::ranges::count(owned_ids, owned_id) > 0) return;
  while (owned_ids.size() > (has_new_id ? 0 : max_users_per_session - 1)) {
    by_client_id_.erase({owned_ids.front(), session});
    owned_ids.erase(owned_ids.begin());
  }
  by_client_id_.emplace(owned_ids.emplace_back(owned_id), session);
}

Status Members::join_producer_group(SessionId session, std::string_view group) {
  return renew(session, &Session::produces, group, 0);
}

Status Members::renew(SessionId session, Role role, std::string_view group, std::size_t bytes) {
  bytes += bytes_per_group + group.size();
  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found == sessions_.end()) return Error{Cause::unavailable, "the session has closed"};
  ByName<GroupEntry>& entries = found->second.*role;
  const auto entry = entries.find(group);
  const bool is_new = entry == entries.end();
  const std::size_t total = found->second.bytes + bytes - (is_new ? 0 : entry->second.bytes);
  if (total > max_bytes_per_session) {
    return fail(Cause::limit_reached,
                "the groups and subscriptions of this client take more than {} MiB. Spread them "
                "over more clients.",
                max_bytes_per_session >> 20);
  }
  found->second.bytes = total;
  GroupEntry& renewed =
      is_new ? entries[std::string{group}] = {.joined = host_.now_ms()} : entry->second;
  renewed.lapses = host_.now_ms() + membership_ms;
  renewed.bytes = bytes;
  if (is_new && role == &Session::produces) by_producer_group_.emplace(group, session);
  return {};
}

Status Members::join(SessionId session, const std::string& client_id, const std::string& owned_id,
                     const ConsumerRole& role) {
  // Only its first topic will show whether the group of such a consumer is FIFO.
  if (role.style == ConsumerStyle::pop && role.subscriptions.empty() &&
      !catalog_.find_group(role.group)) {
    return {};
  }
  const bool is_lite = role.is_lite == true && !role.subscriptions.empty();
  const Result<Group> known = catalog_.use_group(
      role.group, is_lite ? new_lite_group(role.subscriptions.front().topic) : GroupConfig{});
  if (!known) return known.error();
  if (Status ready = catalog_.provide_retry_topic(role.group, known->config); !ready) {
    return ready;
  }
  // The offsets that the broker may have for a broadcasting group say nothing about its members.
  if (!role.broadcasting) std::ignore = record_activity(log_, known->id);
  const std::uint64_t generation = filters_.generation();
  Consumer consumer{.client_id = client_id,
                    .owned_id = owned_id,
                    .broadcasting = role.broadcasting,
                    .style = role.style,
                    .start = role.start.substr(0, max_start_bytes)};
  for (const auto& [topic, filter, version] : role.subscriptions) {
    const std::optional<GroupQueue> reader = log_.read()->find_reader(role.group, {topic, 0});
    // If this fails, the next heartbeat or commit records it.
    if (reader && !role.broadcasting) std::ignore = record_subscription(log_, *reader);
    consumer.topics.insert_or_assign(topic, Subscribed{filter, version, filters_.find(filter)});
  }

  const std::scoped_lock lock{mutex_};
  const auto found = sessions_.find(session);
  if (found == sessions_.end() || !found->second.consumes.contains(role.group)) return {};
  consumer.link = found->second.link.get();
  if (generation != filters_.generation()) consumer.compile(filters_);
  groups_.put(role.group, session, std::move(consumer), known->config.notify_members);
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
  ByName<GroupEntry>& entries = found->second.*role;
  const auto entry = entries.find(group);
  if (entry == entries.end()) return;
  if (role == &Session::consumes) {
    groups_.remove(group, session);
  } else {
    by_producer_group_.erase({entry->first, session});
  }
  found->second.bytes -= entry->second.bytes;
  entries.erase(entry);
}

void Members::leave_lapsed(SessionId session, TimeMs now) {
  for (const Role role : {&Session::consumes, &Session::produces}) {
    const ByName<GroupEntry>& entries = sessions_.at(session).*role;
    for (auto next = entries.begin(); next != entries.end();) {
      const auto& [group, entry] = *next++;
      if (entry.lapses <= now) leave(session, role, group);
    }
  }
}

TimeMs Members::expire(TimeMs now) {
  const std::scoped_lock lock{mutex_};
  if (now < next_expiry_ && now >= next_expiry_ - expiry_interval_ms) return next_expiry_;
  for (const auto& [id, session] : sessions_) leave_lapsed(id, now);
  return next_expiry_ = now + expiry_interval_ms;
}

std::vector<ClientLink*> Members::links(const SessionsByName& index, std::string_view name) const {
  std::vector<ClientLink*> found;
  for (auto entry = index.lower_bound({std::string{name}, 0});
       entry != index.end() && entry->first == name; ++entry) {
    found.push_back(sessions_.at(entry->second).link.get());
  }
  return found;
}

bool Members::ask_a_producer(const Message& half, std::int32_t turn) {
  const std::scoped_lock lock{mutex_};
  std::vector<ClientLink*> producers =
      links(by_producer_group_, find_property(half.properties, property::producer_group));
  std::erase_if(producers, [&](const ClientLink* link) { return !link->may_decide(half.topic); });
  if (producers.empty()) return false;
  producers[(half.offset + turn) % std::ssize(producers)]->check_transaction(half);
  return true;
}

Status Members::pass_reply(const Message& reply, std::string_view user) {
  if (reply.properties.size() > max_properties_bytes || reply.body.size() > max_reply_bytes_) {
    return fail(Cause::invalid_message,
                "the reply is too large. Keep its body to {} bytes, and its properties to {}.",
                max_reply_bytes_, max_properties_bytes);
  }
  const std::string_view client_id = find_property(reply.properties, "REPLY_TO_CLIENT");
  const std::scoped_lock lock{mutex_};
  std::vector<ClientLink*> requesters = links(by_client_id_, client_id);
  if (requesters.empty()) requesters = links(by_client_id_, owned_client_id(user, client_id));
  if (requesters.empty()) {
    return fail(Cause::internal, "cannot pass the reply on: client \"{:.200}\" is not connected",
                client_id);
  }
  requesters.back()->reply(reply);  // An older session may be a dead connection.
  return {};
}

std::vector<std::string> Members::members(std::string_view group) const {
  return subscribers(group, {});
}

std::vector<std::string> Members::subscribers(std::string_view group,
                                              std::string_view topic) const {
  const std::scoped_lock lock{mutex_};
  return groups_.client_ids(group, topic);
}

std::vector<Member> Members::describe(std::string_view group) const {
  std::vector<Member> members;
  const std::scoped_lock lock{mutex_};
  for (const auto& [session, consumer] : groups_.consumers(group)) {
    ConsumerRole role{.group = std::string{group},
                      .broadcasting = consumer.broadcasting,
                      .style = consumer.style,
                      .start = consumer.start};
    for (const auto& [topic, subscribed] : consumer.topics) {
      role.subscriptions.push_back({topic, subscribed.filter, subscribed.version});
    }
    members.push_back({consumer.client_id, consumer.link->info(), std::move(role),
                       sessions_.at(session).consumes.find(group)->second.asks_for_queues});
  }
  return members;
}

std::vector<Member> Members::describe_producers(std::string_view group) const {
  std::vector<Member> members;
  const std::scoped_lock lock{mutex_};
  for (auto entry = by_producer_group_.lower_bound({std::string{group}, 0});
       entry != by_producer_group_.end() && (group.empty() || entry->first == group); ++entry) {
    const Session& session = sessions_.at(entry->second);
    const TimeMs heard_at = session.produces.at(entry->first).lapses - membership_ms;
    members.push_back({.client_id = session.client_id,
                       .client = session.link->info(),
                       .role = {.group = entry->first},
                       .silent_ms = host_.now_ms() - heard_at});
  }
  return members;
}

bool Members::note_asking(std::string_view group, std::string_view client_id) {
  bool is_news = false;
  const std::scoped_lock lock{mutex_};
  for (const auto& [session, consumer] : groups_.consumers(group)) {
    if (consumer.client_id != client_id) continue;
    is_news |=
        !std::exchange(sessions_.at(session).consumes.find(group)->second.asks_for_queues, true);
  }
  return is_news;
}

Members::Allocating Members::who_allocates(std::string_view group, std::string_view topic) const {
  constexpr TimeMs time_to_ask_ms = 3'000;
  Allocating found = Allocating::by_broker;
  const std::scoped_lock lock{mutex_};
  for (const auto& [session, consumer] : groups_.consumers(group)) {
    const GroupEntry& entry = sessions_.at(session).consumes.find(group)->second;
    if (entry.asks_for_queues || consumer.style == ConsumerStyle::pop ||
        !consumer.topics.contains(topic))
      continue;
    if (host_.now_ms() - entry.joined >= time_to_ask_ms) return Allocating::by_some_members;
    found = Allocating::not_known_yet;
  }
  return found;
}

std::vector<std::string> Members::subscribed_groups(std::string_view topic) const {
  const std::scoped_lock lock{mutex_};
  return groups_.subscribed_to(topic);
}

bool Members::reach(std::string_view group, std::string_view client_id,
                    FunctionRef<void(ClientLink&)> use) {
  const std::scoped_lock lock{mutex_};
  const auto consumers = groups_.consumers(group) | std::views::values;
  auto named = std::ranges::find(consumers, client_id, &Consumer::owned_id);
  // An id with no user stands for the client of the user that has been a member longest.
  if (named == consumers.end())
    named = std::ranges::find(consumers, client_id, &Consumer::client_id);
  if (named == consumers.end()) return false;
  // Newest first, because an older session may be a dead connection.
  for (const Consumer& consumer : consumers | std::views::reverse) {
    if (consumer.owned_id != (*named).owned_id) continue;
    use(*consumer.link);
    break;
  }
  return true;
}

Result<EffectiveSubscription> Members::subscription_for(const PullRequest& pull) const {
  const std::scoped_lock lock{mutex_};
  return groups_.subscription_for(pull);
}

void Members::topic_changed(std::string_view topic) {
  const std::scoped_lock lock{mutex_};
  groups_.topic_changed(topic);
}

std::vector<FilterExpression> Members::filters_in_use() const {
  const std::scoped_lock lock{mutex_};
  return groups_.filters_in_use();
}

void Members::renew_subscriptions() {
  const std::scoped_lock lock{mutex_};
  groups_.renew(filters_);
}

void Members::rebalance(std::string_view group) {
  const std::scoped_lock lock{mutex_};
  for (const auto& [session, consumer] : groups_.consumers(group)) consumer.link->rebalance(group);
}

std::string Members::broadcaster_id(SessionId session, std::string_view group) const {
  const std::scoped_lock lock{mutex_};
  const auto& consumers = groups_.consumers(group);
  const auto own = consumers.find(session);
  return own != consumers.end() && own->second.broadcasting ? own->second.owned_id : std::string{};
}

std::string Members::client_id_of(SessionId session, std::string_view group) const {
  const std::scoped_lock lock{mutex_};
  const auto& consumers = groups_.consumers(group);
  const auto own = consumers.find(session);
  return own == consumers.end() ? std::string{} : own->second.client_id;
}

std::optional<ConsumerRole> Members::any_role(std::string_view group) const {
  const std::scoped_lock lock{mutex_};
  const auto& consumers = groups_.consumers(group);
  if (consumers.empty()) return std::nullopt;
  const Consumer& first = consumers.begin()->second;
  return ConsumerRole{std::string{group}, first.broadcasting, {}, first.style, first.start};
}

bool Members::shares_offsets(std::string_view group) const {
  const std::scoped_lock lock{mutex_};
  return std::ranges::any_of(groups_.consumers(group),
                             [](const auto& entry) { return !entry.second.broadcasting; });
}

void Members::reset_broadcasters(std::string_view group, std::string_view topic,
                                 const OffsetsByQueue& offsets) {
  const std::scoped_lock lock{mutex_};
  for (const auto& [session, consumer] : groups_.consumers(group)) {
    if (consumer.broadcasting) consumer.link->reset_offsets(group, topic, offsets);
  }
}

void Members::check_filter(const FilterExpression& filter, std::function<void(Status)> done) {
  const Result<SharedFilter> selector = filters_.find(filter);
  if (!selector || !*selector) return done(selector ? Status{} : selector.error());
  (*selector)->when_compiled(std::move(done));
}

}  // namespace keel::broker
