#include "proxy/forwarding.hpp"

#include <keel/services/catalog.hpp>

#include <keel/services/routing.hpp>
#include "proxy/session.hpp"

namespace keel::remoting {
namespace {

bool needs_master(RequestCode code) {
  using enum RequestCode;
  switch (code) {
    case send:
    case send_v2:
    case send_batch:
    case send_reply:
    case send_reply_v2:
    case end_transaction:
    case recall:
    case commit_offset:
    case lock_queues:
    case unlock_queues:
    case send_back:
    case pop:
    case notification:
    case ack:
    case batch_ack:
    case change_invisible_time:
    case keel_subscribe:
    case keel_dead_letter:
    case keel_change_lite:
      return true;
    default:
      return false;
  }
}

}  // namespace

std::optional<Status> forward_to_master(Call& call) {
  if (!needs_master(call.request.request_code())) return std::nullopt;
  std::optional<OtherMaster> master = call.context.routing.other_master();
  // Two replicas with old routes would otherwise pass a request back and forth.
  if (!master || (call.peer.is_proxied && !master->is_followed)) return std::nullopt;
  return ProxySession::of(call.context, call.peer)
      .forward(call.peer, std::make_shared<const OwnedFrame>(call.request),
               {{call.broker().catalog.identity().name, std::move(master->address)}});
}

}  // namespace keel::remoting
