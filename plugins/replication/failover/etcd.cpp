#include "failover/etcd.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/core/tcp_stream.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <utility>

namespace keel::replication {

namespace http = boost::beast::http;
using boost::asio::ip::tcp;

struct Etcd::Connection {
  boost::asio::io_context loop{1};
  boost::beast::tcp_stream stream{loop};
  boost::beast::flat_buffer buffer;
  boost::system::error_code failure;

  /// Only Beast's asynchronous calls have timeouts. Skips the step if an earlier one has failed.
  void run(const auto& begin) {
    if (failure) return;
    begin([this](boost::system::error_code outcome, const auto&) { failure = outcome; });
    loop.restart();
    loop.run();
  }
};

Etcd::Etcd(std::vector<Address> members, Duration timeout)
    : members_(std::move(members)), timeout_(timeout) {}

Etcd::~Etcd() = default;

Result<std::string> Etcd::post(std::string_view path, std::string body) {
  const Address member = members_.front();
  const bool is_new = connection_ == nullptr;
  if (is_new) connection_ = std::make_unique<Connection>();
  Connection& c = *connection_;
  c.stream.expires_after(timeout_);
  if (is_new) {
    const auto found =
        tcp::resolver{c.loop}.resolve(member.host, std::to_string(member.port), c.failure);
    c.run([&](auto done) { c.stream.async_connect(found, done); });
  }

  constexpr unsigned http_1_1 = 11;
  http::request<http::string_body> request{http::verb::post, path, http_1_1, std::move(body)};
  request.set(http::field::host, member.text());
  request.prepare_payload();
  http::response<http::string_body> response;
  c.run([&](auto done) { http::async_write(c.stream, request, done); });
  c.run([&](auto done) { http::async_read(c.stream, c.buffer, response, done); });
  if (!c.failure && response.result() == http::status::ok) return std::move(response.body());

  std::string reason =
      c.failure ? c.failure.message()
                : fmt::format("status {}, {:.200}", response.result_int(), response.body());
  // The gateway's own "not found", as for a lease, is JSON.
  if (!c.failure && response.result() == http::status::not_found &&
      !response.body().starts_with('{'))
    reason =
        "it has no JSON gateway. Start etcd with --enable-grpc-gateway=true, or set "
        "enable-grpc-gateway: true in its file";
  connection_.reset();
  std::ranges::rotate(members_, members_.begin() + 1);
  return Error{Cause::unavailable, fmt::format("etcd at {} fails: {}", member.text(), reason)};
}

}  // namespace keel::replication
