// The RPCs. Each unary one fills its response and then finishes its call, on whichever thread.
#pragma once

#include <grpcpp/support/server_callback.h>

#include <functional>
#include <string>

#include <optional>
#include "authentication.hpp"

namespace keel::rpc {

/// A unary call. Its request and response last until it is finished.
struct Call {
  GrpcContext& context;
  grpc::ServerUnaryReactor& reactor;
  v2::Status& status;

  Gateway& gateway() const { return *context.gateway; }

  void finish(const RpcStatus& outcome = {}) const {
    if (!outcome) context.meter.add_error();
    outcome.write_to(&status);
    reactor.Finish(grpc::Status::OK);
  }

  /// Makes a callback that gives `step` the value of a result, or finishes with its error.
  auto then(auto step) const {
    return [call = *this, step = std::move(step)](auto result) {
      if (!result) return call.finish(result.error());
      step(std::move(*result));
    };
  }
};

/// Finishes the call, and gives nothing, unless it may read this topic as this group.
std::optional<ReadPermit> admit_reader(const Call& call, const Caller& caller,
                                       const auto& request) {
  const Result<ReadPermit> permit =
      call.gateway().permit_read(caller, request.group().name(), request.topic().name());
  RpcStatus admitted = permit ? check_topic(request.topic()) : unauthorized(permit.error());
  if (admitted) admitted = check_group(request.group());
  if (admitted) return *permit;
  call.finish(admitted);
  return std::nullopt;
}

// routes.cpp
void query_route(const Call& call, const Caller& caller, const v2::QueryRouteRequest& request,
                 v2::QueryRouteResponse& response);
void query_assignment(const Call& call, const Caller& caller,
                      const v2::QueryAssignmentRequest& request,
                      v2::QueryAssignmentResponse& response);

// produce.cpp
void send_message(const Call& call, const Caller& caller, const v2::SendMessageRequest& request,
                  v2::SendMessageResponse& response);
void end_transaction(const Call& call, const Caller& caller,
                     const v2::EndTransactionRequest& request,
                     v2::EndTransactionResponse& response);
void recall_message(const Call& call, const Caller& caller, const v2::RecallMessageRequest& request,
                    v2::RecallMessageResponse& response);

// receive.cpp
grpc::ServerWriteReactor<v2::ReceiveMessageResponse>* receive_message(
    GrpcContext& context, const grpc::CallbackServerContext& call_context,
    const v2::ReceiveMessageRequest& request);

// leases.cpp
void ack_message(const Call& call, const Caller& caller, const v2::AckMessageRequest& request,
                 v2::AckMessageResponse& response);
void change_invisible_duration(const Call& call, const Caller& caller,
                               const v2::ChangeInvisibleDurationRequest& request,
                               v2::ChangeInvisibleDurationResponse& response);
void forward_to_dead_letters(const Call& call, const Caller& caller,
                             const v2::ForwardMessageToDeadLetterQueueRequest& request,
                             v2::ForwardMessageToDeadLetterQueueResponse& response);

// lite.cpp
void sync_lite_subscription(const Call& call, const Caller& caller,
                            const v2::SyncLiteSubscriptionRequest& request,
                            v2::SyncLiteSubscriptionResponse& response);

// settings.cpp
RpcStatus check_settings(const v2::Settings& settings);
/// Overwrites those that the server decides. `settings` must have passed, and last until `done`. If
/// the caller lacks a right, this returns the refusal, and `done` does not run.
Status complete_settings(GrpcContext& context, const Caller& caller, bool is_node_client,
                         v2::Settings& settings, Done<Status> done);

// telemetry.cpp
grpc::ServerBidiReactor<v2::TelemetryCommand, v2::TelemetryCommand>* telemetry(
    GrpcContext& context, const grpc::CallbackServerContext& call_context);
void heartbeat(const Call& call, const Caller& caller, const v2::HeartbeatRequest& request,
               v2::HeartbeatResponse& response);
void notify_termination(const Call& call, const Caller& caller,
                        const v2::NotifyClientTerminationRequest& request,
                        v2::NotifyClientTerminationResponse& response);
/// The client may be asked about the topic's transactions, though its settings do not list it yet.
void note_transaction(const Call& call, const SendPermit& permit);
/// Node misses settings that arrive while it is fetching routes, so a new client gets them again.
void repeat_settings_soon(const Call& call, const Caller& caller);

}  // namespace keel::rpc
