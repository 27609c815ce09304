#include "http/server.hpp"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <atomic>
#include <utility>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <sstream>
#include <thread>

#include "common/acceptor.hpp"
#include "common/address.hpp"
#include "common/background_thread.hpp"
#include "common/hex.hpp"
#include "common/text.hpp"
#include "http/refusal.hpp"
#include "http/stream.hpp"

namespace keel::http {
namespace {

namespace beast = boost::beast::http;
using boost::asio::ip::tcp;
using boost::system::error_code;
using Parser = beast::request_parser<beast::string_body>;

constexpr std::size_t max_connections = 128;
/// One machine must not be able to take the connections that health checks need.
constexpr std::size_t max_connections_per_address = 64;
constexpr std::uint32_t max_header_bytes = 16 << 10;
constexpr std::uint64_t max_body_bytes = 64 << 10;
constexpr std::chrono::seconds time_to_ask{10};
constexpr std::chrono::seconds time_to_listen{60};

std::string percent_decoded(std::string_view text) {
  std::string decoded;
  const std::string escapes = absl::StrReplaceAll(std::string{text}, {{"+", " "}});
  for (std::string_view rest = escapes; !rest.empty();) {
    // As in a browser, a % that starts no escape stands for itself.
    const std::string byte = rest.front() == '%' ? bytes_from_hex(rest.substr(1, 2)) : "";
    decoded += byte.empty() ? rest.front() : byte.front();
    rest.remove_prefix(byte.empty() ? 1 : 3);
  }
  return decoded;
}

Request to_request(const beast::request<beast::string_body>& parsed) {
  std::string_view target{parsed.target().data(), parsed.target().size()};
  Request request{.method = parsed.method_string(),
                  .path = std::string{take_until(target, '?')},
                  .body = parsed.body()};
  while (!target.empty()) {
    std::string_view value = take_until(target, '&');
    const std::string_view name = take_until(value, '=');
    request.query[percent_decoded(name)] = percent_decoded(value);
  }
  for (const auto& field : parsed) {
    request.headers[absl::AsciiStrToLower(std::string{field.name_string()})] = field.value();
  }
  return request;
}

IpEndpoint to_endpoint(boost::asio::ip::address address) {
  if (address.is_v6() && address.to_v6().is_v4_mapped()) {
    address = make_address_v4(boost::asio::ip::v4_mapped, address.to_v6());
  }
  IpEndpoint endpoint{.is_v6 = address.is_v6()};
  address.is_v6() ? void(std::ranges::copy(address.to_v6().to_bytes(), endpoint.ip.begin()))
                  : void(std::ranges::copy(address.to_v4().to_bytes(), endpoint.ip.begin()));
  return endpoint;
}

bool respond(Stream& stream, Response response, bool keeps_alive, bool has_body = true) {
  beast::response<beast::string_body> message{beast::int_to_status(response.status), 11,
                                              std::move(response.body)};
  message.set("Content-Type", response.type);
  for (const auto& [name, value] : response.headers) message.set(name, value);
  message.set("Cache-Control", "no-store");
  message.set("Content-Security-Policy",
              "default-src 'self'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'");
  message.set("X-Content-Type-Options", "nosniff");
  if (response.status == 401)
    message.set("WWW-Authenticate", R"(Basic realm="Keel", charset="UTF-8")");
  message.keep_alive(keeps_alive);
  message.prepare_payload();
  std::ostringstream head;
  head << message.base();
  stream.allow(time_to_listen);
  return stream.write(head.str()) && (!has_body || stream.write(message.body())) && keeps_alive;
}

/// False if there is no request, or a bad one, which it answers. `unread` may hold the next.
bool read_request(Stream& stream, std::string& unread, Parser& parser) {
  parser.header_limit(max_header_bytes);
  parser.body_limit(max_body_bytes);
  stream.allow(time_to_ask);
  while (!parser.is_done()) {
    error_code failed = beast::error::need_more;
    if (!unread.empty()) unread.erase(0, parser.put(boost::asio::buffer(unread), failed));
    // Beast puts no limit on the trailers of a chunked body, and throws on a long one.
    if (parser.is_header_done() && parser.chunked()) failed = beast::error::bad_transfer_encoding;
    if (failed == beast::error::need_more && unread.size() <= max_body_bytes) {
      const std::string_view more = stream.read();
      if (more.empty()) return false;
      unread += more;
    } else if (failed) {
      const std::string cause = fmt::format(
          "{}. Send HTTP/1.1, with up to 16 KiB of header, and a Content-Length of up to 64 KiB.",
          failed.message());
      return respond(stream, refusal({Cause::invalid_argument, cause}), /*keeps_alive=*/false);
    }
  }
  return true;
}

class ThreadedServer final : public Server {
 public:
  ThreadedServer(Host plugin, Options options)
      : options_(std::move(options)), acceptor_(io_, plugin, options_.host, options_.port) {
    acceptor_.start({.admit = std::bind_front(&ThreadedServer::admit, this)});
    thread_ = std::thread{[this] {
      pthread_setname_np(pthread_self(), "keel-http");
      security::block_sigpipe_in_this_thread();
      io_.run();
    }};
  }

  ~ThreadedServer() override {
    io_.stop();
    thread_.join();
    for (Connection& connection : connections_) connection.thread.request_stop();
  }

  std::string address() const override {
    return (std::ostringstream{} << acceptor_.address()).str();
  }

 private:
  struct Connection {
    boost::asio::ip::address from;
    std::atomic<bool> is_over = false;
    std::jthread thread = {};
  };

  Status admit(tcp::socket socket) {
    std::erase_if(connections_,
                  [](const Connection& connection) { return connection.is_over.load(); });
    error_code failed;
    const auto from = socket.remote_endpoint(failed).address();
    if (!failed) socket.native_non_blocking(true, failed);
    if (!failed) socket.set_option(tcp::no_delay{true}, failed);
    if (failed) return {};  // The client has gone already.
    if (connections_.size() >= max_connections ||
        std::cmp_greater_equal(std::ranges::count(connections_, from, &Connection::from),
                               max_connections_per_address)) {
      return Error{Cause::limit_reached,
                   fmt::format("it takes {}, and {} from one address. Close some.", max_connections,
                               max_connections_per_address)};
    }
    Connection& connection = connections_.emplace_back(from);
    connection.thread = std::jthread{
        [this, &connection, socket = std::move(socket)](const std::stop_token& stop) mutable {
          run_this_thread_in_background();
          serve(socket.native_handle(), connection, stop);
          connection.is_over = true;
        }};
    return {};
  }

  void serve(int socket, const Connection& connection, const std::stop_token& stop) const {
    const std::stop_callback hang_up{stop, [socket] { shutdown(socket, SHUT_RDWR); }};
    Stream stream{socket};
    stream.allow(time_to_ask);
    if (options_.tls && (options_.requires_tls || stream.starts_with_tls())) {
      const Result<security::TlsContext> context = options_.tls();
      if (!context) return;
      stream.use_tls(*context);
    }
    for (std::string unread;;) {
      Parser parser;
      if (!read_request(stream, unread, parser)) return;
      Request request = to_request(parser.get());
      request.from = to_endpoint(connection.from);
      request.stop = stop;
      request.certificate_name = stream.certificate_name();
      const bool is_head = request.method == "HEAD";
      if (is_head) request.method = "GET";
      if (!respond(stream, options_.handle(request), parser.keep_alive(), !is_head)) return;
    }
  }

  const Options options_;
  boost::asio::io_context io_{1};
  transport::Acceptor acceptor_;
  std::list<Connection> connections_;
  std::thread thread_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::start(Host plugin, Options options) {
  const std::string wanted = join_address(options.host, options.port);
  try {
    return std::unique_ptr<Server>{std::make_unique<ThreadedServer>(plugin, std::move(options))};
  } catch (const boost::system::system_error& failed) {
    return Error{Cause::io,
                 fmt::format("cannot listen on {} (transport.http.listen): {}. Choose a free "
                             "port, on an address of this machine.",
                             wanted, failed.code().message())};
  }
}

}  // namespace keel::http
