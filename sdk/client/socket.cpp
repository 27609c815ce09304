#include "client/socket.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "common/address.hpp"
#include "security/tls_failure.hpp"

namespace keel::client {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

struct EventLoop::Parts {
  asio::io_context io{1};
  asio::executor_work_guard<asio::io_context::executor_type> keep_running{io.get_executor()};
  std::mutex start_mutex;
  std::thread thread;
};

EventLoop::EventLoop() : parts_(std::make_unique<Parts>()) {}

EventLoop::~EventLoop() { stop_thread(); }

void EventLoop::start_thread() {
  const std::scoped_lock lock{parts_->start_mutex};
  if (parts_->thread.joinable()) return;
  parts_->thread = std::thread{[&io = parts_->io] { io.run(); }};
}

void EventLoop::stop_thread() {
  if (!parts_->thread.joinable()) return;
  post([this] { parts_->io.stop(); });
  parts_->thread.join();
}

bool EventLoop::is_own_thread() const { return parts_->io.get_executor().running_in_this_thread(); }

bool EventLoop::run_one(Clock::duration timeout) { return parts_->io.run_one_for(timeout) > 0; }

void EventLoop::run_ready() { parts_->io.poll(); }

void EventLoop::post(Task task) { asio::post(parts_->io, std::move(task)); }

void EventLoop::after(Clock::duration delay, Task task) {
  const auto timer = std::make_shared<asio::steady_timer>(parts_->io, delay);
  timer->async_wait([timer, task = std::move(task)](const error_code& /*never*/) { task(); });
}

namespace {

constexpr std::size_t least_read_bytes = std::size_t{128} << 10;

class AsioSocket final : public FrameSocket, public std::enable_shared_from_this<AsioSocket> {
 public:
  AsioSocket(asio::io_context& io, Peer peer, Events events)
      : peer_(std::move(peer)), events_(std::move(events)), resolver_(io), socket_(io) {}

  void open() {
    const std::optional<int> given =
        peer_.open_socket ? peer_.open_socket(peer_.address) : std::nullopt;
    if (!given) return resolve();
    error_code failed;
    socket_.assign(tcp::v4(), *given, failed);
    if (failed) ::close(*given);
    asio::post(socket_.get_executor(), [next = then(&AsioSocket::begin), failed] { next(failed); });
  }

  void resolve() {
    const AddressParts parts = split_at_port(peer_.address);
    const std::string_view port = parts.port.value_or("");
    // Asio looks all names up on one thread. An IP address need not wait behind them.
    error_code is_name;
    const auto literal = resolver_.resolve(
        parts.host, port, tcp::resolver::numeric_host | tcp::resolver::numeric_service, is_name);
    if (!is_name) return connect(literal);
    resolver_.async_resolve(parts.host, port, tcp::resolver::numeric_service,
                            then(&AsioSocket::connect));
  }

  bool is_connected() const override { return is_connected_; }
  bool is_writable() const override { return is_writable_; }

  void write(std::string& bytes) override {
    is_writable_ = false;
    output_.clear();
    output_.swap(bytes);
    const auto next = [go_on = then(&AsioSocket::become_writable)](const error_code& failed,
                                                                   std::size_t size) {
      // The read that is under way fails too, but first gets what the peer sent last, such as the
      // TLS alert that says why it hung up.
      const bool has_hung_up =
          failed == asio::error::connection_reset || failed == asio::error::broken_pipe;
      if (!has_hung_up || go_on.self->has_put_off_read_) go_on(failed, size);
    };
    tls_ ? asio::async_write(*tls_, asio::buffer(output_), next)
         : asio::async_write(socket_, asio::buffer(output_), next);
  }

  void pause_reading(bool is_paused) override {
    is_paused_ = is_paused;
    if (!is_closed_ && std::exchange(has_put_off_read_, false)) read();
  }

  void close() override {
    is_closed_ = true;
    is_writable_ = false;
    error_code ignored;
    resolver_.cancel();
    socket_.close(ignored);
  }

 private:
  /// The handler of an operation. It keeps the socket alive, and runs `step` after a success.
  template <typename... Outcome>
  struct Then {
    std::shared_ptr<AsioSocket> self;
    void (AsioSocket::*step)(Outcome...);

    void operator()(const error_code& failed, Outcome... outcome) const {
      if (self->is_closed_) return;
      failed ? self->fail(self->explain(failed)) : ((*self).*step)(outcome...);
    }
  };

  template <typename... Outcome>
  Then<Outcome...> then(void (AsioSocket::*step)(Outcome...)) {
    return {shared_from_this(), step};
  }

  void connect(const tcp::resolver::results_type& endpoints) {
    asio::async_connect(socket_, endpoints, then(&AsioSocket::secure));
  }

  void secure(const tcp::endpoint& /*chosen*/) {
    error_code ignored;  // The first read reports a broken socket.
    socket_.set_option(tcp::no_delay{true}, ignored);
    if (!peer_.tls) return begin();
    const Result<security::TlsContext> context = peer_.tls();
    if (!context) return fail(context.error().message);
    Result<security::TlsSession> session =
        context->session_to(std::string{split_at_port(peer_.address).host});
    if (!session) return fail(session.error().message);
    tls_role_ = context->role();
    tls_.emplace(socket_, session->release());
    tls_->async_handshake(asio::ssl::stream_base::client, then(&AsioSocket::begin));
  }

  void begin() {
    is_connected_ = true;
    read();
    become_writable(0);
  }

  void become_writable(std::size_t /*written*/) {
    is_writable_ = true;
    events_.on_writable();
  }

  void read() {
    has_put_off_read_ = is_paused_;
    if (is_paused_) return;
    // The buffer grows with the bytes that arrive, not with those that a frame announces.
    if (input_.size() < received_ + least_read_bytes)
      input_.resize(received_ + 2 * least_read_bytes);
    const auto next = then(&AsioSocket::decode);
    tls_ ? tls_->async_read_some(asio::buffer(input_) + received_, next)
         : socket_.async_read_some(asio::buffer(input_) + received_, next);
  }

  void decode(std::size_t new_bytes) {
    events_.on_input();
    received_ += new_bytes;
    std::span<char> rest{input_.data(), received_};
    while (!is_closed_) {
      const Result<std::size_t> size = remoting::frame_size({rest.data(), rest.size()});
      if (size && *size > rest.size()) {
        if (rest.size() != received_) std::ranges::copy(rest, input_.begin());
        received_ = rest.size();
        return read();
      }
      const Status decoded = size ? decode_frame(rest.first(*size), frame_) : size.error();
      if (!decoded) {
        return fail(fmt::format("{} does not speak RocketMQ's Remoting protocol: {}", peer_.name,
                                decoded.error().message));
      }
      rest = rest.subspan(*size);
      events_.on_frame(frame_);
    }
  }

  std::string explain(const error_code& failure) {
    const bool is_end =
        failure == asio::error::eof || failure == asio::ssl::error::stream_truncated;
    std::string why = is_end ? "the peer closed it" : failure.message();
    if (tls_ && !is_connected_) why.insert(0, "TLS: ");
    if (tls_ && failure.category() == asio::error::get_ssl_category()) {
      why = security::explain_tls_refusal(tls_->native_handle(), tls_role_,
                                          static_cast<unsigned>(failure.value()))
                .value_or(why);
    }
    return fmt::format("{} {}: {}", is_connected_ ? "lost the connection to" : "cannot connect to",
                       peer_.name, why);
  }

  void fail(std::string why) {
    close();
    events_.on_failure({Cause::unavailable, std::move(why)});
  }

  const Peer peer_;
  const Events events_;
  tcp::resolver resolver_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  security::TlsRole tls_role_ = security::TlsRole::client;
  bool is_connected_ = false;
  bool is_writable_ = false;
  bool is_closed_ = false;
  bool is_paused_ = false;
  bool has_put_off_read_ = false;
  std::string output_;
  std::vector<char> input_;
  std::size_t received_ = 0;
  remoting::Command frame_;
};

}  // namespace

std::shared_ptr<FrameSocket> FrameSocket::open(EventLoop& loop, Peer peer, Events events) {
  auto socket = std::make_shared<AsioSocket>(loop.parts_->io, std::move(peer), std::move(events));
  socket->open();
  return socket;
}

}  // namespace keel::client
