#include "proxy/session.hpp"

#include <limits>

namespace keel::remoting {

ProxySession& ProxySession::of(const RemotingContext& context, Peer& client) {
  if (!client.proxy_session) {
    Proxy& proxy = *context.proxy;
    std::call_once(proxy.loop_started, [&] { proxy.loop.start_thread(); });
    client.proxy_session = std::make_shared<ProxySession>(context, client);
  }
  return *client.proxy_session;
}

Status ProxySession::forward(Peer& client, std::shared_ptr<const OwnedFrame> request,
                             std::vector<MasterAddress> masters) {
  const std::size_t bytes = request->bytes * (1 + masters.size());
  if (!context_.memory.has_room_for(bytes)) {
    return Error{Cause::unavailable, "the proxy is short of memory. Try again, or give it more."};
  }
  context_.proxy->loop.post([self = shared_from_this(), kept = charge(client, bytes),
                             request = std::move(request), masters = std::move(masters)] {
    const Upstream::OnReply on_reply = self->answer_once(*request, masters.size());
    for (const MasterAddress& master : masters)
      self->upstream_to(master, *request).send(*request, on_reply, kept);
    // A client that has left a group must not be made to join it again.
    if (request->request_code() == RequestCode::unregister_client) self->last_heartbeat_ = nullptr;
    if (request->request_code() == RequestCode::heartbeat) self->last_heartbeat_ = request;
  });
  return {};
}

std::shared_ptr<void> ProxySession::charge(Peer& client, std::size_t bytes) const {
  // Reading from the client thus pauses at about 8 MiB.
  constexpr std::size_t bytes_per_call = 2'048;
  const std::size_t weight = 1 + (bytes / bytes_per_call);
  client.unanswered_calls += weight;
  context_.memory.charge(bytes);
  return {nullptr, [&memory = context_.memory, weak = client_, weight, bytes](void*) {
            memory.release(bytes);
            const std::shared_ptr<Peer> peer = weak.lock();
            if (!peer) return;
            peer->post([weight](Peer& paused) {
              paused.unanswered_calls -= weight;
              paused.output();  // Even with nothing to write, the flush ends the pause.
            });
          }};
}

void ProxySession::pass_reply(const Command& reply) {
  context_.proxy->loop.post([self = shared_from_this(), frame = OwnedFrame{reply}]() mutable {
    const auto asker = self->askers_.extract(frame.opaque);
    const std::shared_ptr<Upstream> master = asker ? asker.mapped().master.lock() : nullptr;
    if (!master) return;
    frame.opaque = asker.mapped().opaque;
    master->send(frame, nullptr);
  });
}

void ProxySession::close() {
  context_.proxy->loop.post([self = shared_from_this()] {
    for (const auto& [broker, upstream] : std::exchange(self->upstreams_, {}))
      upstream->close({Cause::unavailable, "the client has gone"});
  });
}

Upstream& ProxySession::upstream_to(const MasterAddress& master, const OwnedFrame& next_request) {
  std::shared_ptr<Upstream>& upstream = upstreams_[master.broker];
  if (upstream && upstream->address() != master.address) {
    upstream->close({Cause::unavailable, "the broker group has a new master. Try again."});
  }
  if (upstream && upstream->is_open()) return *upstream;

  // The session closes its upstreams before it goes, so they can refer to it.
  upstream = std::make_shared<Upstream>(context_, master.address,
                                        std::bind_front(&ProxySession::pass_request, this));
  upstream->open(master.broker, identity_);
  upstream->pause_reading(is_paused_);
  if (last_heartbeat_ && next_request.request_code() != RequestCode::heartbeat)
    upstream->send(*last_heartbeat_, nullptr);
  return *upstream;
}

Upstream::OnReply ProxySession::answer_once(const Header& request, std::size_t masters) {
  if (request.is_one_way()) return nullptr;
  return [this, request,
          left = std::make_shared<std::size_t>(masters)](const Result<const Command*>& reply) {
    if (*left == 0) return;
    const bool is_success = reply && (*reply)->response_code() == ResponseCode::success;
    *left = is_success ? 0 : *left - 1;
    if (*left > 0) return;
    if (reply) return write_to_client(**reply, request.opaque);
    if (const std::shared_ptr<Peer> client = client_.lock())
      client->post([request, reason = reply.error()](Peer& peer) { peer.refuse(request, reason); });
  };
}

void ProxySession::pass_request(const std::shared_ptr<Upstream>& master, const Command& request) {
  constexpr std::size_t max_unanswered = 64;
  // Zero is for one-way notices, to which the Go client replies all the same.
  if (request.is_one_way()) return write_to_client(request, 0);
  if (askers_.size() == max_unanswered) askers_.erase(askers_.begin());
  last_opaque_ = (last_opaque_ % Relays::max_opaque) + 1;
  const std::int32_t opaque = Relays::max_opaque + last_opaque_;
  askers_[opaque] = {master, request.opaque};
  write_to_client(request, opaque);
}

void ProxySession::write_to_client(const Command& frame, std::int32_t opaque) {
  const std::shared_ptr<Peer> client = client_.lock();
  if (!client) return;
  std::string bytes;
  append_as(bytes, frame, opaque);
  written_bytes_ += bytes.size();
  client->post([bytes = std::move(bytes)](Peer& peer) { peer.output() += bytes; });

  // A client that reads slowly would otherwise make the proxy hold all that it has asked for.
  constexpr std::size_t bytes_between_checks = std::size_t{2} << 20;
  if (written_bytes_ < bytes_between_checks || is_paused_) return;
  pause_reading(true);
  const auto resume = [&loop = context_.proxy->loop, weak = weak_from_this()](Peer& /*client*/) {
    loop.post([weak] {
      if (const auto self = weak.lock()) self->pause_reading(false);
    });
  };
  client->post([resume](Peer& peer) { peer.when_clear("proxy", resume); });
}

void ProxySession::pause_reading(bool is_paused) {
  is_paused_ = is_paused;
  written_bytes_ = 0;
  for (const auto& [broker, upstream] : upstreams_) upstream->pause_reading(is_paused);
}

}  // namespace keel::remoting
