// A cluster's members, and planned changes to them.
#include "remoting/requests/clustering.hpp"

#include "common/services/clustering.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

void write_replica(JsonWriter& json, const ReplicaState& replica) {
  if (replica.id) json.member("id", *replica.id);
  json.member("hasCaughtUp", replica.has_caught_up).member("problem", replica.problem);
  if (replica.elections && !*replica.elections)
    json.member("electionsProblem", replica.elections->error().message);
  json.key("followers").begin_array();
  for (const FollowerState& follower : replica.followers) {
    json.begin_object()
        .member("id", follower.id)
        .member("isConnected", follower.is_connected)
        .member("isInSync", follower.is_in_sync)
        .member("lagBytes", follower.lag_bytes)
        .end_object();
  }
  json.end_array();
}

Status cluster_view(Call& call) {
  const Result<ClusterView> view = call.context.clustering.view(call.caller());
  if (!view) return view.error();
  return reply_with_object(call, [&](JsonWriter& json) {
    write_replica(json, view->replica);
    json.member("isStopping", view->is_stopping).key("knownReplicas").begin_array();
    for (const std::uint32_t id : view->known_replicas) json.value(id);
    json.end_array().key("knownBrokerGroups").begin_array();
    for (const auto& [name, has_master] : view->known_broker_groups) json.value(name);
    json.end_array().key("nameServerProblems").begin_object();
    for (const auto& [address, outcome] : view->name_servers) {
      if (!outcome) json.member(address, outcome.error().message);
    }
    json.end_object();
  });
}

Status transfer_leadership(Call& call, const requests::Transfer& request) {
  const auto answer = [](const Responder& to, std::uint32_t leader) {
    return reply_with_object(to, [&](JsonWriter& json) { json.member("leader", leader); });
  };
  call.context.clustering.transfer(call.caller(), request.to, call.on_value(answer));
  return {};
}

Status reply_whether_known(const Responder& to, bool is_known) {
  return reply_with_object(to, [&](JsonWriter& json) { json.member("known", is_known); });
}

Status forget_member(Call& call, const requests::Forget& request) {
  call.context.clustering.forget(call.caller(), request.broker, request.replica,
                                 call.on_value(&reply_whether_known));
  return {};
}

Status forget_master(Call& call, const requests::Forget& request) {
  const Result<bool> known = call.context.registering.forget_master(call.caller(), request.broker);
  return known ? reply_whether_known(call, *known) : known.error();
}

}  // namespace

void add_cluster_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::keel_cluster_view, cluster_view);
  dispatcher.on<transfer_leadership>();
  dispatcher.on<forget_member>();
}

void add_name_server_cluster_handlers(Dispatcher& dispatcher) { dispatcher.on<forget_master>(); }

}  // namespace keel::remoting
