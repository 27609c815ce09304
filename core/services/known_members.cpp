#include "services/known_members.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "broker/control/succession.hpp"

namespace keel::services {
namespace {

constexpr std::string_view replicas_table = "keel.replicas";
constexpr std::string_view broker_groups_table = "keel.broker_groups";

std::vector<std::string> keys_of(const broker::RowKeeper& rows, std::string_view table) {
  std::vector<std::string> keys;
  while (true) {
    const auto page = rows.list(table, keys.empty() ? "" : keys.back() + '\0', SIZE_MAX);
    if (page.empty()) return keys;
    for (const Row& row : page) keys.push_back(row.key);
  }
}

}  // namespace

std::optional<std::map<std::string, bool>> KnownMembers::listed_broker_groups() const {
  const BrokerIdentity& own = broker_.catalog.identity();
  const std::optional<routing::Route> route = routes_.whole_route(own.cluster);
  if (!route) return std::nullopt;
  std::map<std::string, bool> listed;
  for (const RoutePart& part : *route) {
    if (part.brokers.identity.name != own.name && part.brokers.identity.cluster == own.cluster)
      listed[part.brokers.identity.name] = part.brokers.addresses.contains(master_id);
  }
  return listed;
}

bool KnownMembers::has_row(std::string_view table, const std::string& key) const {
  const std::vector<Row> next = broker_.rows.list(table, key, 1);
  return !next.empty() && next.front().key == key;
}

void KnownMembers::record_present() {
  const std::scoped_lock lock{mutex_};
  // Every replica asks, so that it has the route at hand when it must forward a request.
  const auto listed = listed_broker_groups().value_or(std::map<std::string, bool>{});
  if (!broker_.confirming.leads() || !routes_.own_listing().may_serve()) return;
  const auto record = [&](std::string_view table, const std::string& key) {
    // A row that cannot be written now is written at a later look.
    if (!has_row(table, key)) std::ignore = broker_.rows.put(table, {key, "known"});
  };
  for (const auto& [name, has_master] : listed) record(broker_groups_table, name);
  const ReplicaState replica = replication_.state();
  if (replica.id) record(replicas_table, std::to_string(*replica.id));
  for (const FollowerState& follower : replica.followers) {
    if (follower.is_connected) record(replicas_table, std::to_string(follower.id));
  }
}

void KnownMembers::record_displacement() {
  routes_.own_listing().count_stranded();
  const std::optional<std::string> reason = routes_.own_listing().displacement();
  if (!reason) return;
  const std::scoped_lock lock{mutex_};
  const std::string& name = broker_.catalog.identity().name;
  // A row that cannot be written now is written at a later look.
  if (!is_displacement_forgotten_ && !has_row(broker::displaced_table, name))
    std::ignore = broker_.rows.put(broker::displaced_table, {name, *reason});
}

Result<bool> KnownMembers::forget_displacement() {
  if (!routes_.own_listing().displacement()) return false;
  const std::scoped_lock lock{mutex_};
  Result<bool> erased = erase_row(broker::displaced_table, broker_.catalog.identity().name);
  if (!erased) return erased;
  is_displacement_forgotten_ = true;
  return true;
}

void KnownMembers::describe(ClusterView& view) {
  // A member that an operator has seen is then missed, even if it stops at once.
  record_present();
  for (const std::string& key : keys_of(broker_.rows, replicas_table)) {
    std::uint32_t id = 0;
    std::from_chars(key.data(), key.data() + key.size(), id);
    view.known_replicas.insert(id);
  }
  if (view.replica.id) view.known_replicas.insert(*view.replica.id);
  for (const FollowerState& follower : view.replica.followers)
    view.known_replicas.insert(follower.id);
  // A broker that now runs standalone has no replicas to miss.
  if (!view.replica.id) view.known_replicas.clear();

  view.known_broker_groups = listed_broker_groups().value_or(view.known_broker_groups);
  for (const std::string& name : keys_of(broker_.rows, broker_groups_table)) {
    // A store can be started under the name of a broker group that it has seen.
    if (name != broker_.catalog.identity().name) view.known_broker_groups.emplace(name, false);
  }
}

Result<bool> KnownMembers::erase_row(std::string_view table, const std::string& key) {
  const bool is_known = has_row(table, key);
  if (Status erased = broker_.rows.put(table, {key, ""}); !erased) return erased.error();
  return is_known;
}

Result<bool> KnownMembers::forget_replica(std::uint32_t id) {
  const std::scoped_lock lock{mutex_};
  const ReplicaState replica = replication_.state();
  const auto follower = std::ranges::find(replica.followers, id, &FollowerState::id);
  const bool is_listed = follower != replica.followers.end();
  if (replica.id == id || (is_listed && follower->is_connected))
    return Error{Cause::busy, fmt::format("replica {} is running. Stop it first.", id)};
  if (is_listed) {
    return Error{Cause::busy,
                 fmt::format("the master still waits for replica {}, because a send needs {} "
                             "copies. Start another replica, or lower min_replicas.",
                             id, replica.min_replicas)};
  }
  return erase_row(replicas_table, std::to_string(id));
}

Result<bool> KnownMembers::forget_broker_group(const std::string& name) {
  const std::scoped_lock lock{mutex_};
  const auto listed = listed_broker_groups();
  if (name == broker_.catalog.identity().name || (listed && listed->contains(name))) {
    return Error{
        Cause::busy,
        fmt::format("broker group \"{}\" is in the routes. Stop all its replicas first.", name)};
  }
  return erase_row(broker_groups_table, name);
}

}  // namespace keel::services
