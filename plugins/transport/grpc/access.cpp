#include "access.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <arpa/inet.h>

#include "common/text.hpp"

namespace keel::rpc {
namespace {

/// gRPC writes "ipv4:10.0.0.1:80" or "ipv6:%5B::1%5D:80".
IpEndpoint endpoint_of(const std::string& peer) {
  const std::size_t start = peer.find(':') + 1;
  const std::string ip = absl::StrReplaceAll(peer.substr(start, peer.rfind(':') - start),
                                             {{"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}});
  IpEndpoint endpoint{.is_v6 = peer.starts_with("ipv6")};
  inet_pton(endpoint.is_v6 ? AF_INET6 : AF_INET, ip.c_str(), endpoint.ip.data());
  return endpoint;
}

/// Of "MQv2-HMAC-SHA1 Credential=ak/region, SignedHeaders=x-mq-date-time, Signature=hex".
std::string_view parameter(std::string_view authorization, std::string_view name) {
  const std::size_t at = authorization.find(name);
  if (at == std::string_view::npos) return {};
  authorization.remove_prefix(at + name.size());
  return authorization.substr(0, authorization.find_first_of(",/ "));
}

Result<std::shared_ptr<const User>> authenticate(const Guard& guard,
                                                 const grpc::CallbackServerContext& call_context) {
  if (!guard.has_users()) return std::shared_ptr<const User>{};
  const std::string authorization = header(call_context, "authorization");
  const std::string time = header(call_context, "x-mq-date-time");
  const std::string_view signed_part = time;
  auto user = guard.authenticate(
      {parameter(authorization, "Credential="),
       endpoint_of(call_context.peer()),
       absl::HexStringToBytes(std::string{parameter(authorization, "Signature=")}),
       {&signed_part, 1}});
  // Nodes do not call each other here, so this could only be a signature taken from elsewhere.
  if (user && *user == guard.node().user)
    return Error{Cause::forbidden, "this needs a user's credentials."};
  return user;
}

}  // namespace

Caller::Caller(const Guard& guard, const grpc::CallbackServerContext& call_context)
    : guard_(guard), user_(authenticate(guard, call_context)) {}

RpcStatus Caller::may(const Need& need) const {
  if (user_ && *user_ == nullptr) return {};
  const Status allowed = user_ ? guard_.authorize({*user_}, need) : user_.error();
  return allowed ? RpcStatus{} : RpcStatus{v2::UNAUTHORIZED, "{}", allowed.error().message};
}

// It can create the topic, which merely observing must not.
RpcStatus Caller::may(const v2::QueryRouteRequest& request) const {
  if (may(Need{Action::publish, request.topic().name()})) return {};
  return may(Need{Action::consume, request.topic().name()});
}

// A request whose messages have different topics is refused later.
RpcStatus Caller::may(const v2::SendMessageRequest& request) const {
  if (request.messages().empty()) return may(Need{Action::connect});
  return may(Need{Action::publish, request.messages(0).topic().name()});
}

RpcStatus Caller::may(const v2::ReceiveMessageRequest& request) const {
  return may(Need{Action::consume, request.message_queue().topic().name(), request.group().name()});
}

RpcStatus Caller::may(const v2::Settings& settings) const {
  for (const v2::Resource& topic : settings.publishing().topics()) {
    if (RpcStatus allowed = may(Need{Action::publish, topic.name()}); !allowed) return allowed;
  }
  if (!settings.has_subscription()) return may(Need{Action::connect});
  for (const auto& entry : settings.subscription().subscriptions()) {
    if (RpcStatus allowed = may(Need{Action::consume, entry.topic().name()}); !allowed)
      return allowed;
  }
  return may(Need{Action::consume, {}, settings.subscription().group().name()});
}

}  // namespace keel::rpc
