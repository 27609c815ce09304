#pragma once

#include <messaging.grpc.pb.h>

#include "authentication.hpp"
#include "calls/calls.hpp"

namespace keel::rpc {

/// Binds the generated service to the calls. gRPC answers any other RPC as unimplemented.
class Service final : public v2::MessagingService::CallbackService {
  using Context = grpc::CallbackServerContext;
  using Unary = grpc::ServerUnaryReactor;

 public:
  explicit Service(GrpcContext& context) : context_(context) {}

  Unary* QueryRoute(Context* call_context, const v2::QueryRouteRequest* request,
                    v2::QueryRouteResponse* response) override {
    return answer(*call_context, query_route, *request, *response);
  }
  Unary* QueryAssignment(Context* call_context, const v2::QueryAssignmentRequest* request,
                         v2::QueryAssignmentResponse* response) override {
    return answer(*call_context, query_assignment, *request, *response);
  }
  grpc::ServerBidiReactor<v2::TelemetryCommand, v2::TelemetryCommand>* Telemetry(
      Context* call_context) override {
    return telemetry(context_, *call_context);
  }
  Unary* Heartbeat(Context* call_context, const v2::HeartbeatRequest* request,
                   v2::HeartbeatResponse* response) override {
    return answer(*call_context, heartbeat, *request, *response);
  }
  Unary* NotifyClientTermination(Context* call_context,
                                 const v2::NotifyClientTerminationRequest* request,
                                 v2::NotifyClientTerminationResponse* response) override {
    return answer(*call_context, notify_termination, *request, *response);
  }
  Unary* SendMessage(Context* call_context, const v2::SendMessageRequest* request,
                     v2::SendMessageResponse* response) override {
    return answer(*call_context, send_message, *request, *response);
  }
  Unary* EndTransaction(Context* call_context, const v2::EndTransactionRequest* request,
                        v2::EndTransactionResponse* response) override {
    return answer(*call_context, end_transaction, *request, *response);
  }
  Unary* RecallMessage(Context* call_context, const v2::RecallMessageRequest* request,
                       v2::RecallMessageResponse* response) override {
    return answer(*call_context, recall_message, *request, *response);
  }
  grpc::ServerWriteReactor<v2::ReceiveMessageResponse>* ReceiveMessage(
      Context* call_context, const v2::ReceiveMessageRequest* request) override {
    return receive_message(context_, *call_context, *request);
  }
  Unary* AckMessage(Context* call_context, const v2::AckMessageRequest* request,
                    v2::AckMessageResponse* response) override {
    return answer(*call_context, ack_message, *request, *response);
  }
  Unary* ChangeInvisibleDuration(Context* call_context,
                                 const v2::ChangeInvisibleDurationRequest* request,
                                 v2::ChangeInvisibleDurationResponse* response) override {
    return answer(*call_context, change_invisible_duration, *request, *response);
  }
  Unary* ForwardMessageToDeadLetterQueue(
      Context* call_context, const v2::ForwardMessageToDeadLetterQueueRequest* request,
      v2::ForwardMessageToDeadLetterQueueResponse* response) override {
    return answer(*call_context, forward_to_dead_letters, *request, *response);
  }

  Unary* SyncLiteSubscription(Context* call_context, const v2::SyncLiteSubscriptionRequest* request,
                              v2::SyncLiteSubscriptionResponse* response) override {
    return answer(*call_context, sync_lite_subscription, *request, *response);
  }

 private:
  template <typename Request, typename Response>
  Unary* answer(Context& call_context,
                void (*handle)(const Call&, const Caller&, const Request&, Response&),
                const Request& request, Response& response) {
    Unary* const reactor = call_context.DefaultReactor();
    once_user_is_known(
        context_, call_context, [this, &call_context, reactor, handle, &request, &response] {
          const auto start = CallMeter::Clock::now();
          const Call call{context_, *reactor, *response.mutable_status()};
          if (const Result<Caller> caller = authenticate(context_.guard, call_context); !caller) {
            call.finish(unauthorized(caller.error()));
          } else if (const RpcStatus named = check_client_id(caller->client_id); !named) {
            call.finish(named);
          } else {
            handle(call, *caller, request, response);
          }
          context_.meter.add(1, CallMeter::Clock::now() - start);
        });
    return reactor;
  }

  GrpcContext& context_;
};

}  // namespace keel::rpc
