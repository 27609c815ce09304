// The requests to a name server.
#pragma once

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// `read_route` reads its reply.
struct GetRoute {
  static constexpr RequestCode code = RequestCode::route;
  Required<"topic"> topic;
  IfSet<"acceptStandardJsonOnly", bool> needs_standard_json;
};

struct DeleteTopicRoute {
  static constexpr RequestCode code = RequestCode::delete_topic_route;
  Required<"topic"> topic;
  IfSet<"clusterName"> cluster;
};

/// One replica of a broker group.
struct BrokerFields {
  Required<"brokerName"> name;
  Required<"clusterName"> cluster;
  Required<"brokerId", std::int64_t> id;
  Required<"brokerAddr"> address;
};

/// The body holds the broker's topics and their data version.
struct RegisterBroker {
  static constexpr RequestCode code = RequestCode::register_broker;
  BrokerFields broker;
  Optional<"haServerAddr"> replication_address;
  Optional<"compressed", bool> is_compressed;
  IfSet<"heartbeatTimeoutMillis", std::optional<TimeMs>> lifetime_ms;
  IfSet<"bodyCrc32", std::uint32_t> body_crc;
  IfSet<"keelLineage", std::uint64_t> lineage;
  /// Without this field, Apache's 5.x takes no slave's topics while there is no master.
  WriteOnly<"enableActingMaster", bool> may_act_as_master;
  std::string_view body;
};

/// Renews a registration. The body holds the data version that was registered.
struct QueryDataVersion {
  static constexpr RequestCode code = RequestCode::query_data_version;
  BrokerFields broker;
  std::string_view body;

  struct Reply {
    Optional<"changed", bool> has_changed = true;
    std::string_view body;
  };
};

}  // namespace keel::remoting::requests
