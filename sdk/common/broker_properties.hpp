// Properties that brokers give a message, where keel/properties.hpp has those that producers do.
#pragma once

#include <string_view>

namespace keel::property {

/// Clients show a retried message under this topic.
inline constexpr std::string_view retry_topic = "RETRY_TOPIC";
/// Marks what a client has sent straight to a retry or dead-letter topic. The broker cannot vouch
/// for such a message's origin, and no interceptor has seen a retry.
inline constexpr std::string_view unverified = "keelUnverified";
/// Where a message that waits in another topic belongs.
inline constexpr std::string_view real_topic = "REAL_TOPIC";
inline constexpr std::string_view real_queue = "REAL_QID";
inline constexpr std::string_view transaction_checks = "TRANSACTION_CHECK_TIMES";

}  // namespace keel::property
