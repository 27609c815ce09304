// The RPCs. Each unary one fills its response and returns the status for it.
#pragma once

#include <grpcpp/support/server_callback.h>

#include <functional>
#include <string>

#include "site.hpp"

namespace keel::rpc {

struct Caller {
  Site& site;
  std::string client_id;
};

// routes.cpp
Verdict query_route(const Caller& caller, const v2::QueryRouteRequest& request,
                    v2::QueryRouteResponse& response);
Verdict query_assignment(const Caller& caller, const v2::QueryAssignmentRequest& request,
                         v2::QueryAssignmentResponse& response);

// produce.cpp. If it accepts the request, it sets the status itself and then runs `done`.
Verdict send_message(const Caller& caller, const v2::SendMessageRequest& request,
                     v2::SendMessageResponse& response, std::function<void()> done);
Verdict end_transaction(const Caller& caller, const v2::EndTransactionRequest& request,
                        v2::EndTransactionResponse& response);
Verdict recall_message(const Caller& caller, const v2::RecallMessageRequest& request,
                       v2::RecallMessageResponse& response);

// receive.cpp
grpc::ServerWriteReactor<v2::ReceiveMessageResponse>* receive_message(
    Site& site, const grpc::CallbackServerContext& context,
    const v2::ReceiveMessageRequest& request);

// leases.cpp
Verdict ack_message(const Caller& caller, const v2::AckMessageRequest& request,
                    v2::AckMessageResponse& response);
Verdict change_invisible_duration(const Caller& caller,
                                  const v2::ChangeInvisibleDurationRequest& request,
                                  v2::ChangeInvisibleDurationResponse& response);
Verdict forward_to_dead_letters(const Caller& caller,
                                const v2::ForwardMessageToDeadLetterQueueRequest& request,
                                v2::ForwardMessageToDeadLetterQueueResponse& response);

// settings.cpp: checks a client's settings, and overwrites those that the server decides.
Verdict complete_settings(const Site& site, bool is_node_client, v2::Settings& settings);

// telemetry.cpp
grpc::ServerBidiReactor<v2::TelemetryCommand, v2::TelemetryCommand>* telemetry(
    Site& site, const grpc::CallbackServerContext& context);
Verdict heartbeat(const Caller& caller, const v2::HeartbeatRequest& request,
                  v2::HeartbeatResponse& response);
Verdict notify_termination(const Caller& caller, const v2::NotifyClientTerminationRequest& request,
                           v2::NotifyClientTerminationResponse& response);
/// The client may be asked about the topic's transactions, though its settings do not list it yet.
void note_transaction(const Caller& caller, const std::string& topic);
/// Node misses settings that arrive while it is fetching routes, so a new client gets them again.
void repeat_settings_soon(const Caller& caller);

}  // namespace keel::rpc
