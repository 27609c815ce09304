#include "http/metrics/cluster_metrics.hpp"

#include <algorithm>

namespace keel::http {
namespace {

void add_replicas(Exposition& out, const ClusterView& view) {
  const ReplicaState& own = view.replica;
  std::size_t in_sync = 0;
  for (const std::uint32_t id : view.known_replicas) {
    FollowerState one{.id = id, .is_connected = id == own.id, .is_in_sync = id == own.id};
    const auto follower = std::ranges::find(own.followers, id, &FollowerState::id);
    if (follower != own.followers.end()) one = *follower;
    in_sync += one.is_in_sync ? 1 : 0;

    const Labels labels{{"replica", std::to_string(id)}};
    out.add("keel_replica_up", "1 while the replica is the master or is connected to it.", labels,
            one.is_connected);
    out.add("keel_replica_in_sync", "1 while it is in sync.", labels, one.is_in_sync);
    if (one.is_connected)
      out.add("keel_replication_lag_bytes", "How much of the master's log it lacks.", labels,
              one.lag_bytes);
  }
  out.add("keel_replicas_in_sync", "Replicas in sync, the master included.", {}, in_sync);
  out.add("keel_replicas_required", "How many copies a send needs.", {}, own.min_replicas);
}

}  // namespace

void add_cluster(Exposition& out, const ClusterView& view, bool is_master) {
  if (is_master && view.replica.id) add_replicas(out, view);
  if (const std::optional<Status>& elections = view.replica.elections)
    out.add("keel_etcd_up", "1 while this replica's calls to etcd succeed.", {}, elections->ok());
  for (const auto& [name, has_master] : view.known_broker_groups) {
    out.add("keel_broker_group_up", "1 while another broker group has a master in the routes.",
            {{"broker_group", name}}, has_master);
  }
  for (const auto& [address, outcome] : view.name_servers) {
    out.add("keel_name_server_up", "1 while the name server lists this replica.",
            {{"address", address}}, outcome.ok());
  }
}

}  // namespace keel::http
