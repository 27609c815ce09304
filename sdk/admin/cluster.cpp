#include "admin/cluster.hpp"

#include <fmt/format.h>

#include "common/limits.hpp"

namespace keel::admin {
namespace {

/// Brokers that know nothing of pages give the whole list each time.
template <typename ListPage>
Result<Listing> read_listing(Cluster& cluster, const Broker& broker) {
  Listing listing;
  while (true) {
    const std::size_t before = listing.size();
    const Result<JsonDocument> page = cluster.read(broker, ListPage{before});
    if (!page) return page.error();
    for (const auto& [name, settings] : (*page)[ListPage::table].members()) {
      listing.emplace(name.text(), from_dialect(settings));
    }
    if (listing.size() - before != max_page_entries) return listing;
  }
}

Result<std::vector<Broker>> choose_replicas(const std::vector<BrokerSet>& sets, Replica replica) {
  std::vector<Broker> brokers;
  for (const BrokerSet& set : sets) {
    const Result<std::string> address = client::address_of(set, replica);
    if (!address) return address.error();
    brokers.push_back({set.identity.name, set.identity.cluster, *address});
  }
  return brokers;
}

}  // namespace

Result<std::vector<Broker>> Cluster::brokers(Replica replica) {
  const Result<std::vector<BrokerSet>> sets = session_.brokers();
  if (!sets) return sets.error();
  if (!sets->empty()) return choose_replicas(*sets, replica);
  return Error{Cause::unavailable,
               fmt::format("no broker has registered with the name server at {}. Start one.",
                           connection_.nameservers)};
}

Result<std::vector<Broker>> Cluster::brokers_of(const std::string& topic, Replica replica) {
  const Result<client::RoutePtr> route = routes_.fetch(topic);
  if (!route) return route.error();
  std::vector<BrokerSet> sets;
  for (const RoutePart& part : (*route)->parts) sets.push_back(part.brokers);
  return choose_replicas(sets, replica);
}

Result<Broker> Cluster::master_of(std::string_view broker) {
  const Result<std::vector<BrokerSet>> sets = session_.brokers();
  if (!sets) return sets.error();
  for (const BrokerSet& set : *sets) {
    if (set.identity.name != broker) continue;
    const Result<std::string> address = client::address_of(set, Replica::master);
    if (!address) return address.error();
    return Broker{set.identity.name, set.identity.cluster, *address};
  }
  return Error{
      Cause::not_found,
      fmt::format("the name server lists no broker group \"{:.200}\". See `keel cluster status`.",
                  broker)};
}

Result<std::vector<RefusedMaster>> Cluster::refused_masters() {
  const Result<JsonDocument> listed = session_.call_name_server(RequestCode::cluster_info);
  if (!listed) return listed.error();
  std::vector<RefusedMaster> refused;
  for (const JsonValue master : (*listed)["keelRefusedMasters"].items()) {
    const auto text = [&](std::string_view key) { return std::string{master[key].text()}; };
    refused.push_back({{text("brokerName"), text("cluster"), text("address")}, text("reason")});
  }
  return refused;
}

std::set<std::string> Cluster::absent_broker_groups(std::optional<client::Duration> patience) {
  std::set<std::string> absent;
  const Result<std::vector<BrokerSet>> sets = session_.brokers();
  if (!sets) return absent;
  std::vector<std::future<Result<JsonDocument>>> views;
  for (const BrokerSet& set : *sets) {
    const Result<std::string> master = client::address_of(set, Replica::master);
    if (!master) continue;
    views.push_back(session_.begin(*master, requests::Plain{RequestCode::keel_cluster_view},
                                   remoting::read_body));
  }
  const auto deadline = client::Clock::now() + patience.value_or(connection_.timeout);
  for (auto& asked : views) {
    if (asked.wait_until(deadline) != std::future_status::ready) continue;
    const Result<JsonDocument> view = asked.get();
    if (!view) continue;
    for (const JsonValue name : (*view)["knownBrokerGroups"].items()) absent.emplace(name.text());
  }
  for (const BrokerSet& set : *sets) absent.erase(set.identity.name);
  return absent;
}

Status Cluster::check_none_absent(std::string_view text) {
  const std::set<std::string> absent = absent_broker_groups();
  if (absent.empty()) return {};
  return Error{Cause::unavailable, fmt::format(fmt::runtime(text), fmt::join(absent, " and "))};
}

Error Cluster::unless_absent(const Error& unknown) {
  const Status whole = check_none_absent("{} is stopped, and may have it. Of the others: ");
  return whole ? unknown : Error{Cause::unavailable, whole.error().message + unknown.message};
}

Result<Listing> Cluster::topics_on(const Broker& broker) {
  return read_listing<requests::ListTopics>(*this, broker);
}

Result<Listing> Cluster::groups_on(const Broker& broker) {
  return read_listing<requests::ListGroups>(*this, broker);
}

Json names_json(const std::vector<Broker>& brokers) {
  Json names = Json::array();
  for (const Broker& broker : brokers) names.push_back(broker.name);
  return names;
}

}  // namespace keel::admin
