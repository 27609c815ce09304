#pragma once

#include <messaging.grpc.pb.h>

#include "access.hpp"
#include "calls/calls.hpp"

namespace keel::rpc {

/// Binds the generated service to the calls. gRPC answers any other RPC as unimplemented.
class Service final : public v2::MessagingService::CallbackService {
  using Context = grpc::CallbackServerContext;
  using Unary = grpc::ServerUnaryReactor;

 public:
  explicit Service(Site& site) : site_(site) {}

  Unary* QueryRoute(Context* context, const v2::QueryRouteRequest* request,
                    v2::QueryRouteResponse* response) override {
    return answer(*context, query_route, *request, *response);
  }
  Unary* QueryAssignment(Context* context, const v2::QueryAssignmentRequest* request,
                         v2::QueryAssignmentResponse* response) override {
    return answer(*context, query_assignment, *request, *response);
  }
  grpc::ServerBidiReactor<v2::TelemetryCommand, v2::TelemetryCommand>* Telemetry(
      Context* context) override {
    return telemetry(site_, *context);
  }
  Unary* Heartbeat(Context* context, const v2::HeartbeatRequest* request,
                   v2::HeartbeatResponse* response) override {
    return answer(*context, heartbeat, *request, *response);
  }
  Unary* NotifyClientTermination(Context* context,
                                 const v2::NotifyClientTerminationRequest* request,
                                 v2::NotifyClientTerminationResponse* response) override {
    return answer(*context, notify_termination, *request, *response);
  }
  Unary* SendMessage(Context* context, const v2::SendMessageRequest* request,
                     v2::SendMessageResponse* response) override {
    return answer(*context, send_message, *request, *response);
  }
  Unary* EndTransaction(Context* context, const v2::EndTransactionRequest* request,
                        v2::EndTransactionResponse* response) override {
    return answer(*context, end_transaction, *request, *response);
  }
  Unary* RecallMessage(Context* context, const v2::RecallMessageRequest* request,
                       v2::RecallMessageResponse* response) override {
    return answer(*context, recall_message, *request, *response);
  }
  grpc::ServerWriteReactor<v2::ReceiveMessageResponse>* ReceiveMessage(
      Context* context, const v2::ReceiveMessageRequest* request) override {
    return receive_message(site_, *context, *request);
  }
  Unary* AckMessage(Context* context, const v2::AckMessageRequest* request,
                    v2::AckMessageResponse* response) override {
    return answer(*context, ack_message, *request, *response);
  }
  Unary* ChangeInvisibleDuration(Context* context,
                                 const v2::ChangeInvisibleDurationRequest* request,
                                 v2::ChangeInvisibleDurationResponse* response) override {
    return answer(*context, change_invisible_duration, *request, *response);
  }
  Unary* ForwardMessageToDeadLetterQueue(
      Context* context, const v2::ForwardMessageToDeadLetterQueueRequest* request,
      v2::ForwardMessageToDeadLetterQueueResponse* response) override {
    return answer(*context, forward_to_dead_letters, *request, *response);
  }

 private:
  template <typename Request, typename Response>
  Unary* answer(Context& context, void (*handle)(const Call&, const Request&, Response&),
                const Request& request, Response& response) {
    Unary* const reactor = context.DefaultReactor();
    const Call call{site_, context, *reactor, *response.mutable_status()};
    const auto start = CallMeter::Clock::now();
    Verdict admitted = Caller{site_.guard, context}.may(request);
    if (admitted) admitted = check_client_id(call.client_id());
    admitted ? handle(call, request, response) : call.finish(admitted);
    site_.meter.add(1, CallMeter::Clock::now() - start);
    return reactor;
  }

  Site& site_;
};

}  // namespace keel::rpc
