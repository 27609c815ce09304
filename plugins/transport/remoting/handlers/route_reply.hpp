// Writes routes, for the name server and for the proxy.
#pragma once

#include <keel/services/routing.hpp>

#include <map>
#include "handlers/common.hpp"

namespace keel::remoting {

/// It leaves the object open.
inline JsonWriter& write_brokers(JsonWriter& json, const BrokerSet& brokers, bool quote_ids) {
  json.begin_object().key("brokerAddrs").begin_object();
  for (const auto& [id, address] : brokers.addresses) {
    (quote_ids ? json.key(ScalarText{id}.view()) : json.key(id)).value(address);
  }
  return json.end_object()
      .member("brokerName", brokers.identity.name)
      .member("cluster", brokers.identity.cluster);
}

inline Status reply_with_brokers(const Responder& to, const std::vector<BrokerSet>& all,
                                 const std::vector<RefusedMasters::Entry>& refused = {}) {
  return reply_with_object(to, [&](JsonWriter& json) {
    std::map<std::string_view, std::vector<std::string_view>> clusters;
    json.key("brokerAddrTable").begin_object();
    for (const BrokerSet& brokers : all) {
      write_brokers(json.key(brokers.identity.name), brokers, /*quote_ids=*/false)
          .member("enableActingMaster", false)
          .end_object();
      clusters[brokers.identity.cluster].push_back(brokers.identity.name);
    }
    json.end_object().key("clusterAddrTable").begin_object();
    for (const auto& [cluster, names] : clusters) {
      json.key(cluster).begin_array();
      for (const std::string_view name : names) json.value(name);
      json.end_array();
    }
    json.end_object();
    if (refused.empty()) return;
    json.key("keelRefusedMasters").begin_array();
    for (const RefusedMasters::Entry& master : refused) {
      json.begin_object()
          .member("cluster", master.cluster)
          .member("brokerName", master.broker)
          .member("address", master.address)
          .member("reason", master.reason)
          .end_object();
    }
    json.end_array();
  });
}

inline Status reply_with_route(const Responder& to, const std::vector<RoutePart>& parts,
                               std::string_view topic, bool needs_standard_json) {
  // From this version on, Java clients expect quoted keys.
  constexpr std::int32_t first_version_with_standard_json = 401;
  const bool quote_ids =
      needs_standard_json || to.header.version >= first_version_with_standard_json;
  const std::optional<std::string> order =
      to.context.routing.settings().find(ordered_topics_section, topic);
  return reply_with_object(to, [&](JsonWriter& json) {
    json.key("brokerDatas").begin_array();
    for (const RoutePart& part : parts)
      write_brokers(json, part.brokers, quote_ids).member("enableActingMaster", false).end_object();
    json.end_array().key("filterServerTable").begin_object().end_object();
    if (order) json.member("orderTopicConf", *order);
    json.key("queueDatas").begin_array();
    for (const RoutePart& part : parts) {
      json.begin_object()
          .member("brokerName", part.brokers.identity.name)
          .member("perm", part.permissions)
          .member("readQueueNums", part.read_queues)
          .member("topicSysFlag", 0)
          .member("writeQueueNums", part.write_queues)
          .end_object();
    }
    json.end_array();
  });
}

}  // namespace keel::remoting
