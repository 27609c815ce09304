#include "net/connection.hpp"

#include <fmt/core.h>

#include <atomic>
#include <keel/services/routing.hpp>
#include <utility>

#include "net/ip.hpp"
#include "net/worker.hpp"
#include "proxy/session.hpp"

namespace keel::remoting {
namespace {

namespace asio = boost::asio;

constexpr std::size_t read_bytes = std::size_t{256} << 10;
/// A longer start of a frame stays where it is, instead of being copied for each read.
constexpr std::size_t max_copied_input_bytes = std::size_t{64} << 10;
static_assert(read_bytes + max_copied_input_bytes <= Worker::arena_bytes);

constexpr std::size_t max_unsent_bytes = std::size_t{4} << 20;
constexpr std::size_t max_unsent_bytes_when_short = std::size_t{16} << 10;
constexpr std::size_t max_unanswered_sends = 32'768;
constexpr std::chrono::seconds longest_silence{120};

/// Where the header of a whole frame ends.
std::size_t header_end(std::string_view frame) {
  constexpr std::uint32_t size_mask = 0xFF'FFFF;
  ByteReader in{frame};
  in.number<std::uint32_t>();
  const std::size_t size = in.number<std::uint32_t>() & size_mask;
  return std::min(frame.size(), (2 * sizeof(std::uint32_t)) + size);
}

std::uint64_t next_connection_id() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

}  // namespace

ClientConnection::ClientConnection(Worker& worker, const Dispatcher& dispatcher, Socket socket)
    : Peer(worker.context().meter, worker.request_timers()),
      worker_(worker),
      dispatcher_(dispatcher),
      socket_(std::move(socket)),
      id_(next_connection_id()),
      held_(*this, worker.io(), worker.context(), worker.long_poll_memory()) {}

void ClientConnection::start() {
  boost::system::error_code failed;
  const auto remote = socket_.remote_endpoint(failed);
  if (!failed) socket_.non_blocking(true, failed);
  is_local_ = remote.data()->sa_family == AF_UNIX;
  if (!failed && !is_local_) socket_.set_option(asio::ip::tcp::no_delay{true}, failed);
  if (failed) return close();  // The client has gone already.
  address_ = is_local_ ? IpEndpoint{.ip = {127, 0, 0, 1}} : to_endpoint(*remote.data());
  caller = std::make_shared<Caller>(Caller{.address = address_});
  read_when_ready();
}

void ClientConnection::stand_for(const IpEndpoint& client, bool is_encrypted) {
  address_ = client;
  is_client_encrypted_ = is_encrypted;
  caller = std::make_shared<Caller>(Caller{.address = address_});
}

void ClientConnection::close() {
  if (!socket_.is_open()) return;
  held_.clear();
  relays.fail_all();
  if (proxy_session) proxy_session->close();
  const RemotingContext& context = worker_.context();
  if (session != 0) context.broker->membership.close_session(session);
  if (!listed_members.empty())
    listed_members.remove_older(context.broker->membership, std::numeric_limits<TimeMs>::max());
  if (has_registered_broker) context.routing.disconnected(id_);
  boost::system::error_code ignored;
  socket_.close(ignored);
  count_buffers();
  worker_.forget(self());
}

void ClientConnection::drop(std::string_view reason) {
  worker_.context().host.warn(
      fmt::format("closing the connection from {}: {}", to_string(address_), reason));
  close();
}

void ClientConnection::sweep() {
  if (const RemotingContext& context = worker_.context(); !listed_members.empty()) {
    listed_members.remove_older(
        context.broker->membership,
        context.host.steady_ms() - std::chrono::milliseconds{longest_silence}.count());
  }
  if (++silent_sweeps_ * sweep_interval > longest_silence && held_.empty()) {
    close();
  } else if (silent_sweeps_ > 1) {
    input_.shrink_to_fit();
    output_.shrink_to_fit();
    discarded_ = std::string{};
    count_buffers();
  }
}

void ClientConnection::count_buffers() {
  const std::size_t bytes =
      socket_.is_open() ? input_.capacity() + output_.capacity() + discarded_.capacity() : 0;
  worker_.note_buffers(std::exchange(counted_bytes_, bytes), bytes);
}

bool ClientConnection::trim_buffers() {
  output_.erase(0, std::exchange(output_sent_, 0));
  discarded_.clear();
  for (std::string* buffer : {&input_, &output_, &discarded_}) {
    if (buffer->size() <= buffer->capacity() / 2) buffer->shrink_to_fit();
  }
  count_buffers();
  return !input_.empty() || !output_.empty();
}

void ClientConnection::evict() {
  drop(fmt::format(
      "it holds {} bytes that it does not read or finish, and memory is short. If that is usual, "
      "raise transport.remoting.max_buffered, or give the node more memory.",
      input_.size() + output_.size()));
  input_.clear();
  output_.clear();
  output_sent_ = 0;
  trim_buffers();
}

bool ClientConnection::is_congested() const {
  return output_.size() - output_sent_ >
         (worker_.is_short_of_memory() ? max_unsent_bytes_when_short : max_unsent_bytes);
}

bool ClientConnection::must_pause() const {
  return is_congested() || unanswered_sends >= max_unanswered_sends ||
         unanswered_calls >= max_unanswered_calls;
}

void ClientConnection::read_when_ready() {
  if (!socket_.is_open() || is_paused_) return;
  socket_.async_wait(Socket::wait_read, [self = self()](const boost::system::error_code& failed) {
    if (failed) return self->close();
    self->read();
    self->count_buffers();
    self->read_when_ready();
  });
}

void ClientConnection::read() {
  const std::size_t kept = input_.size();
  if (kept == 0) last_progress_ = worker_.turn();
  if (kept > max_copied_input_bytes) {
    // It grows with the bytes that arrive, not with those that a frame announces.
    input_.resize(kept + read_bytes);
    input_.resize(kept + receive(std::span{input_}.subspan(kept)));
    serve_own_input();
    worker_.keep(0);  // So that a turn ends, and memory is looked at.
    return;
  }
  std::span<char> received = worker_.borrow(kept + read_bytes);
  input_.copy(received.data(), kept);
  received = received.first(kept + receive(received.subspan(kept)));
  const std::size_t used = serve(received);
  worker_.keep(used);
  input_.assign(received.data() + used, received.size() - used);
}

void ClientConnection::choose_encryption() {
  char first = 0;
  boost::system::error_code ignored;
  has_sent_bytes_ = socket_.receive(asio::buffer(&first, 1), Socket::message_peek, ignored) == 1;
  if (first != security::tls_handshake_byte) return;
  Result<security::TlsStream> stream = worker_.context().port_tls.accept(socket_.native_handle());
  if (!stream) return drop(stream.error().message);
  tls_.emplace(std::move(*stream));
}

std::size_t ClientConnection::receive(std::span<char> into) {
  silent_sweeps_ = 0;
  if (!has_sent_bytes_) choose_encryption();
  if (tls_) {
    const Result<std::size_t> size = tls_->read(into);
    if (!size) {
      // Anyone can cause this line, and the client is told the reason by TLS itself.
      worker_.context().host.debug(fmt::format("the connection from {} has ended: {}",
                                               to_string(address_), size.error().message));
      close();
      return 0;
    }
    if (*size > 0 && !std::exchange(has_finished_handshake_, true))
      certificate_name = tls_->peer_name();
    return *size;
  }
  boost::system::error_code failed;
  const std::size_t size = socket_.read_some(asio::buffer(into.data(), into.size()), failed);
  if (failed && failed != asio::error::would_block) close();
  return size;
}

std::size_t ClientConnection::transmit(std::string_view bytes) {
  if (tls_) {
    const Result<std::size_t> size = tls_->write(bytes);
    if (!size) close();
    return size ? *size : 0;
  }
  boost::system::error_code failed;
  const std::size_t size = socket_.write_some(asio::buffer(bytes.data(), bytes.size()), failed);
  if (failed && failed != asio::error::would_block) close();
  return size;
}

void ClientConnection::serve_own_input() {
  const std::size_t used = serve(input_);
  if (used == 0) return;
  // The batches point into `input_`.
  worker_.sends().submit();
  worker_.acks().submit();
  input_.erase(0, used);
}

std::size_t ClientConnection::serve(std::span<char> received) {
  Command& command = worker_.command();
  std::span<char> rest = received;
  const auto start = CallMeter::Clock::now();
  std::uint64_t frames = 0;
  const bool has_users = worker_.context().guard.has_users();
  std::string intact_header;
  while (socket_.is_open()) {
    is_paused_ = must_pause();
    if (is_paused_) break;
    const Result<std::size_t> size = frame_size({rest.data(), rest.size()});
    if (size && *size > rest.size()) break;
    if (dispatcher_.awaits_master(worker_.context(), *this)) continue;
    // Decoding changes the header in place, and a request that waits for its user is read again.
    if (has_users && size) intact_header.assign(rest.data(), header_end({rest.data(), *size}));
    const Status decoded = size ? decode_frame(rest.first(*size), command) : size.error();
    if (!decoded) {
      drop(decoded.error().message);
      break;
    }
    if (has_users && dispatcher_.awaits_user(worker_.context(), *this, command)) {
      intact_header.copy(rest.data(), intact_header.size());
      continue;
    }
    rest = rest.subspan(*size);
    ++frames;
    command.received_at = start;
    if (command.is_reply() && proxy_session && command.opaque > Relays::max_opaque) {
      proxy_session->pass_reply(command);
    } else if (command.is_reply()) {
      relays.pass_on(command);
    } else {
      dispatcher_.dispatch(worker_.context(), *this, command);
    }
  }
  if (frames > 0) last_progress_ = worker_.turn();
  worker_.context().meter.add(frames, CallMeter::Clock::now() - start);
  return received.size() - rest.size();
}

std::string& ClientConnection::output() {
  if (!std::exchange(flush_is_due_, true)) worker_.flush_at_end_of_turn(self());
  return output_;
}

std::string& ClientConnection::output_for(const Header& request) {
  std::string& out = output();  // Even with nothing to write, the flush may end a pause.
  if (!request.is_one_way()) return out;
  discarded_.clear();
  return discarded_;
}

void ClientConnection::flush() {
  flush_is_due_ = false;
  if (!socket_.is_open()) return output_.clear();
  if (awaits_room_to_write_) return;

  const std::string_view unsent = std::string_view{output_}.substr(output_sent_);
  if (const std::size_t sent = unsent.empty() ? 0 : transmit(unsent); sent > 0) {
    output_sent_ += sent;
    last_progress_ = worker_.turn();
  }
  if (!socket_.is_open()) return;
  if (output_sent_ >= output_.size() / 2) output_.erase(0, std::exchange(output_sent_, 0));
  if (!output_.empty()) write_when_ready();
  resume();
  count_buffers();
}

void ClientConnection::write_when_ready() {
  awaits_room_to_write_ = true;
  socket_.async_wait(Socket::wait_write, [self = self()](const boost::system::error_code& failed) {
    if (failed) return self->close();
    self->awaits_room_to_write_ = false;
    self->silent_sweeps_ = 0;
    self->flush();
  });
}

void ClientConnection::resume() {
  while (!waiting_tasks_.empty() && !is_congested())
    waiting_tasks_.extract(waiting_tasks_.begin()).mapped()(*this);
  if (!is_paused_ || must_pause()) return;
  serve_own_input();
  read_when_ready();
}

void ClientConnection::post(Task task) {
  worker_.post([self = self(), task = std::move(task)] {
    if (self->socket_.is_open()) task(*self);
    self->count_buffers();
  });
}

Status ClientConnection::hold(const WaitPoint& point, std::chrono::milliseconds time,
                              std::size_t bytes, Attempt attempt) {
  return held_.add(point, time, bytes, std::move(attempt));
}

void ClientConnection::when_clear(std::string key, Task task) {
  if (is_congested()) {
    waiting_tasks_.insert_or_assign(std::move(key), std::move(task));
  } else {
    task(*this);
  }
}

SendBatch& ClientConnection::sends() { return worker_.sends(); }

AckBatch& ClientConnection::acks() { return worker_.acks(); }

}  // namespace keel::remoting
