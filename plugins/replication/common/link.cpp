#include "common/link.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <keel/bytes.hpp>
#include <string>

#include "security/signing.hpp"
#include "security/tls_failure.hpp"

namespace keel::replication {
namespace {

/// "keelrep" and the version.
constexpr std::uint64_t protocol = 0x6b65656c'726570'01;
/// A leader says this instead, because a replica that knows only store format 1 must not copy its
/// log. Followers say the first, so that they can be upgraded before their leader.
constexpr std::uint64_t leader_protocol = protocol + 1;

constexpr std::size_t header_bytes = 13;
constexpr std::size_t max_text_bytes = std::size_t{64} << 10;
/// The largest append, with room for its framing and keys.
constexpr std::size_t max_data_bytes = 4 * max_append_bytes;
constexpr std::size_t usual_buffer_bytes = std::size_t{256} << 10;
constexpr std::size_t max_kept_buffer_bytes = std::size_t{8} << 20;

Error unshared_secret() {
  return {Cause::forbidden,
          "the replicas do not share a secret. Set the same secret under [broker] on all"};
}

Error wrong_protocol() {
  return {Cause::invalid_argument,
          "it does not speak this version of Keel's replication protocol. Check the address"};
}

}  // namespace

Status Link::check(TimePoint last_progress) const {
  if (is_hung_up_.load()) return Error{Cause::unavailable, "the link was closed here"};
  if (Clock::now() - last_progress < timeout_) return {};
  return Error{Cause::unavailable, fmt::format("no answer for {} ms", timeout_.count())};
}

Status Link::send(Kind kind, std::uint64_t number, std::string_view bytes) {
  std::string header;
  append_big_endian<std::uint8_t>(header, static_cast<std::uint8_t>(kind));
  append_big_endian<std::uint64_t>(header, number);
  append_big_endian<std::uint32_t>(header, static_cast<std::uint32_t>(bytes.size()));

  sent_at_ = Clock::now();
  for (std::string_view head = header; !head.empty() || !bytes.empty();) {
    if (Status alive = check(sent_at_); !alive) return alive;
    const Result<std::size_t> written = socket_.write(head, bytes);
    if (!written) return written.error();
    if (*written == 0) {
      socket_.wait(Socket::Readiness::writable, sent_at_ + timeout_, interrupter_);
      continue;
    }
    const std::size_t of_head = std::min(*written, head.size());
    head.remove_prefix(of_head);
    bytes.remove_prefix(*written - of_head);
    sent_at_ = Clock::now();
  }
  return {};
}

/// If the packet is not whole yet, makes room for more of it.
Result<std::optional<Packet>> Link::take_buffered(Kind kind) {
  const std::string_view buffered{input_.data() + taken_, received_ - taken_};
  ByteReader in{buffered};
  Packet packet{static_cast<Kind>(in.number<std::uint8_t>()), in.number<std::uint64_t>(), {}};
  const std::size_t size = in.number<std::uint32_t>();
  const auto [low, high] = std::minmax(packet.kind, kind);
  if (in.ok() && low == Kind::hello && high == Kind::challenge) return unshared_secret();
  if (in.ok() && ((packet.kind != kind && packet.kind != Kind::refusal) ||
                  size > (packet.kind == Kind::data ? max_data_bytes : max_text_bytes))) {
    return wrong_protocol();
  }
  packet.bytes = in.bytes(size);
  if (in.ok()) {
    taken_ += header_bytes + size;
    if (packet.kind == kind) return std::optional{packet};
    return Error{Cause::forbidden, fmt::format("it says: {}", packet.bytes)};
  }

  if (taken_ > 0) std::ranges::copy(buffered, input_.begin());
  received_ -= std::exchange(taken_, 0);
  if (received_ == 0 && input_.size() > max_kept_buffer_bytes) input_ = std::vector<char>();
  // It grows with the bytes that arrive, not with those that a packet announces.
  const std::size_t wanted = std::min(header_bytes + size, 2 * received_);
  input_.resize(std::max({input_.size(), usual_buffer_bytes, wanted}));
  return std::optional<Packet>{};
}

Result<std::optional<Packet>> Link::receive(Kind kind, Duration wait) {
  const TimePoint deadline = Clock::now() + wait;
  while (true) {
    Result<std::optional<Packet>> packet = take_buffered(kind);
    if (!packet || *packet) return packet;
    const Result<std::size_t> read = socket_.read(std::span{input_}.subspan(received_));
    if (!read) return read.error();
    received_ += *read;
    if (*read > 0) received_at_ = Clock::now();
    if (const Status alive = check(received_at_); !alive) return alive.error();
    if (*read > 0) continue;
    if (is_woken_.exchange(false) || Clock::now() >= deadline) return packet;
    socket_.wait(Socket::Readiness::readable, deadline, interrupter_);
  }
}

Result<Packet> Link::await(Kind kind) {
  // These packets are small, so the timeout covers the whole packet and not each byte.
  for (const TimePoint asked_at = Clock::now();;) {
    const Result<std::optional<Packet>> packet = receive(kind, heartbeat());
    if (!packet) return packet.error();
    if (const std::optional<Packet>& whole = *packet) return *whole;
    if (const Status alive = check(asked_at); !alive) return alive.error();
  }
}

Status Link::open_as_dialler(const LinkSecurity& settings, const std::string& dialled_host) {
  const Status secured =
      settings.mode >= NodeTlsMode::use ? dial_tls(settings, dialled_host) : Status{};
  return secured ? exchange_proofs(settings, /*has_dialled=*/true) : secured;
}

Status Link::open_as_listener(const LinkSecurity& settings) {
  Status secured = accept_tls(settings);
  if (secured) return exchange_proofs(settings, /*has_dialled=*/false);
  if (secured.error().cause == Cause::forbidden) await_close();
  return secured;
}

Status Link::dial_tls(const LinkSecurity& settings, const std::string& host) {
  const Result<security::TlsContext> context = settings.dialler();
  if (!context) return context.error();
  Result<security::TlsSession> session = context->session_to(host);
  if (!session) return session.error();
  socket_.start_tls(std::move(*session), context->role());
  return finish_handshake();
}

Status Link::accept_tls(const LinkSecurity& settings) {
  const Result<char> first = await_first_byte();
  if (!first) return first.error();
  if (*first != security::tls_handshake_byte) {
    if (settings.mode != NodeTlsMode::require) return {};
    return refuse({Cause::forbidden, std::string{security::plain_text_refusal}});
  }
  if (settings.mode == NodeTlsMode::off) {
    return refuse({Cause::forbidden, fmt::format("it speaks TLS, and this node does not. {}",
                                                 security::node_lacks_tls_advice)});
  }
  const Result<security::TlsContext> context = settings.listener();
  if (!context) return context.error();
  socket_.start_tls(context->session(), context->role());
  return finish_handshake();
}

Result<char> Link::await_first_byte() {
  while (true) {
    const Result<std::optional<char>> first = socket_.peek();
    if (!first) return first.error();
    if (const std::optional<char>& byte = *first) return *byte;
    if (const Status alive = check(received_at_); !alive) return alive.error();
    socket_.wait(Socket::Readiness::readable, received_at_ + timeout_, interrupter_);
  }
}

Status Link::finish_handshake() {
  bool is_connected = false;
  for (const TimePoint start = Clock::now();;) {
    const Result<std::optional<Socket::Readiness>> next = socket_.handshake();
    if (!next && is_connected && next.error().cause == Cause::io) {
      return Error{Cause::io, fmt::format("it closed the connection before TLS had started. If it "
                                          "runs Keel 0.1.0, upgrade it. {}",
                                          security::node_lacks_tls_advice)};
    }
    if (!next) return next.error();
    const std::optional<Socket::Readiness>& awaited = *next;
    if (!awaited) break;
    is_connected |= *awaited == Socket::Readiness::readable;
    if (Status alive = check(start); !alive) return alive;
    socket_.wait(*awaited, start + timeout_, interrupter_);
  }
  received_at_ = Clock::now();
  return {};
}

/// Closing with unread input resets the connection, and the other side may then miss the refusal.
void Link::await_close() {
  socket_.shut_down();
  std::array<char, 4'096> ignored{};
  for (const TimePoint start = Clock::now(); check(start) && socket_.read(ignored);)
    socket_.wait(Socket::Readiness::readable, start + timeout_, interrupter_);
}

Status Link::exchange_proofs(const LinkSecurity& settings, bool has_dialled) {
  if (settings.secrets.empty()) return {};
  const std::string own = security::random_bytes(32);
  if (Status sent = send(Kind::challenge, protocol, own); !sent) return sent;
  const Result<Packet> challenge = await(Kind::challenge);
  if (!challenge) return challenge.error();
  const std::string other{challenge->bytes};
  // The two sides sign different texts, so that a proof cannot be sent back.
  const auto proof = [&](const std::string& secret, bool by_dialler) {
    const std::array<std::string_view, 3> parts{
        by_dialler ? "dial" : "take", has_dialled ? own : other, has_dialled ? other : own};
    return security::hmac_sha256(secret, parts);
  };
  // The listening side signs only after the other side has proved itself.
  if (has_dialled) {
    if (Status sent = send(Kind::proof, 0, proof(settings.secrets.front(), true)); !sent)
      return sent;
  }
  const Result<Packet> answer = await(Kind::proof);
  if (!answer) return answer.error();
  const auto shared = std::ranges::find_if(settings.secrets, [&](const std::string& secret) {
    return security::same_secret(answer->bytes, proof(secret, !has_dialled));
  });
  if (shared == settings.secrets.end()) return refuse(unshared_secret());
  // It answers with the secret that the dialler has used, which may be the dialler's only one.
  return has_dialled ? Status{} : send(Kind::proof, 0, proof(*shared, false));
}

Status Link::send_hello(const ReplicaStatus& own) {
  return send(Kind::hello, own.leads ? leader_protocol : protocol, own.encode());
}

Result<ReplicaStatus> Link::await_hello() {
  const Result<Packet> hello = await(Kind::hello);
  if (!hello) return hello.error();
  if (hello->number != protocol && hello->number != leader_protocol)
    return refuse(wrong_protocol());
  return ReplicaStatus::decode(hello->bytes);
}

Error Link::refuse(const Error& error) {
  std::ignore = send(Kind::refusal, 0, error.message);
  return error;
}

void Link::wake() {
  if (!is_woken_.exchange(true)) interrupter_.interrupt();
}

void Link::hang_up() {
  is_hung_up_.store(true);
  interrupter_.interrupt();
}

}  // namespace keel::replication
