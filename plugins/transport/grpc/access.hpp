// What each RPC needs of its caller.
#pragma once

#include <keel/services/guarding.hpp>

#include "context.hpp"

namespace keel::rpc {

/// The user behind one call.
class Caller {
 public:
  Caller(const Guard& guard, const grpc::CallbackServerContext& call_context);

  RpcStatus may(const v2::QueryRouteRequest& request) const;
  RpcStatus may(const v2::SendMessageRequest& request) const;
  RpcStatus may(const v2::ReceiveMessageRequest& request) const;
  RpcStatus may(const v2::Settings& settings) const;

  /// The others have a topic, a group, both or neither.
  template <typename Request>
  RpcStatus may(const Request& request) const {
    if constexpr (requires {
                    request.topic();
                    request.group();
                  }) {
      return may(Need{Action::consume, request.topic().name(), request.group().name()});
    } else if constexpr (requires { request.topic(); }) {
      return may(Need{Action::publish, request.topic().name()});
    } else {
      return may(Need{Action::connect});
    }
  }

  RpcStatus may(const Need& need) const;

 private:
  const Guard& guard_;
  /// Null if the node has no users.
  Result<std::shared_ptr<const User>> user_;
};

}  // namespace keel::rpc
