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

}  // namespace keel::remoting::requests
