// Reads what a broker sends over Remoting, be it Keel's or Apache's.
#pragma once

#include "cluster/master.hpp"
#include "remoting/command.hpp"

namespace keel::rpc {

/// The broker's refusal, if the reply is one.
Status read_status(const remoting::Command& reply);

// Each of these gives a refusal as its error.
Result<TopicConfig> read_topic(const remoting::Command& reply);
Result<GroupRules> read_group(const remoting::Command& reply);
Result<Receipt> read_receipt(const remoting::Command& reply);
Result<std::string> read_recalled(const remoting::Command& reply);
Result<std::vector<Taken>> read_popped(const remoting::Command& reply);
Status read_acked(const remoting::Command& reply);
Result<Lease> read_hidden(const remoting::Command& reply, Lease lease);

/// Nothing unless the request is a transaction's check.
std::optional<KeptMessage> read_check(const remoting::Command& request);

}  // namespace keel::rpc
