#pragma once

#include <grpc/grpc_security_constants.h>
#include <grpcpp/security/auth_context.h>
#include <grpcpp/server_context.h>

#include <string>

namespace keel::rpc {

/// The common name in the client's certificate, which gRPC has verified. Empty if it has none.
inline std::string certificate_name(const grpc::CallbackServerContext& call_context) {
  const auto peer = call_context.auth_context();
  if (!peer) return {};
  const auto names = peer->FindPropertyValues(GRPC_X509_CN_PROPERTY_NAME);
  return names.empty() ? "" : std::string{names.front().data(), names.front().size()};
}

}  // namespace keel::rpc
