#include "admin/cluster.hpp"

#include <fmt/core.h>

#include "common/limits.hpp"

namespace keel::admin {
namespace {

struct ListingForm {
  RequestCode code;
  std::string_view first;
  std::string_view count;
  std::string_view table;
};

/// Brokers that know nothing of pages give the whole list each time.
Result<Listing> read_listing(Cluster& cluster, const Broker& broker, const ListingForm& form) {
  Listing listing;
  while (true) {
    const std::size_t before = listing.size();
    const Result<JsonDocument> page = cluster.read(broker, form.code, [&](FrameWriter& frame) {
      frame.field(form.first, before).field(form.count, max_page_entries);
    });
    if (!page) return page.error();
    for (const auto& [name, settings] : (*page)[form.table].members()) {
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

Result<JsonDocument> Cluster::read(const Broker& broker, RequestCode code, Write write) {
  return session_.call(broker.address, RawRequest{code, write}, remoting::read_body);
}

Status Cluster::change(const Broker& broker, RequestCode code, Write write) {
  return session_.call(broker.address, RawRequest{code, write}, remoting::read_status);
}

Result<Listing> Cluster::topics_on(const Broker& broker) {
  return read_listing(
      *this, broker,
      {RequestCode::all_topic_configs, "topicSeq", "maxTopicNum", "topicConfigTable"});
}

Result<Listing> Cluster::groups_on(const Broker& broker) {
  return read_listing(
      *this, broker,
      {RequestCode::all_group_configs, "groupSeq", "maxGroupNum", "subscriptionGroupTable"});
}

Json names_json(const std::vector<Broker>& brokers) {
  Json names = Json::array();
  for (const Broker& broker : brokers) names.push_back(broker.name);
  return names;
}

}  // namespace keel::admin
