#pragma once

#include <keel/names.hpp>
#include <keel/services/catalog.hpp>

namespace keel {

/// Where half messages go that no producer decided.
inline constexpr std::string_view undecided_topic = "TRANS_CHECK_MAX_TIME_TOPIC";

/// Those that a broker, Keel's or Apache's, makes for itself. Retry and dead-letter topics are
/// their groups'.
inline bool is_system_topic(std::string_view name, const BrokerIdentity& broker) {
  return is_hidden_topic(name) || name.starts_with("RMQ_SYS_") || name == broker.name ||
         name == broker.cluster || name == broker.cluster + "_REPLY_TOPIC" ||
         name == undecided_topic || name == "BenchmarkTest" || name == "OFFSET_MOVED_EVENT" ||
         name == "SELF_TEST_TOPIC";
}

}  // namespace keel
