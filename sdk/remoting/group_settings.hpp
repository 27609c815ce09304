// The settings of a group that RocketMQ has too, as its requests and its files name them.
#pragma once

#include <keel/services/catalog.hpp>

#include "remoting/json_reader.hpp"
#include "remoting/json_writer.hpp"

namespace keel::remoting {

/// Calls `visit(name, setting)` for each. `group` is a GroupConfig, constant or not.
void for_each_group_setting(auto& group, const auto& visit) {
  visit("consumeEnable", group.may_consume);
  visit("consumeBroadcastEnable", group.may_broadcast);
  visit("notifyConsumerIdsChangedEnable", group.notify_members);
  visit("consumeMessageOrderly", group.ordered);
  visit("retryQueueNums", group.retry_queues);
  visit("retryMaxTimes", group.max_retries);
}

/// These read and write the value of a group's member "groupRetryPolicy".
Result<RetryPolicy> read_retry_policy(JsonValue json);
void write_retry_policy(JsonWriter& json, const RetryPolicy& policy);

}  // namespace keel::remoting
