#pragma once

#include "context.hpp"

namespace keel::rpc {

/// The name that the caller claims, or else the one in its certificate.
std::string claimed_user(const grpc::CallbackServerContext& call_context);

/// Runs `go_on` at once, or else on the loop, once an authenticator has been asked about the
/// caller.
void once_user_is_known(GrpcContext& context, const grpc::CallbackServerContext& call_context,
                        auto go_on) {
  const std::string name = context.guard.has_users() ? claimed_user(call_context) : "";
  if (name.empty() || !context.guard.must_look_up(name)) return go_on();
  context.guard.look_up(name, [&context, go_on = std::move(go_on)] { context.loop.post(go_on); });
}

/// Finds out who makes the call, from its headers and its address. The client id that it gives
/// names the user, so that all that is kept by client id is kept apart for each user.
Result<Caller> authenticate(const Guard& guard, const grpc::CallbackServerContext& call_context);

/// A refusal of the caller has a code of its own, unlike one by a topic's permissions.
inline RpcStatus unauthorized(const Error& error) {
  return {v2::UNAUTHORIZED, "{}", error.message};
}

}  // namespace keel::rpc
