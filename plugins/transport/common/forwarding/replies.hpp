// Reads what a broker sends over Remoting, be it Keel's or Apache's.
#pragma once

#include <keel/services/master.hpp>
#include "remoting/command.hpp"

namespace keel::transport {

// Each of these gives a refusal as its error.
Result<TopicConfig> read_topic(const remoting::Command& reply);
Result<GroupRules> read_group(const remoting::Command& reply);
Result<Receipt> read_receipt(const remoting::Command& reply);
Result<std::string> read_recalled(const remoting::Command& reply);
Result<std::vector<Delivery>> read_taken(const remoting::Command& reply);

/// Nothing unless the request is a transaction's check.
std::optional<OwnedMessage> read_check(const remoting::Command& request);

}  // namespace keel::transport
