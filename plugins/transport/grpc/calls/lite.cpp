#include "calls/calls.hpp"
#include "fields.hpp"

namespace keel::rpc {
namespace {

LiteChange::Action to_action(v2::LiteSubscriptionAction action) {
  if (action == v2::PARTIAL_ADD) return LiteChange::Action::add;
  if (action == v2::PARTIAL_REMOVE) return LiteChange::Action::remove;
  return action == v2::COMPLETE_ADD ? LiteChange::Action::replace : LiteChange::Action::remove_all;
}

LiteSeek to_seek(const v2::OffsetOption& option) {
  if (option.has_offset()) return {LiteSeek::To::offset, option.offset()};
  if (option.has_tail_n()) return {LiteSeek::To::back, option.tail_n()};
  if (option.has_timestamp())
    return {LiteSeek::To::time, std::clamp<TimeMs>(option.timestamp(), 0, latest_time_ms)};
  if (option.policy() == v2::OffsetOption::MIN) return {LiteSeek::To::first};
  return {option.policy() == v2::OffsetOption::MAX ? LiteSeek::To::last : LiteSeek::To::nowhere};
}

}  // namespace

void sync_lite_subscription(const Call& call, const Caller& caller,
                            const v2::SyncLiteSubscriptionRequest& request,
                            v2::SyncLiteSubscriptionResponse& /*response*/) {
  const std::optional<ReadPermit> permit = admit_reader(call, caller, request);
  if (!permit) return;
  if (!v2::LiteSubscriptionAction_IsValid(request.action())) {
    return call.finish({v2::BAD_REQUEST, "the action is unknown"});
  }
  if (request.lite_topic_set_size() > max_lite_quota) {
    return call.finish({v2::LITE_SUBSCRIPTION_QUOTA_EXCEEDED,
                        "the request names over {} lite topics. Spread them over more members.",
                        max_lite_quota});
  }
  LiteChange change{.action = to_action(request.action()),
                    .seek = to_seek(request.offset_option())};
  for (const std::string& name : request.lite_topic_set()) {
    if (is_lite_topic_name(name)) {
      change.names.push_back(name);
    } else if (request.action() == v2::PARTIAL_ADD) {
      return call.finish(illegal_lite_topic(name));
    }
  }
  call.gateway().change_lite(*permit, std::move(change),
                             [call](const Status& changed) { call.finish(changed); });
}

}  // namespace keel::rpc
