#include "dispatcher.hpp"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <keel/services/catalog.hpp>

#include <keel/services/routing.hpp>
#include "ack_batch.hpp"
#include "common/forwarding.hpp"
#include "node_requests.hpp"
#include "proxy/forwarding.hpp"
#include "refusals.hpp"
#include "remoting/signature.hpp"
#include "security/tls_failure.hpp"
#include "send_batch.hpp"

namespace keel::remoting {
namespace {

/// A client's certificate counts only for requests that name no user.
bool relies_on_certificate(const Peer& peer, const Command& request) {
  return !peer.certificate_name.empty() && request.fields.find(user_field).value_or("").empty();
}

/// Sets the peer's caller from the request's signature or the connection's certificate. After a
/// failure the caller has no user.
Status identify(const RemotingContext& context, Peer& peer, const Command& request,
                bool is_audited) {
  std::string signature;
  absl::Base64Unescape(std::string{request.fields.find(signature_field).value_or("")}, &signature);
  const auto user =
      relies_on_certificate(peer, request)
          ? context.guard.authenticate_certificate(peer.certificate_name, peer.address())
          : context.guard.authenticate({request.fields.find(user_field).value_or(""),
                                        peer.address(), signature, signed_parts(request),
                                        is_audited});
  // One connection from another node can carry the calls of several clients.
  std::string client = forwarded_client(request.fields.find(user_field).value_or(""));
  const User* const known = user ? user->get() : nullptr;
  if (known != peer.caller->user.get() || client != peer.caller->forwarded_for) {
    peer.caller = std::make_shared<Caller>(
        Caller{user ? *user : nullptr, peer.address(), peer.caller->client_id, std::move(client)});
  }
  return user ? Status{} : user.error();
}

Status serve_on_broker(Call& call, Handler handle) {
  if (std::optional<Status> forwarded = forward_to_master(call)) return std::move(*forwarded);
  // A displaced master serves this alone, because it is how an operator lets it in again.
  if (call.header.code == static_cast<std::int32_t>(RequestCode::keel_forget)) return handle(call);
  // A replica that sees another archive serves nothing else, and this tells which one it sees.
  if (call.request.request_code() == RequestCode::keel_archive_state) return handle(call);
  const Status available = call.broker().catalog.availability();
  return available ? handle(call) : available;
}

/// Stops reading from the peer until the returned function is called, on any thread.
std::function<void()> pause_peer(Peer& peer) {
  peer.unanswered_calls += Peer::max_unanswered_calls;
  return [waiting = peer.shared_from_this()] {
    waiting->post([](Peer& client) {
      client.unanswered_calls -= Peer::max_unanswered_calls;
      client.output();  // Even with nothing to write, the flush ends the pause.
    });
  };
}

}  // namespace

Done<Status> Call::acknowledge_later(Ordering ordering) const {
  return on_outcome(
      [](const Responder& to, const Status& outcome) { return to.acknowledge(outcome); }, ordering);
}

std::size_t Call::begin_wait(Ordering ordering) const {
  std::size_t weight = 1;
  if (ordering != Ordering::none) {
    peer.sends().submit();
    peer.acks().submit();
    weight = Peer::max_unanswered_calls / (ordering == Ordering::loose ? 4 : 1);
  }
  peer.unanswered_calls += weight;
  return weight;
}

void Call::end_wait(const Responder& to, std::size_t weight, const Status& answered) {
  to.peer.unanswered_calls -= weight;
  to.peer.output();  // Even with nothing to write, the flush ends the pause.
  if (!answered) to.peer.refuse(to.header, answered.error());
}

Dispatcher Dispatcher::for_broker() {
  Dispatcher dispatcher;
  dispatcher.is_for_broker_ = true;
  add_account_handlers(dispatcher);
  add_ack_handlers(dispatcher);
  add_archive_handlers(dispatcher);
  add_assignment_handlers(dispatcher);
  add_backlog_handlers(dispatcher);
  add_certificate_handlers(dispatcher);
  add_client_handlers(dispatcher);
  add_cluster_handlers(dispatcher);
  add_deferred_handlers(dispatcher);
  add_explain_handlers(dispatcher);
  add_find_handlers(dispatcher);
  add_group_handlers(dispatcher);
  add_lite_handlers(dispatcher);
  add_lock_handlers(dispatcher);
  add_membership_handlers(dispatcher);
  add_node_handlers(dispatcher);
  add_offset_handlers(dispatcher);
  add_pop_handlers(dispatcher);
  add_progress_handlers(dispatcher);
  add_pull_handlers(dispatcher);
  add_send_handlers(dispatcher);
  add_stats_handlers(dispatcher);
  add_summary_handlers(dispatcher);
  add_testing_handlers(dispatcher);
  add_topic_handlers(dispatcher);
  return dispatcher;
}

Dispatcher Dispatcher::for_name_server() {
  Dispatcher dispatcher;
  add_name_server_handlers(dispatcher);
  add_broker_handlers(dispatcher);
  add_name_setting_handlers(dispatcher);
  add_certificate_handlers(dispatcher);
  add_name_server_cluster_handlers(dispatcher);
  return dispatcher;
}

Dispatcher Dispatcher::for_proxy() {
  Dispatcher dispatcher;
  dispatcher.is_for_proxy_ = true;
  add_proxy_handlers(dispatcher);
  return dispatcher;
}

bool Dispatcher::awaits_user(const RemotingContext& context, Peer& peer,
                             const Command& request) const {
  const std::string_view name = relies_on_certificate(peer, request)
                                    ? std::string_view{peer.certificate_name}
                                    : request.fields.find(user_field).value_or("");
  if (is_for_proxy_ || request.is_reply() || !context.guard.must_look_up(name)) return false;
  context.guard.look_up(name, pause_peer(peer));
  return true;
}

bool Dispatcher::awaits_master(const RemotingContext& context, Peer& peer) const {
  if (!(is_for_broker_ || is_for_proxy_) || peer.sends().admit_requests()) return false;
  context.routing.after_hold(pause_peer(peer));
  return true;
}

void Dispatcher::dispatch(const RemotingContext& context, Peer& peer,
                          const Command& request) const {
  const auto handler = handlers_.find(request.request_code());
  if (handler == handlers_.end()) {
    const std::string_view reason = why_refused(request.code);
    return peer.refuse(request, ResponseCode::unknown_request,
                       fmt::format("request code {} is not supported{}{}", request.code,
                                   reason.empty() ? " on this port" : ". ", reason));
  }
  if (context.requires_tls_of_nodes && !peer.is_encrypted() && claims_to_be_from_node(request))
    return peer.refuse(request, {Cause::forbidden, std::string{security::plain_text_refusal}});
  const Guard& guard = context.guard;
  const bool lacks_tls = context.requires_tls && !peer.is_encrypted();
  Status identified;
  // A proxy passes the signature on, and the broker judges it.
  const bool asks_who = guard.has_users() || (!is_for_broker_ && guard.has_cluster_secret());
  if (lacks_tls || (asks_who && !is_for_proxy_))
    identified =
        identify(context, peer, request, is_for_broker_ || claims_to_be_from_node(request));
  // For nodes, between_nodes under [tls] has decided this above.
  if (lacks_tls && peer.caller->user != guard.node().user) {
    return peer.refuse(request,
                       {Cause::forbidden, "this port requires TLS. Turn it on in the client."});
  }
  // A name server's look-ups are open to all, so there a failed login counts only for a change.
  Status handled = is_for_broker_ ? identified : Status{};
  Call call{{context, peer, request}, request};
  if (handled)
    handled = is_for_broker_ ? serve_on_broker(call, handler->second) : handler->second(call);
  if (handled) return;
  const bool lacks_login = !identified && handled.error().cause == Cause::forbidden;
  // The guard has audited a login that names a user, and a name server's service its own refusal.
  if (lacks_login && is_for_broker_ && !request.fields.find(user_field) &&
      peer.certificate_name.empty())
    guard.audit(*peer.caller, "log in", {}, identified);
  peer.refuse(request, lacks_login ? identified.error() : handled.error());
}

}  // namespace keel::remoting
