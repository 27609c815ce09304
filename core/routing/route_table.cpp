#include "routing/route_table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "routing/promotions.hpp"

namespace keel::routing {
namespace {

const std::string& name_of(const RoutePart& part) { return part.brokers.identity.name; }

BrokerSet describe(const std::string& name, const Registry::Set& set) {
  BrokerSet described{{name, set.cluster}};
  for (const auto& [id, member] : set.members) described.addresses.emplace(id, member.address);
  return described;
}

std::optional<Queues> queues_in(const TopicQueues& topics, std::string_view topic) {
  const auto found = topics.find(topic);
  return found == topics.end() ? std::nullopt : std::optional{found->second};
}

/// What is known here is newer than what the name servers said.
void complete(RoutePart& local, const RoutePart& outside) {
  auto& addresses = local.brokers.addresses;
  for (const auto& heard : outside.brokers.addresses) {
    const bool is_listed = std::ranges::any_of(
        addresses, [&](const auto& listed) { return listed.second == heard.second; });
    if (!is_listed) addresses.insert(heard);
  }
}

}  // namespace

RouteTable::RouteTable(Host host, std::vector<std::string> name_servers)
    : host_(host),
      name_servers_(std::move(name_servers)),
      own_listing_(host, name_servers_.size()),
      cache_(host, name_servers_.size()),
      registry_(host) {}

void RouteTable::close() {
  cache_.close();
  gate_.open_for_good();
}

void RouteTable::note_own_change() {
  ++own_changes_;
  own_changed_.notify_all();
}

void RouteTable::add_own_broker(const BrokerIdentity& identity) {
  const std::scoped_lock lock{mutex_};
  own_ = identity;
  own_role_ = OwnRole{};
  has_master_role_.store(true);
  note_own_change();
}

void RouteTable::put_own_topic(std::string_view name, const TopicConfig& config) {
  const std::scoped_lock lock{mutex_};
  if (queues_in(own_topics_, name) == Queues::of(config)) return;
  own_topics_[std::string{name}] = Queues::of(config);
  note_own_change();
}

void RouteTable::drop_own_topic(std::string_view name) {
  const std::scoped_lock lock{mutex_};
  if (own_topics_.erase(std::string{name}) > 0) note_own_change();
}

void RouteTable::clear_own_topics() {
  const std::scoped_lock lock{mutex_};
  own_topics_.clear();
  note_own_change();
}

void RouteTable::withhold_own(std::int32_t permissions) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(own_withheld_, permissions) != permissions) note_own_change();
}

void RouteTable::set_own_role(std::optional<OwnRole> role) {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(own_role_, role) == role) return;
  note_own_change();
  has_master_role_.store(role && role->id == master_id);
  if (!role || role->id != master_id) return;
  registry_.drop(
      [&](const std::string& name, std::int64_t id, const Registry::Member& member) {
        return name == own_.name && id == master_id && member.epoch <= role->epoch;
      },
      "this node has become the master");
}

void RouteTable::set_own_promotions(std::string promotions) {
  const std::scoped_lock lock{mutex_};
  own_promotions_ = std::move(promotions);
}

void RouteTable::announce(std::string_view address) {
  const std::scoped_lock lock{mutex_};
  own_address_ = address;
  note_own_change();
}

void RouteTable::set_followed_master(std::string_view address) {
  const std::scoped_lock lock{mutex_};
  followed_master_ = address;
}

void RouteTable::finish_start() {
  const std::scoped_lock lock{mutex_};
  has_started_ = true;
}

std::optional<std::string> RouteTable::own_address() {
  const std::scoped_lock lock{mutex_};
  if (!has_started_ && own_address_.empty()) return std::nullopt;
  return own_address_;
}

void RouteTable::withdraw_unless_master() {
  const std::scoped_lock lock{mutex_};
  is_withdrawn_ = true;
  note_own_change();
}

std::optional<OwnRole> RouteTable::own_role() {
  const std::scoped_lock lock{mutex_};
  return own_listing_.may_serve() ? own_role_ : std::nullopt;
}

std::optional<OtherMaster> RouteTable::other_master() {
  if (has_master_role_.load()) return std::nullopt;
  std::unique_lock lock{mutex_};
  if (!followed_master_.empty()) return OtherMaster{followed_master_, /*is_followed=*/true};
  const BrokerIdentity own = own_;
  lock.unlock();
  for (const RoutePart& part : whole_route(own.cluster).value_or(Route{})) {
    const auto master = part.brokers.addresses.find(master_id);
    if (name_of(part) == own.name && master != part.brokers.addresses.end())
      return OtherMaster{master->second};
  }
  return std::nullopt;
}

bool RouteTable::is_own(const RemoteBroker& broker) const {
  return !own_address_.empty() && broker.address == own_address_ &&
         broker.identity.name == own_.name;
}

// A registered master has a higher epoch than the own broker, which may not know yet.
bool RouteTable::own_is_master() {
  return own_role_ && own_role_->id == master_id && registry_.master_of(own_.name) == nullptr;
}

bool RouteTable::own_is_named_master() const {
  return own_role_ && own_role_->id == master_id && !own_role_->is_elected;
}

bool RouteTable::own_is_listed() {
  return own_role_ && !own_address_.empty() && (own_role_->id == master_id || !is_withdrawn_);
}

BrokerSet RouteTable::own_set() {
  const Registry::Sets& sets = registry_.live_sets();
  const auto others = sets.find(own_.name);
  BrokerSet set = others == sets.end() ? BrokerSet{own_} : describe(own_.name, others->second);
  if (!followed_master_.empty()) {
    // The replication link learns of a new master before any registration arrives.
    std::erase_if(set.addresses,
                  [&](const auto& entry) { return entry.second == followed_master_; });
    set.addresses[master_id] = followed_master_;
  }
  if (own_role_ && own_is_listed() && own_listing_.may_serve())
    set.addresses.emplace(own_role_->id, own_address_);
  return set;
}

std::optional<Queues> RouteTable::own_queues(std::string_view topic) {
  if (!own_is_master()) {
    const Registry::Sets& sets = registry_.live_sets();
    if (const auto others = sets.find(own_.name); others != sets.end()) {
      if (const auto queues = queues_in(others->second.topics, topic)) return queues;
    }
  }
  std::optional<Queues> queues = own_role_ ? queues_in(own_topics_, topic) : std::nullopt;
  if (queues) queues->permissions &= ~own_withheld_;
  return queues;
}

Route RouteTable::local_route(std::string_view topic) {
  Route parts;
  const auto add = [&](BrokerSet brokers, Queues queues) {
    if (unwritable_.contains(brokers.identity.name)) queues.permissions &= ~permission::write;
    parts.push_back({std::move(brokers), queues.read, queues.write, queues.permissions});
  };
  if (const auto queues = own_queues(topic)) add(own_set(), *queues);
  for (const auto& [name, set] : registry_.live_sets()) {
    const auto queues = queues_in(set.topics, topic);
    if (queues && name != own_.name) add(describe(name, set), *queues);
  }
  std::ranges::sort(parts, {}, name_of);
  return parts;
}

std::vector<RoutePart> RouteTable::route(std::string_view topic) {
  const std::scoped_lock lock{mutex_};
  return local_route(topic);
}

std::vector<BrokerSet> RouteTable::brokers() {
  const std::scoped_lock lock{mutex_};
  std::vector<BrokerSet> all;
  for (const auto& [name, set] : registry_.live_sets()) {
    if (name != own_.name) all.push_back(describe(name, set));
  }
  if (BrokerSet own = own_set(); own_role_ || !own.addresses.empty()) all.push_back(std::move(own));
  std::ranges::sort(all, {}, [](const BrokerSet& set) { return set.identity.name; });
  return all;
}

std::vector<std::string> RouteTable::topics() {
  std::set<std::string_view> names;
  const std::scoped_lock lock{mutex_};
  const auto add = [&names](const TopicQueues& topics) {
    for (const auto& entry : topics) names.insert(entry.first);
  };
  if (own_role_) add(own_topics_);
  for (const auto& [name, set] : registry_.live_sets()) add(set.topics);
  return {names.begin(), names.end()};
}

Route RouteTable::join(std::string_view topic, Route outside) {
  const std::scoped_lock lock{mutex_};
  Route parts = local_route(topic);
  for (RoutePart& part : outside) {
    if (name_of(part) == own_.name) {
      std::erase_if(part.brokers.addresses,
                    [&](const auto& entry) { return entry.second == own_address_; });
    }
    if (const auto local = std::ranges::find(parts, name_of(part), name_of); local != parts.end()) {
      complete(*local, part);
    } else if (!part.brokers.addresses.empty()) {
      parts.push_back(std::move(part));
    }
  }
  std::ranges::sort(parts, {}, name_of);
  return parts;
}

void RouteTable::find_route(std::string_view topic,
                            std::function<void(Result<std::vector<RoutePart>>)> done) {
  if (name_servers_.empty()) return done(route(topic));
  cache_.find(topic, [this, name = std::string{topic},
                      done = std::move(done)](const Result<Route>& outside) {
    // The own part alone would send a message group to another queue than the whole route does.
    done(outside ? Result<Route>{join(name, *outside)} : outside);
  });
}

std::optional<std::vector<RoutePart>> RouteTable::whole_route(std::string_view topic) {
  if (name_servers_.empty()) return route(topic);
  std::optional<Route> outside = cache_.peek(topic);
  if (!outside) return std::nullopt;
  return join(topic, std::move(*outside));
}

Status RouteTable::yield_to(const Registration& rival) {
  const OwnRole own = own_role_.value_or(OwnRole{});
  const bool is_related = own.lineage != 0 && own.lineage == rival.lineage;
  const std::string_view promotions = promotions_in(rival.version);
  if (is_related && rival.epoch < own.epoch)
    return superseded_by(own_.name, own_address_, own_promotions_, rival.epoch, promotions);
  if (rival.epoch <= own.epoch && own_listing_.may_serve()) {
    return is_related && own.epoch > 1
               ? rivalled_by(own_.name, own_address_, own_promotions_, own.epoch, promotions)
               : name_taken_by(own_.name, own_address_, /*is_running=*/true);
  }
  if (own.is_elected) return {};
  const std::string& address = rival.broker.address;
  const Error reason =
      is_related ? superseded_by(own_.name, address, promotions, own.epoch, own_promotions_)
                 : name_taken_by(own_.name, address, /*is_running=*/true);
  own_listing_.supersede(reason.message);
  note_own_change();
  return {};
}

Result<MasterAddresses> RouteTable::register_broker(const Registration& registration) {
  // These come first, so that no route is served without its setting.
  for (const OrderSetting& setting : registration.order_settings) {
    if (Status merged = merge(setting); !merged) return merged.error();
  }
  const std::scoped_lock lock{mutex_};
  const RemoteBroker& broker = registration.broker;
  // The nodes of a cluster can then share one list of name servers, each node's own among them.
  if (is_own(broker)) return MasterAddresses{};

  const bool leads_it = broker.identity.name == own_.name && own_is_master();
  if (leads_it && broker.id == master_id) {
    if (const Status yielded = yield_to(registration); !yielded) return yielded.error();
  }
  const bool returns =
      broker.id == master_id && registry_.master_of(broker.identity.name) == nullptr;
  Result<MasterAddresses> master = registry_.add(registration);
  if (master && returns) unwritable_.erase(broker.identity.name);
  if (master && leads_it && broker.id != master_id) master->address = own_address_;
  return master;
}

Status RouteTable::register_topic(std::string_view topic, const RoutePart& part) {
  const std::scoped_lock lock{mutex_};
  return registry_.add_topic(name_of(part), topic,
                             {part.read_queues, part.write_queues, part.permissions});
}

void RouteTable::unregister_topic(std::string_view topic, std::string_view cluster) {
  const std::scoped_lock lock{mutex_};
  registry_.drop_topic(topic, cluster);
}

bool RouteTable::renew(const RemoteBroker& broker, std::string_view version) {
  const std::scoped_lock lock{mutex_};
  return is_own(broker) || registry_.renew(broker, version);
}

void RouteTable::unregister_broker(const RemoteBroker& broker) {
  const std::scoped_lock lock{mutex_};
  registry_.drop(
      [&](const std::string& name, std::int64_t, const Registry::Member& member) {
        return name == broker.identity.name && member.address == broker.address;
      },
      "it unregistered");
}

std::size_t RouteTable::set_writable(std::string_view broker, bool is_writable) {
  const std::scoped_lock lock{mutex_};
  const Registry::Sets& sets = registry_.live_sets();
  std::size_t topics = own_role_ && broker == own_.name ? own_topics_.size() : 0;
  if (const auto set = sets.find(broker); set != sets.end()) {
    topics = std::max(topics, set->second.topics.size());
  }
  if (is_writable) {
    unwritable_.erase(std::string{broker});
  } else if (topics > 0) {
    unwritable_.emplace(broker);
  }
  return topics;
}

bool RouteTable::forget_master(std::string_view broker) {
  const std::scoped_lock lock{mutex_};
  return registry_.forget_master(broker);
}

Status RouteTable::put_setting(std::string_view section, std::string_view key,
                               std::string_view value) {
  if (section != ordered_topics_section) return settings_.put(section, key, value);
  const TimeMs last = settings_.order_of(key).value_or(OrderSetting{}).changed_at;
  return merge({std::string{key}, std::string{value}, std::max(host_.now_ms(), last + 1)});
}

/// A change reaches the registered brokers in the replies to their next registrations, and the
/// outside name servers in the own broker's.
Status RouteTable::merge(const OrderSetting& setting) {
  const Result<bool> is_new = settings_.merge(setting);
  if (!is_new) return is_new.error();
  if (!*is_new) return {};
  const std::scoped_lock lock{mutex_};
  registry_.outdate_all();
  note_own_change();
  return {};
}

void RouteTable::disconnected(std::uint64_t connection) {
  const std::scoped_lock lock{mutex_};
  registry_.drop([&](const std::string&, std::int64_t,
                     const Registry::Member& member) { return member.connection == connection; },
                 "its connection closed");
}

bool RouteTable::has_unclaimed_name_servers() {
  const std::scoped_lock lock{mutex_};
  return !name_servers_.empty() && !are_name_servers_claimed_;
}

std::vector<std::string> RouteTable::claim() {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(are_name_servers_claimed_, true)) return {};
  return name_servers_;
}

std::optional<Registration> RouteTable::own_registration() {
  const std::scoped_lock lock{mutex_};
  if (!own_role_ || !own_is_listed() || own_listing_.is_superseded()) return std::nullopt;
  Registration registration{.broker = {own_, own_role_->id, own_address_},
                            .version = own_role_->lineage == 0 ? "" : own_promotions_,
                            .epoch = own_role_->epoch,
                            .lineage = own_role_->lineage};
  registration.topics.reserve(own_topics_.size());
  for (const auto& [name, queues] : own_topics_) {
    registration.topics.emplace_back(
        name, TopicConfig{queues.read, queues.write, queues.permissions & ~own_withheld_});
  }
  return registration;
}

void RouteTable::report_registration(std::size_t server, const Status& outcome) {
  const std::scoped_lock lock{mutex_};
  if (own_listing_.report(name_servers_.at(server), outcome, own_is_named_master()))
    note_own_change();
}

void RouteTable::report_order_settings(const std::vector<OrderSetting>& settings) {
  for (const OrderSetting& setting : settings) {
    if (const Status merged = merge(setting); !merged) {
      host_.warn(fmt::format("cannot keep the order setting of topic \"{}\": {}", setting.topic,
                             merged.error().message));
    }
  }
}

std::uint64_t RouteTable::await_own_change(std::uint64_t seen, Deadline deadline,
                                           std::stop_token stop) {
  std::unique_lock lock{mutex_};
  own_changed_.wait_until(lock, std::move(stop), deadline, [&] { return own_changes_ != seen; });
  return own_changes_;
}

}  // namespace keel::routing
