#include "proxy/upstream.hpp"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <limits>

#include "remoting/requests/nodes.hpp"
#include "remoting/signature.hpp"

namespace keel::remoting {

void Upstream::open(const std::string& broker, const Client& client) {
  const std::string name = fmt::format("broker group \"{}\" at {}", broker, address_);
  const std::int32_t opaque = expect([this, name](const Result<const Command*>& reply) {
    if (!reply) return;
    // Apache's brokers do not know the request.
    const ResponseCode code = (*reply)->response_code();
    is_introduced_ = code == ResponseCode::success || code == ResponseCode::unknown_request;
    if (is_introduced_) return flush();
    close({Cause::unavailable,
           fmt::format("{} refuses this proxy: {:.500}", name, (*reply)->remark)});
  });
  const std::string ip = absl::Base64Escape(std::string{client.address.ip_bytes()});
  write_frame(
      {introduction_.bytes, request_header(RequestCode::keel_proxy_for, opaque)},
      requests::ProxyFor{ip, client.address.port, client.is_encrypted, client.certificate_name});
  sign_frame(introduction_.bytes, 0, context_.guard.node_credentials());

  Proxy& proxy = *context_.proxy;
  // The socket's events keep this object alive until `close` drops the socket.
  const auto self = shared_from_this();
  socket_ = client::FrameSocket::open(
      proxy.loop,
      {.address = address_,
       .name = name,
       .tls = context_.node_tls,
       .open_socket = std::bind_front(&LocalPorts::connect, &proxy.local_ports)},
      {.on_writable = std::bind_front(&Upstream::finish_write, self),
       .on_input = [] {},
       .on_frame = std::bind_front(&Upstream::receive, self),
       .on_failure = std::bind_front(&Upstream::close, self)});
}

void Upstream::close(const Error& reason) {
  const auto self = shared_from_this();
  const auto socket = std::exchange(socket_, nullptr);
  if (!socket) return;
  socket->close();
  queued_ = {};
  writing_.clear();
  for (const auto& [opaque, on_reply] : std::exchange(waiting_, {})) on_reply(reason);
}

void Upstream::pause_reading(bool is_paused) {
  is_paused_ = is_paused;
  if (is_open()) socket_->pause_reading(is_paused);
}

std::int32_t Upstream::expect(OnReply on_reply) {
  last_opaque_ = (last_opaque_ % std::numeric_limits<std::int32_t>::max()) + 1;
  if (on_reply) waiting_[last_opaque_] = std::move(on_reply);
  return last_opaque_;
}

void Upstream::send(const OwnedFrame& frame, OnReply on_reply, std::shared_ptr<void> kept) {
  constexpr std::size_t max_waiting = 65'536;
  if (!is_open()) return;
  append_as(queued_.bytes, frame, frame.is_reply() ? frame.opaque : expect(std::move(on_reply)));
  queued_.kept.push_back(std::move(kept));
  if (waiting_.size() > max_waiting) {
    return close({Cause::unavailable,
                  fmt::format("{} has left {} requests unanswered", address_, max_waiting)});
  }
  flush();
  watch_for_stall();
}

void Upstream::flush() {
  Batch& next = is_introduced_ ? queued_ : introduction_;
  if (!is_open() || next.bytes.empty() || !socket_->is_writable()) return;
  writing_ = std::exchange(next.kept, {});
  socket_->write(next.bytes);
}

void Upstream::finish_write() {
  ++finished_writes_;
  writing_.clear();
  flush();
}

void Upstream::receive(const Command& frame) {
  if (!frame.is_reply()) return on_request_(shared_from_this(), frame);
  if (const auto asked = waiting_.extract(frame.opaque)) asked.mapped()(&frame);
}

// The client is not read while too much waits here, so one master must not hold it for long.
void Upstream::watch_for_stall() {
  constexpr std::chrono::seconds longest_stall{5};
  const bool has_unwritten = !queued_.bytes.empty() || !writing_.empty();
  if (!is_open() || !has_unwritten || std::exchange(is_watched_, true)) return;
  context_.proxy->loop.after(longest_stall, [weak = weak_from_this(), writes = finished_writes_] {
    const auto self = weak.lock();
    if (!self) return;
    self->is_watched_ = false;
    if (self->finished_writes_ != writes || self->is_paused_) return self->watch_for_stall();
    self->close({Cause::unavailable, self->address_ + " takes no requests. Try again."});
  });
}

}  // namespace keel::remoting
