// Routes and registrations. remoting/description.hpp says how to read these structs.
#pragma once

#include <keel/types.hpp>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// `read_route` reads its reply.
struct GetRoute {
  static constexpr RequestCode code = RequestCode::route;

  std::string_view topic = {};
  bool needs_standard_json = false;

  void fields(auto visit) {
    visit.required("topic", topic);
    visit.if_set("acceptStandardJsonOnly", needs_standard_json);
  }
};

/// One replica of a broker group.
struct BrokerFields {
  std::string_view name = {};
  std::string_view cluster = {};
  std::int64_t id = 0;
  std::string_view address = {};

  void fields(auto visit) {
    visit.required("brokerName", name);
    visit.required("clusterName", cluster);
    visit.required("brokerId", id);
    visit.required("brokerAddr", address);
  }
};

/// The body holds the broker's topics and their data version.
struct RegisterBroker {
  static constexpr RequestCode code = RequestCode::register_broker;

  BrokerFields broker = {};
  std::string_view replication_address = {};
  bool is_compressed = false;
  std::optional<TimeMs> lifetime_ms = {};
  std::uint32_t body_crc = 0;
  std::string_view body = {};

  void fields(auto visit) {
    broker.fields(visit);
    visit.optional("haServerAddr", replication_address);
    visit.optional("compressed", is_compressed);
    visit.if_set("heartbeatTimeoutMillis", lifetime_ms);
    visit.if_set("bodyCrc32", body_crc);
    // Without this field, Apache's 5.x takes no slave's topics while there is no master.
    visit.write_only("enableActingMaster", false);
  }
};

/// Renews a registration. The body holds the data version that was registered.
struct QueryDataVersion {
  static constexpr RequestCode code = RequestCode::query_data_version;
  struct Reply {
    bool has_changed = true;
    std::string_view body = {};

    void fields(auto visit) { visit.optional("changed", has_changed); }
  };

  BrokerFields broker = {};
  std::string_view body = {};

  void fields(auto visit) { broker.fields(visit); }
};

}  // namespace keel::remoting::requests
