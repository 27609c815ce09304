// Planned changes to a cluster's members.
#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "admin/nodes.hpp"
#include "remoting/requests/clustering.hpp"

namespace keel::admin {
namespace {

/// Name servers and masters learn of a change within about 3 s, so this asks until `is_settled`.
template <typename Outcome>
Outcome ask_until(const std::function<Outcome()>& ask, const auto& is_settled) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{4};
  while (true) {
    Outcome outcome = ask();
    if (is_settled(outcome) || std::chrono::steady_clock::now() > deadline) return outcome;
    std::this_thread::sleep_for(std::chrono::milliseconds{100});
  }
}

/// The name servers, after the masters that they have refused this name.
Result<std::vector<std::string>> nodes_that_know_last_master(Cluster& cluster,
                                                             std::string_view broker) {
  const auto refused = cluster.refused_masters();
  if (!refused) return refused.error();
  std::vector<std::string> nodes;
  for (const RefusedMaster& master : *refused) {
    if (master.broker.name == broker) nodes.push_back(master.broker.address);
  }
  const std::vector<std::string>& name_servers = cluster.session().name_servers();
  nodes.insert(nodes.end(), name_servers.begin(), name_servers.end());
  return nodes;
}

/// The nodes that may remember the member.
Result<std::vector<std::string>> nodes_to_tell(Cluster& cluster, std::string_view broker,
                                               bool is_replica) {
  const Result<Broker> own_master = cluster.master_of(broker);
  if (is_replica) return own_master ? Result{std::vector{own_master->address}} : own_master.error();

  const Result<std::vector<BrokerSet>> sets = cluster.session().brokers();
  if (!sets) return sets.error();
  // While the name server lists its slaves, only its last master can be forgotten.
  const auto is_this = [&](const BrokerSet& set) { return set.identity.name == broker; };
  if (!own_master && std::ranges::any_of(*sets, is_this))
    return nodes_that_know_last_master(cluster, broker);

  std::vector<std::string> nodes;
  for (const BrokerSet& set : *sets) {
    const Result<std::string> master = client::address_of(set, Replica::master);
    if (set.identity.name != broker) {
      if (!master) return master.error();
      nodes.push_back(*master);
    } else if (master) {
      return Error{Cause::invalid_argument,
                   fmt::format("broker group \"{}\" is running. Stop it first, or name one of its "
                               "replicas with --replica.",
                               broker)};
    }
  }
  // They go last, so that a refusal leaves a superseded master locked out.
  const auto last = nodes_that_know_last_master(cluster, broker);
  if (!last) return last.error();
  nodes.insert(nodes.end(), last->begin(), last->end());
  return nodes;
}

}  // namespace

Result<Json> transfer_leadership(Cluster& cluster, std::string_view broker,
                                 std::optional<std::uint32_t> to) {
  const Result<Broker> master = cluster.master_of(broker);
  if (!master) return master.error();
  constexpr client::Duration longest_transfer{8'000};
  const Result<JsonDocument> done = cluster.session().call(master->address, requests::Transfer{to},
                                                           remoting::read_body, longest_transfer);
  if (!done) return done.error();
  const auto leader = (*done)["leader"].as<std::int64_t>().value_or(0);

  // The next command should find the new master.
  std::ignore = ask_until<bool>(
      [&] {
        const Result<Broker> listed = cluster.master_of(broker);
        if (!listed) return false;
        const auto view = cluster.read(*listed, requests::Plain{RequestCode::keel_cluster_view});
        return view && (*view)["id"].as<std::int64_t>() == leader;
      },
      std::identity{});
  return Json{{"broker", broker}, {"replica", leader}};
}

Result<Json> forget_member(Cluster& cluster, std::string_view broker,
                           std::optional<std::uint32_t> replica) {
  const Result<std::vector<std::string>> nodes =
      nodes_to_tell(cluster, broker, replica.has_value());
  if (!nodes) return nodes.error();
  bool was_known = false;
  for (const std::string& address : *nodes) {
    const auto told = ask_until<Result<JsonDocument>>(
        [&] { return cluster.read({.address = address}, requests::Forget{broker, replica}); },
        [](const auto& answer) { return answer || answer.error().cause != Cause::limit_reached; });
    if (!told && told.error().cause != Cause::unsupported) return told.error();
    was_known = was_known || (told && (*told)["known"].as<bool>() == true);
  }
  const std::string member = replica ? fmt::format("replica {} of {}", *replica, broker)
                                     : fmt::format("broker group {}", broker);
  if (was_known) return Json{{"forgotten", member}};
  return Error{Cause::not_found,
               fmt::format("the cluster remembers no {}. See `keel cluster status`.", member)};
}

}  // namespace keel::admin
