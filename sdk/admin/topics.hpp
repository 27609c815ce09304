// Listing and describing topics. A figure that a broker cannot give, as Apache's cannot, is null.
#pragma once

#include <keel/services/catalog.hpp>
#include <optional>

#include "admin/cluster.hpp"
#include "admin/nodes.hpp"

namespace keel::admin {

/// Nothing if the broker does not have the topic.
Result<std::optional<TopicConfig>> topic_config_on(Cluster& cluster, const Broker& broker,
                                                   const std::string& name);

/// One of `message_type_words`, or null if it has none.
Json message_type_json(const TopicConfig& config);
Result<Json> message_type_of(Cluster& cluster, const std::string& name);

/// `with_system`: also retry and dead-letter topics, and the brokers' own.
Result<Json> list_topics(Cluster& cluster, bool with_system);

/// In brief, it has "queue_count", "group_count" and "unread", which is the slowest consumer
/// group's lag, in place of the arrays "queues" and "groups".
Result<Json> describe_topic(Cluster& cluster, const std::string& name,
                            Detail detail = Detail::full);

/// The sum of `count_retries` over the consumer groups that read the topic. Brokers do not tell
/// which of a group's retries are of which topic.
Result<std::int64_t> count_retries_of_readers(Cluster& cluster, const std::string& name);

/// The two arrays of `describe_topic` by themselves.
Result<Json> list_topic_queues(Cluster& cluster, const std::string& name);
Result<Json> list_topic_groups(Cluster& cluster, const std::string& name);

}  // namespace keel::admin
