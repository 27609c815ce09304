// Converts small fields between the API's form and the broker's.
#pragma once

#include <algorithm>
#include <array>
#include <keel/services/gateway.hpp>
#include <keel/services/membership.hpp>

#include "common/text.hpp"
#include "rpc_status.hpp"

namespace keel::rpc {

/// For a Duration or a Timestamp. It rounds up, so that nothing is early, and cannot overflow.
inline TimeMs to_ms(const auto& time) {
  constexpr std::int64_t farthest_s = std::int64_t{1} << 40;
  return std::clamp<std::int64_t>(time.seconds(), -farthest_s, farthest_s) * 1'000 +
         (std::int64_t{time.nanos()} + 999'999) / 1'000'000;
}

/// Clients throw at a time outside the years 1970 to 9999.
inline constexpr TimeMs latest_time_ms = 253'402'300'799'999;

inline void set_ms(auto* time, TimeMs ms) {
  ms = std::clamp<TimeMs>(ms, 0, latest_time_ms);
  time->set_seconds(ms / 1'000);
  time->set_nanos(static_cast<std::int32_t>(ms % 1'000 * 1'000'000));
}

/// The id stays valid after a failover within that broker group.
inline std::string transaction_id(QueueOffset offset, Position position, std::string_view broker) {
  return fmt::format("{} {} {}", offset, position, broker);
}

inline FilterExpression to_filter(const v2::FilterExpression& filter) {
  return {filter.type() == v2::SQL ? FilterKind::sql92 : FilterKind::tag, filter.expression()};
}

inline ConsumerRole popping_role(const std::string& group) {
  return {.group = group, .style = ConsumerStyle::pop, .start = "CONSUME_FROM_LAST_OFFSET"};
}

inline bool is_lite_consumer(const v2::Settings& settings) {
  return settings.client_type() == v2::LITE_PUSH_CONSUMER ||
         settings.client_type() == v2::LITE_SIMPLE_CONSUMER;
}

inline RpcStatus illegal_lite_topic(std::string_view name) {
  return {v2::ILLEGAL_LITE_TOPIC,
          "lite topic \"{:.200}\" is not valid. Use 1 to {} ASCII letters, digits, _ and -.", name,
          max_lite_topic_bytes};
}

inline ConsumerRole to_role(const v2::Settings& settings) {
  const v2::Subscription& subscription = settings.subscription();
  ConsumerRole role = popping_role(subscription.group().name());
  role.is_lite = is_lite_consumer(settings);
  for (const v2::SubscriptionEntry& entry : subscription.subscriptions()) {
    role.subscriptions.push_back({entry.topic().name(), to_filter(entry.expression())});
  }
  return role;
}

/// It starts with the words of RocketMQ's proxy, because programs match on them.
inline RpcStatus check_invisible_time(TimeMs given_ms, TimeMs shortest_ms, TimeMs longest_ms) {
  if (given_ms >= shortest_ms && given_ms <= longest_ms) return {};
  const bool is_short = given_ms < shortest_ms;
  return {v2::ILLEGAL_INVISIBLE_TIME,
          "the invisibleTime is too {} is {}. Use {} s to {} h, not {} ms.",
          is_short ? "small. min" : "large. max",
          is_short ? shortest_ms : longest_ms,
          shortest_ms / 1'000,
          longest_ms / 3'600'000,
          given_ms};
}

inline bool accepts(const TopicConfig& topic, v2::MessageType type) {
  return takes_type(topic, v2::MessageType_Name(type));
}

/// Property names that RocketMQ keeps for itself: refused on sending, and hidden on delivery.
inline bool is_reserved_property(std::string_view name) {
  constexpr auto reserved = std::to_array<std::string_view>({"1ST_POP_TIME",
                                                             "ARRIVE_TIME",
                                                             "BORN_TIMESTAMP",
                                                             "BUYER_ID",
                                                             "CLUSTER",
                                                             "CONSUME_START_TIME",
                                                             "CORRECTION_FLAG",
                                                             "CORRELATION_ID",
                                                             "DELAY",
                                                             "DLQ_ORIGIN_MESSAGE_ID",
                                                             "DLQ_ORIGIN_TOPIC",
                                                             "DUP_INFO",
                                                             "EXTEND_UNIQ_INFO",
                                                             "INNER_MULTI_QUEUE_OFFSET",
                                                             "INSTANCE_ID",
                                                             "KEYS",
                                                             "MAX_OFFSET",
                                                             "MAX_RECONSUME_TIMES",
                                                             "MIN_OFFSET",
                                                             "MQ2_FLAG",
                                                             "MSG_REGION",
                                                             "MSG_TYPE",
                                                             "ORIGIN_MESSAGE_ID",
                                                             "PGROUP",
                                                             "POP_CK",
                                                             "POP_CK_OFFSET",
                                                             "PUSH_REPLY_TIME",
                                                             "REAL_QID",
                                                             "REAL_TOPIC",
                                                             "RECONSUME_TIME",
                                                             "REPLY_TO_CLIENT",
                                                             "RETRY_TOPIC",
                                                             "TAGS",
                                                             "TIMER_DELAY_LEVEL",
                                                             "TIMER_DELAY_MS",
                                                             "TIMER_DELAY_SEC",
                                                             "TIMER_DELIVER_MS",
                                                             "TIMER_DEL_UNIQKEY",
                                                             "TIMER_DEQUEUE_MS",
                                                             "TIMER_ENQUEUE_MS",
                                                             "TIMER_OUT_MS",
                                                             "TIMER_ROLL_TIMES",
                                                             "TRACE_ON",
                                                             "TRANSFER_FLAG",
                                                             "TRAN_MSG",
                                                             "TRAN_PREPARED_QUEUE_OFFSET",
                                                             "TTL",
                                                             "UNIQ_KEY",
                                                             "WAIT",
                                                             "_SYS_MSG_PRIORITY_",
                                                             "__BORNHOST",
                                                             "__CRC32#",
                                                             "__KEEL_EMPTY",
                                                             "__KEEL_KEYS",
                                                             "__LITE_TOPIC",
                                                             "keelUnverified"});
  static_assert(std::ranges::is_sorted(reserved));
  return std::ranges::binary_search(reserved, name);
}

inline constexpr std::string_view born_host_property = "__BORNHOST";
// Stored properties have no empty values, and spaces separate their keys. So these two list the
// names of the empty properties, and the keys if one has a space. No entry can hold the separator.
inline constexpr std::string_view empty_names_property = "__KEEL_EMPTY";
inline constexpr std::string_view exact_keys_property = "__KEEL_KEYS";
inline constexpr char list_separator = '\x1F';
inline constexpr std::string_view trace_context_property = "TRACE_CONTEXT";

}  // namespace keel::rpc
