#include "routing/route_table.hpp"

#include <fmt/core.h>

namespace keel::routing {
namespace {

constexpr std::int64_t master_id = 0;
constexpr std::size_t max_broker_sets = 4'096;
constexpr std::size_t max_members_per_set = 64;
constexpr std::size_t max_topics_per_set = 1'000'000;

}  // namespace

void RouteTable::add_own_broker(const BrokerIdentity& identity) {
  const std::scoped_lock lock{mutex_};
  own_name_ = identity.name;
  Set& set = sets_[own_name_];
  set.cluster = identity.cluster;
  set.members[master_id].is_own = true;
}

void RouteTable::put_own_topic(std::string_view name, const TopicConfig& config) {
  const std::scoped_lock lock{mutex_};
  sets_.at(own_name_).topics.insert_or_assign(
      std::string{name}, Queues{config.read_queues, config.write_queues, config.permissions});
}

void RouteTable::clear_own_topics() {
  const std::scoped_lock lock{mutex_};
  sets_.at(own_name_).topics.clear();
}

void RouteTable::set_own_role(std::optional<OwnRole> role) {
  const std::scoped_lock lock{mutex_};
  own_role_ = role;
}

std::optional<OwnRole> RouteTable::own_role() {
  const std::scoped_lock lock{mutex_};
  return own_name_.empty() ? std::nullopt : own_role_;
}

void RouteTable::find_route(std::string_view topic,
                            std::function<void(Result<std::vector<RoutePart>>)> done) {
  done(route(topic));
}

void RouteTable::announce(std::string_view address) {
  const std::scoped_lock lock{mutex_};
  if (!own_name_.empty()) sets_.at(own_name_).members.at(master_id).address = address;
}

BrokerSet RouteTable::describe(const std::string& name, const Set& set) {
  BrokerSet described{{name, set.cluster}};
  for (const auto& [id, member] : set.members) {
    if (!member.address.empty()) described.addresses.emplace(id, member.address);
  }
  return described;
}

std::vector<RoutePart> RouteTable::route(std::string_view topic) {
  const std::scoped_lock lock{mutex_};
  drop_expired();
  std::vector<RoutePart> parts;
  for (const auto& [name, set] : sets_) {
    if (const auto found = set.topics.find(topic); found != set.topics.end()) {
      const Queues& queues = found->second;
      parts.push_back({describe(name, set), queues.read, queues.write, queues.permissions});
    }
  }
  return parts;
}

std::vector<BrokerSet> RouteTable::brokers() {
  const std::scoped_lock lock{mutex_};
  drop_expired();
  std::vector<BrokerSet> all;
  all.reserve(sets_.size());
  for (const auto& [name, set] : sets_) all.push_back(describe(name, set));
  return all;
}

Status RouteTable::admit(const Registration& registration) const {
  const RemoteBroker& broker = registration.broker;
  const std::string& name = broker.identity.name;
  if (name.empty() || broker.address.empty()) {
    return Error{Cause::invalid_argument, "a broker must register with a name and an address"};
  }
  if (name == own_name_ && broker.id == master_id) {
    return Error{Cause::forbidden,
                 fmt::format("\"{}\" is the name of this name server's own broker. Give the "
                             "broker at {} another name.",
                             name, broker.address)};
  }
  const auto known = sets_.find(name);
  const bool full = known == sets_.end()
                        ? sets_.size() >= max_broker_sets
                        : known->second.topics.size() >= max_topics_per_set ||
                              (known->second.members.size() >= max_members_per_set &&
                               !known->second.members.contains(broker.id));
  if (full) {
    return Error{Cause::limit_reached,
                 fmt::format("cannot register \"{}\": a name server holds at most {} broker names, "
                             "each with {} replicas and {} topics. Split the cluster.",
                             name, max_broker_sets, max_members_per_set, max_topics_per_set)};
  }
  return {};
}

Result<MasterAddresses> RouteTable::register_broker(const Registration& registration) {
  const std::scoped_lock lock{mutex_};
  drop_expired();
  if (Status admitted = admit(registration); !admitted) return admitted.error();

  const RemoteBroker& broker = registration.broker;
  Set& set = sets_[broker.identity.name];
  if (broker.identity.name != own_name_) set.cluster = broker.identity.cluster;
  // A broker that changes its id, as a promoted slave does, must not be listed twice.
  const std::size_t known = std::erase_if(set.members, [&](const auto& entry) {
    return !entry.second.is_own && entry.second.address == broker.address;
  });
  if (known == 0) {
    host_.info(fmt::format("broker \"{}\" (id {}) registered from {}", broker.identity.name,
                           broker.id, broker.address));
  }
  // Apache's brokers announce a changed topic alone, under the version of their whole list. If that
  // is the first we hear of one, it must not look up to date.
  const bool is_partial = known == 0 && registration.topics.size() == 1;
  set.members[broker.id] = {.address = broker.address,
                            .replication_address = registration.replication_address,
                            .version = is_partial ? std::string{} : registration.version,
                            .lifetime_ms = registration.lifetime_ms,
                            .renewed = host_.now_ms(),
                            .connection = registration.connection};

  if (broker.id == master_id) {
    for (const auto& [name, config] : registration.topics) {
      set.topics[name] = {config.read_queues, config.write_queues, config.permissions};
    }
  } else if (const auto master = set.members.find(master_id); master != set.members.end()) {
    return MasterAddresses{master->second.address, master->second.replication_address};
  }
  return MasterAddresses{};
}

bool RouteTable::renew(const RemoteBroker& broker, std::string_view version) {
  const std::scoped_lock lock{mutex_};
  drop_expired();
  const auto set = sets_.find(broker.identity.name);
  if (set == sets_.end()) return false;
  const auto member = set->second.members.find(broker.id);
  if (member == set->second.members.end() || member->second.address != broker.address) return false;
  member->second.renewed = host_.now_ms();
  return member->second.version == version;
}

void RouteTable::unregister_broker(const RemoteBroker& broker) {
  const std::scoped_lock lock{mutex_};
  drop_members(
      [&](const std::string& name, const Member& member) {
        return name == broker.identity.name && member.address == broker.address;
      },
      "it unregistered");
}

void RouteTable::disconnected(std::uint64_t connection) {
  const std::scoped_lock lock{mutex_};
  drop_members(
      [&](const std::string&, const Member& member) { return member.connection == connection; },
      "its connection closed");
}

void RouteTable::drop_expired() {
  const TimeMs now = host_.now_ms();
  drop_members([&](const std::string&,
                   const Member& member) { return now - member.renewed > member.lifetime_ms; },
               "it stopped renewing its registration");
}

void RouteTable::drop_members(const Doomed& doomed, std::string_view reason) {
  for (auto set = sets_.begin(); set != sets_.end();) {
    std::erase_if(set->second.members, [&](const auto& entry) {
      if (entry.second.is_own || !doomed(set->first, entry.second)) return false;
      host_.info(fmt::format("broker \"{}\" at {} left the routes: {}", set->first,
                             entry.second.address, reason));
      return true;
    });
    set = set->second.members.empty() ? sets_.erase(set) : std::next(set);
  }
}

}  // namespace keel::routing
