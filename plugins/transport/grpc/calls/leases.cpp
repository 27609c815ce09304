#include <vector>

#include "calls/calls.hpp"
#include "fields.hpp"
#include "receipt_handle.hpp"

namespace keel::rpc {
namespace {

/// On any other code, push consumers repeat the call for ever.
RpcStatus stale_handle() {
  return {v2::INVALID_RECEIPT_HANDLE,
          "INVALID_RECEIPT_HANDLE: the receipt handle is malformed, has expired, or was replaced. "
          "Receive the message again."};
}

RpcStatus lease_refusal(const Error& error) {
  return error.cause == Cause::too_late ? stale_handle() : error;
}

}  // namespace

void ack_message(const Call& call, const Caller& caller, const v2::AckMessageRequest& request,
                 v2::AckMessageResponse& response) {
  const std::optional<ReadPermit> permit = admit_reader(call, caller, request);
  if (!permit) return;
  constexpr int max_entries = 4'096;
  if (request.entries().empty() || request.entries_size() > max_entries) {
    return call.finish({v2::BAD_REQUEST, "the request has {} entries. Send 1 to {}.",
                        request.entries_size(), max_entries});
  }

  std::vector<ClientLease> leases;
  std::vector<v2::Status*> statuses;
  for (const v2::AckMessageEntry& entry : request.entries()) {
    v2::AckMessageResultEntry& result = *response.add_entries();
    result.set_message_id(entry.message_id());
    result.set_receipt_handle(entry.receipt_handle());
    if (const auto handle =
            ReceiptHandle::read(entry.receipt_handle(), call.context.host.steady_ms())) {
      leases.push_back(handle->client_lease());
      statuses.push_back(result.mutable_status());
    } else {
      stale_handle().write_to(result.mutable_status());
    }
  }
  call.gateway().ack(
      *permit, leases,
      [call, &response, statuses = std::move(statuses)](const std::vector<Status>& outcomes) {
        for (std::size_t i = 0; i < statuses.size(); ++i) {
          (outcomes[i] ? RpcStatus{} : lease_refusal(outcomes[i].error())).write_to(statuses[i]);
        }
        call.finish(summarize(response));
      });
}

void change_invisible_duration(const Call& call, const Caller& caller,
                               const v2::ChangeInvisibleDurationRequest& request,
                               v2::ChangeInvisibleDurationResponse& response) {
  // Clients overwrite their handle with this one even when the call has failed.
  response.set_receipt_handle(request.receipt_handle());
  const std::optional<ReadPermit> permit = admit_reader(call, caller, request);
  if (!permit) return;
  const TimeMs invisible_ms = to_ms(request.invisible_duration());
  if (const RpcStatus valid = check_invisible_time(invisible_ms, 0, longest_invisible_ms); !valid) {
    return call.finish(valid);
  }
  const auto handle = ReceiptHandle::read(request.receipt_handle(), call.context.host.steady_ms());
  if (!handle) return call.finish(stale_handle());

  const auto hidden = [call, &response, broker = handle->broker,
                       expires =
                           ReceiptHandle::expiry_at(call.context.host.steady_ms() + invisible_ms)](
                          const Result<Lease>& lease) {
    if (!lease) return call.finish(lease_refusal(lease.error()));
    response.set_receipt_handle(ReceiptHandle{broker, *lease, expires}.text());
    call.finish();
  };
  call.gateway().change_invisible(*permit, handle->client_lease(), invisible_ms,
                                  request.suspend() ? LeaseChange::suspend : LeaseChange::replace,
                                  hidden);
}

// Java repeats this call on any error, so a lease that is gone already counts as success.
void forward_to_dead_letters(const Call& call, const Caller& caller,
                             const v2::ForwardMessageToDeadLetterQueueRequest& request,
                             v2::ForwardMessageToDeadLetterQueueResponse& /*response*/) {
  const std::optional<ReadPermit> permit = admit_reader(call, caller, request);
  if (!permit) return;
  const auto handle = ReceiptHandle::read(request.receipt_handle(), call.context.host.steady_ms());
  if (!handle) return call.finish(stale_handle());
  call.gateway().dead_letter(*permit, handle->client_lease(),
                             [call](const Status& moved) { call.finish(moved); });
}

}  // namespace keel::rpc
