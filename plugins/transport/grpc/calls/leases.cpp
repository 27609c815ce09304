#include <map>
#include <vector>

#include "calls/calls.hpp"
#include "fields.hpp"
#include "receipt_handle.hpp"

namespace keel::rpc {
namespace {

/// The entries of a request that go to one broker group.
struct Acks {
  std::vector<Lease> leases;
  std::vector<v2::Status*> statuses;
};

/// On any other code, push consumers repeat the call for ever.
RpcStatus stale_handle() {
  return {
      v2::INVALID_RECEIPT_HANDLE,
      "the receipt handle is malformed, has expired, or was replaced. Receive the message again."};
}

RpcStatus lease_refusal(const Error& error) {
  return error.cause == Cause::too_late ? stale_handle() : error;
}

RpcStatus check_source(const auto& request) {
  RpcStatus topic = check_topic(request.topic());
  return topic ? check_group(request.group()) : topic;
}

Reader reader_of(const auto& request) { return {request.group().name(), request.topic().name()}; }

/// Once the client has dealt with a message, it is no longer renewed.
std::optional<ReceiptHandle> take_handle(const Call& call, const auto& request,
                                         const std::string& text) {
  auto handle = ReceiptHandle::read(text, call.context.host.now_ms());
  if (handle && handle->expires == ReceiptHandle::renewed) {
    handle->lease = call.context.renewals.forget(
        {call.client_id(), handle->broker, reader_of(request)}, handle->lease);
  }
  return handle;
}

void ack_at(const FoundMaster& master, const Reader& reader, const Acks& acks,
            const Countdown& answered) {
  const auto done = [statuses = acks.statuses, answered](const std::vector<Status>& outcomes) {
    for (std::size_t i = 0; i < statuses.size(); ++i) {
      (outcomes[i] ? RpcStatus{} : lease_refusal(outcomes[i].error())).write_to(statuses[i]);
    }
    answered();
  };
  if (!master) return done(std::vector<Status>(acks.leases.size(), master.error()));
  (*master)->ack(reader, acks.leases, done);
}

}  // namespace

void ack_message(const Call& call, const v2::AckMessageRequest& request,
                 v2::AckMessageResponse& response) {
  if (const RpcStatus named = check_source(request); !named) return call.finish(named);
  constexpr int max_entries = 4'096;
  if (request.entries().empty() || request.entries_size() > max_entries) {
    return call.finish({v2::BAD_REQUEST, "the request has {} entries. Send 1 to {}.",
                        request.entries_size(), max_entries});
  }

  std::map<std::string, Acks> by_broker;
  for (const v2::AckMessageEntry& entry : request.entries()) {
    v2::AckMessageResultEntry& result = *response.add_entries();
    result.set_message_id(entry.message_id());
    result.set_receipt_handle(entry.receipt_handle());
    if (const auto handle = take_handle(call, request, entry.receipt_handle())) {
      Acks& acks = by_broker[handle->broker];
      acks.leases.push_back(handle->lease);
      acks.statuses.push_back(result.mutable_status());
    } else {
      stale_handle().write_to(result.mutable_status());
    }
  }
  if (by_broker.empty()) return call.finish(summarize(response));

  const Countdown answered{by_broker.size(),
                           [call, &response] { call.finish(summarize(response)); }};
  for (auto& [broker, acks] : by_broker) {
    call.context.cluster.find_master(
        request.topic().name(), broker,
        [&request, answered, these = std::move(acks)](const FoundMaster& master) {
          ack_at(master, reader_of(request), these, answered);
        });
  }
}

void change_invisible_duration(const Call& call, const v2::ChangeInvisibleDurationRequest& request,
                               v2::ChangeInvisibleDurationResponse& response) {
  // Clients overwrite their handle with this one even when the call has failed.
  response.set_receipt_handle(request.receipt_handle());
  if (const RpcStatus named = check_source(request); !named) return call.finish(named);
  const TimeMs invisible_ms = to_ms(request.invisible_duration());
  if (invisible_ms < 0 || invisible_ms > longest_invisible_ms) {
    return call.finish(
        {v2::ILLEGAL_INVISIBLE_TIME, "{} ms is no invisible time. Use 0 to 12 h.", invisible_ms});
  }
  const auto handle = take_handle(call, request, request.receipt_handle());
  if (!handle) return call.finish(stale_handle());

  const auto hidden = [call, &response, broker = handle->broker,
                       expires =
                           call.context.host.now_ms() + invisible_ms](const Result<Lease>& lease) {
    if (!lease) return call.finish(lease_refusal(lease.error()));
    response.set_receipt_handle(ReceiptHandle{broker, *lease, expires}.text());
    call.finish();
  };
  call.context.cluster.find_master(
      request.topic().name(), handle->broker,
      call.then([=, &request, lease = handle->lease](const std::shared_ptr<Master>& master) {
        master->hide(reader_of(request), lease, invisible_ms, Hiding::under_new_lease, hidden);
      }));
}

// Java repeats this call on any error, so a lease that is gone already counts as success.
void forward_to_dead_letters(const Call& call,
                             const v2::ForwardMessageToDeadLetterQueueRequest& request,
                             v2::ForwardMessageToDeadLetterQueueResponse& /*response*/) {
  if (const RpcStatus named = check_source(request); !named) return call.finish(named);
  const auto handle = take_handle(call, request, request.receipt_handle());
  if (!handle) return call.finish(stale_handle());
  call.context.cluster.find_master(
      request.topic().name(), handle->broker,
      call.then([call, &request, lease = handle->lease](const std::shared_ptr<Master>& master) {
        master->dead_letter(reader_of(request), lease,
                            [call](const Status& moved) { call.finish(moved); });
      }));
}

}  // namespace keel::rpc
