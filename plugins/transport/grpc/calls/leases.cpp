#include <vector>

#include "calls/calls.hpp"
#include "receipt_handle.hpp"

namespace keel::rpc {
namespace {

/// On any other code, push consumers repeat the call for ever.
Verdict stale_handle() {
  return {
      v2::INVALID_RECEIPT_HANDLE,
      "the receipt handle is malformed, has expired, or was replaced. Receive the message again."};
}

Verdict check_source(const auto& request) {
  Verdict topic = check_topic(request.topic());
  return topic ? check_group(request.group()) : topic;
}

/// Once the client has dealt with a message, it is no longer renewed.
std::optional<LeaseId> take_lease(const Caller& caller, const auto& request,
                                  const std::string& text) {
  const auto handle = ReceiptHandle::read(text, caller.site.host.now_ms());
  if (!handle) return std::nullopt;
  if (handle->expires == ReceiptHandle::renewed) {
    caller.site.renewals.forget({caller.client_id, request.group().name(), request.topic().name()},
                                handle->lease);
  }
  return handle->lease;
}

}  // namespace

Verdict ack_message(const Caller& caller, const v2::AckMessageRequest& request,
                    v2::AckMessageResponse& response) {
  if (Verdict named = check_source(request); !named) return named;
  constexpr int max_entries = 4'096;
  if (request.entries().empty() || request.entries_size() > max_entries) {
    return {v2::BAD_REQUEST, "the request has {} entries. Send 1 to {}.", request.entries_size(),
            max_entries};
  }

  std::vector<LeaseId> leases;
  std::vector<v2::Status*> statuses;
  for (const v2::AckMessageEntry& entry : request.entries()) {
    v2::AckMessageResultEntry& result = *response.add_entries();
    result.set_message_id(entry.message_id());
    result.set_receipt_handle(entry.receipt_handle());
    if (const auto lease = take_lease(caller, request, entry.receipt_handle())) {
      leases.push_back(*lease);
      statuses.push_back(result.mutable_status());
    } else {
      stale_handle().write_to(result.mutable_status());
    }
  }
  const auto states =
      caller.site.broker.popping.ack(request.group().name(), request.topic().name(), leases);
  for (std::size_t i = 0; i < leases.size(); ++i) {
    Verdict verdict = states ? Verdict{} : states.error();
    if (states && (*states)[i] == LeaseState::replaced) verdict = stale_handle();
    verdict.write_to(statuses[i]);
  }
  summarize(response);
  Verdict overall;
  overall.code = response.status().code();
  overall.message = response.status().message();
  return overall;
}

Verdict change_invisible_duration(const Caller& caller,
                                  const v2::ChangeInvisibleDurationRequest& request,
                                  v2::ChangeInvisibleDurationResponse& response) {
  // Clients overwrite their handle with this one even when the call has failed.
  response.set_receipt_handle(request.receipt_handle());
  if (Verdict named = check_source(request); !named) return named;
  const TimeMs invisible_ms = to_ms(request.invisible_duration());
  if (invisible_ms < 0 || invisible_ms > longest_invisible_ms) {
    return {v2::ILLEGAL_INVISIBLE_TIME, "{} ms is no invisible time. Use 0 to 12 h.", invisible_ms};
  }
  const std::optional<LeaseId> lease = take_lease(caller, request, request.receipt_handle());
  if (!lease) return stale_handle();
  const Result<LeaseId> changed = caller.site.broker.popping.change_invisible(
      request.group().name(), request.topic().name(), *lease, invisible_ms);
  if (!changed) return changed.error().cause == Cause::too_late ? stale_handle() : changed.error();
  response.set_receipt_handle(ReceiptHandle{*changed, changed->taken_at + invisible_ms}.text());
  return {};
}

// Java repeats this call on any error, so a lease that is gone already counts as success.
Verdict forward_to_dead_letters(const Caller& caller,
                                const v2::ForwardMessageToDeadLetterQueueRequest& request,
                                v2::ForwardMessageToDeadLetterQueueResponse& /*response*/) {
  if (Verdict named = check_source(request); !named) return named;
  const std::optional<LeaseId> lease = take_lease(caller, request, request.receipt_handle());
  if (!lease) return stale_handle();
  return caller.site.broker.popping.dead_letter(request.group().name(), request.topic().name(),
                                                *lease);
}

}  // namespace keel::rpc
