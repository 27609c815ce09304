// Keel's own requests about a cluster's members.
#pragma once

#include <cstdint>
#include <optional>

#include "remoting/description.hpp"

namespace keel::remoting::requests {

/// The reply's body has the new master's id as "leader".
struct Transfer {
  static constexpr RequestCode code = RequestCode::keel_transfer;
  IfSet<"to", std::optional<std::uint32_t>> to;
};

/// For masters and for name servers. The reply's body says whether the member was "known".
struct Forget {
  static constexpr RequestCode code = RequestCode::keel_forget;
  Required<"brokerName"> broker;
  IfSet<"replica", std::optional<std::uint32_t>> replica;
};

/// For a name server. A master that is refused its name sends it with the reason, in place of a
/// registration. Apache's name servers ignore that field.
struct BrokerHeartbeat {
  static constexpr RequestCode code = RequestCode::broker_heartbeat;
  Required<"brokerName"> broker;
  Required<"brokerAddr"> address;
  Optional<"clusterName"> cluster;
  IfSet<"keelRefusal"> refusal;
};

}  // namespace keel::remoting::requests
