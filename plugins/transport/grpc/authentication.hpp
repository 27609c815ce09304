#pragma once

#include "context.hpp"

namespace keel::rpc {

/// Finds out who makes the call, from its headers and its address.
Result<Caller> authenticate(const Guard& guard, const grpc::CallbackServerContext& call_context);

/// A refusal of the caller has a code of its own, unlike one by a topic's permissions.
inline RpcStatus unauthorized(const Error& error) {
  return {v2::UNAUTHORIZED, "{}", error.message};
}

}  // namespace keel::rpc
