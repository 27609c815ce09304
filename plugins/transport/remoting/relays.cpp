#include "relays.hpp"

#include <string>
#include <utility>

#include "peer.hpp"

namespace keel::remoting {

std::int32_t Relays::add(std::weak_ptr<Peer> requester, const Header& request) {
  constexpr std::size_t max_unanswered = 64;
  if (pending_.size() == max_unanswered) fail_oldest();
  // Zero is skipped: the broker's one-way notices use it, and the Go client replies even to those.
  last_opaque_ = (last_opaque_ % max_opaque) + 1;
  pending_[last_opaque_] = {std::move(requester), request};
  return last_opaque_;
}

void Relays::pass_on(const Command& reply) {
  const auto asked = pending_.extract(reply.opaque);
  const std::shared_ptr<Peer> requester = asked ? asked.mapped().requester.lock() : nullptr;
  if (!requester) return;
  requester->post([request = asked.mapped().request, code = reply.response_code(),
                   remark = std::string{reply.remark}, body = std::string{reply.body}](Peer& peer) {
    if (code != ResponseCode::success) return peer.refuse(request, code, remark);
    if (!peer.is_congested()) peer.reply(request).finish(body);
  });
}

void Relays::fail_all() {
  while (!pending_.empty()) fail_oldest();
}

void Relays::fail_oldest() {
  const auto asked = pending_.extract(pending_.begin());
  if (const std::shared_ptr<Peer> requester = asked.mapped().requester.lock()) {
    requester->post([request = asked.mapped().request](Peer& peer) {
      peer.refuse(request, ResponseCode::client_timeout, "the client did not answer");
    });
  }
}

}  // namespace keel::remoting
