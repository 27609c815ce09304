#include "request_timers.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace keel::remoting {
namespace {

template <typename Code>
using Names = std::pair<Code, std::string_view>;

constexpr auto request_names = std::to_array<Names<RequestCode>>({
    {RequestCode::send, "send_message"},
    {RequestCode::send_v2, "send_message_v2"},
    {RequestCode::send_batch, "send_batch_message"},
    {RequestCode::send_reply, "send_reply_message"},
    {RequestCode::send_reply_v2, "send_reply_message_v2"},
    {RequestCode::end_transaction, "end_transaction"},
    {RequestCode::recall, "recall_message"},
    {RequestCode::pull, "pull_message"},
    {RequestCode::lite_pull, "lite_pull_message"},
    {RequestCode::send_back, "consumer_send_msg_back"},
    {RequestCode::pop, "pop_message"},
    {RequestCode::peek, "peek_message"},
    {RequestCode::notification, "notification"},
    {RequestCode::ack, "ack_message"},
    {RequestCode::batch_ack, "batch_ack_message"},
    {RequestCode::change_invisible_time, "change_message_invisibletime"},
    {RequestCode::find_by_key, "query_message"},
    {RequestCode::find_by_id, "view_message_by_id"},
    {RequestCode::query_offset, "query_consumer_offset"},
    {RequestCode::commit_offset, "update_consumer_offset"},
    {RequestCode::search_offset, "search_offset_by_timestamp"},
    {RequestCode::max_offset, "get_max_offset"},
    {RequestCode::min_offset, "get_min_offset"},
    {RequestCode::heartbeat, "heart_beat"},
    {RequestCode::unregister_client, "unregister_client"},
    {RequestCode::consumer_list, "get_consumer_list_by_group"},
    {RequestCode::lock_queues, "lock_batch_mq"},
    {RequestCode::unlock_queues, "unlock_batch_mq"},
    {RequestCode::query_assignment, "query_assignment"},
    {RequestCode::update_topic, "update_and_create_topic"},
    {RequestCode::update_group, "update_and_create_subscriptiongroup"},
});

constexpr auto response_names = std::to_array<Names<ResponseCode>>({
    {ResponseCode::success, "success"},
    {ResponseCode::system_error, "system_error"},
    {ResponseCode::replica_timeout, "flush_slave_timeout"},
    {ResponseCode::illegal_message, "message_illegal"},
    {ResponseCode::unavailable, "service_not_available"},
    {ResponseCode::no_permission, "no_permission"},
    {ResponseCode::no_such_topic, "topic_not_exist"},
    {ResponseCode::pull_nothing_new, "pull_not_found"},
    {ResponseCode::pull_retry_now, "pull_retry_immediately"},
    {ResponseCode::pull_offset_moved, "pull_offset_moved"},
    {ResponseCode::not_found, "query_not_found"},
    {ResponseCode::subscription_unparsable, "subscription_parse_failed"},
    {ResponseCode::no_subscription, "subscription_not_exist"},
    {ResponseCode::stale_subscription, "subscription_not_latest"},
    {ResponseCode::no_such_group, "subscription_group_not_exist"},
    {ResponseCode::invalid_parameter, "invalid_parameter"},
    {ResponseCode::poll_timeout, "polling_timeout"},
    {ResponseCode::illegal_operation, "illegal_operation"},
});

/// Empty if the code has none.
std::string name_of(const auto& names, auto code) {
  const auto found = std::ranges::find(names, code, [](const auto& entry) { return entry.first; });
  return found == names.end() ? "" : std::string{found->second};
}

}  // namespace

void RequestTimers::flush() {
  const std::uint32_t count = std::exchange(count_, 0);
  if (count == 0 || metering_ == nullptr) return;
  auto known = timers_.find(kind_);
  if (known == timers_.end()) {
    const auto [request, response, is_long_poll] = kind_;
    const RequestKind kind{"remoting", name_of(request_names, request),
                           name_of(response_names, response), is_long_poll};
    if (kind.request.empty() || kind.response.empty()) return;
    known = timers_.emplace(kind_, &metering_->request_timer(kind)).first;
  }
  known->second->add(std::chrono::steady_clock::now() - received_at_, count);
}

}  // namespace keel::remoting
