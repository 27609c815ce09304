#include "authentication.hpp"

#include <absl/strings/str_replace.h>
#include <arpa/inet.h>

#include "common/client_ids.hpp"
#include "common/hex.hpp"
#include "common/text.hpp"
#include "net/client_certificate.hpp"

namespace keel::rpc {
namespace {

/// gRPC writes "ipv4:10.0.0.1:80" or "ipv6:%5B::1%5D:80".
IpEndpoint endpoint_of(const std::string& peer) {
  const std::size_t start = peer.find(':') + 1;
  std::string ip = peer.substr(start, peer.rfind(':') - start);
  if (peer.starts_with("ipv6"))
    absl::StrReplaceAll({{"%5B", ""}, {"%5D", ""}, {"[", ""}, {"]", ""}}, &ip);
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

Result<std::shared_ptr<const User>> find_user(const Guard& guard,
                                              const grpc::CallbackServerContext& call_context,
                                              const IpEndpoint& from) {
  const std::string authorization = header(call_context, "authorization");
  const std::string_view name = parameter(authorization, "Credential=");
  if (name.empty()) return guard.authenticate_certificate(certificate_name(call_context), from);
  const std::string time = header(call_context, "x-mq-date-time");
  const std::string_view signed_part = time;
  return guard.authenticate(
      {name, from, bytes_from_hex(parameter(authorization, "Signature=")), {&signed_part, 1}});
}

}  // namespace

std::string claimed_user(const grpc::CallbackServerContext& call_context) {
  std::string name{parameter(header(call_context, "authorization"), "Credential=")};
  if (name.empty()) name = certificate_name(call_context);
  return name;
}

Result<Caller> authenticate(const Guard& guard, const grpc::CallbackServerContext& call_context) {
  Caller caller{.address = endpoint_of(call_context.peer()),
                .client_id = header(call_context, "x-mq-client-id")};
  if (!guard.has_users()) return caller;
  const auto user = find_user(guard, call_context, caller.address);
  if (!user && claimed_user(call_context).empty()) guard.audit(caller, "log in", {}, user.error());
  if (!user) return user.error();
  // Nodes do not call each other here, so this could only be a signature taken from elsewhere.
  caller.user = *user;
  if (*user != guard.node().user) return with_owned_client_id(guard, std::move(caller));
  const Error refusal{Cause::forbidden, "this needs a user's credentials."};
  guard.audit(caller, "log in", {}, refusal);
  return refusal;
}

}  // namespace keel::rpc
