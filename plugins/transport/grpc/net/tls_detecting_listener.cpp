#include "net/tls_detecting_listener.hpp"

#include <fmt/core.h>

#include "common/acceptor.hpp"
#include "common/address.hpp"
#include "security/tls.hpp"

namespace keel::rpc {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;

constexpr std::chrono::seconds time_to_speak{10};

class AsioListener final : public TlsDetectingListener {
 public:
  AsioListener(Loop& loop, Host host, const std::string& name, std::uint16_t port)
      : loop_(loop), acceptor_(loop.io(), host, name, port) {}

  void start(Admit admit) override {
    admit_ = std::move(admit);
    acceptor_.start({.admit = [this](tcp::socket socket) {
      peek(std::make_shared<NewConnection>(NewConnection{std::move(socket)}));
      return Status{};
    }});
  }
  void close() override {
    acceptor_.close();
    admit_ = nullptr;
  }

  std::string ip() const override { return acceptor_.address().address().to_string(); }
  std::uint16_t port() const override { return acceptor_.address().port(); }

 private:
  struct NewConnection {
    tcp::socket socket;
    unsigned char first_byte = 0;
    Loop::Timer timeout = {};
  };

  void peek(const std::shared_ptr<NewConnection>& connection) {
    connection->timeout = loop_.after(time_to_speak, [silent = connection.get()] {
      error_code ignored;
      silent->socket.close(ignored);
    });
    connection->socket.async_receive(boost::asio::buffer(&connection->first_byte, 1),
                                     tcp::socket::message_peek,
                                     [this, connection](error_code failed, std::size_t /*size*/) {
                                       if (!failed) hand_over(*connection);
                                     });
  }

  /// gRPC prepares only the sockets that it accepts itself, and hangs on a blocking one.
  void hand_over(NewConnection& connection) {
    error_code failed;
    connection.socket.native_non_blocking(true, failed);
    if (!failed) connection.socket.set_option(tcp::no_delay{true}, failed);
    if (failed || !admit_) return;
    admit_(connection.socket.release(), connection.first_byte == security::tls_handshake_byte);
  }

  Loop& loop_;
  transport::Acceptor acceptor_;
  Admit admit_;
};

}  // namespace

Result<std::unique_ptr<TlsDetectingListener>> TlsDetectingListener::open(Loop& loop, Host host) {
  const std::string name{host.text("listen")};
  const auto port = static_cast<std::uint16_t>(host.number("listen"));
  try {
    return std::unique_ptr<TlsDetectingListener>{
        std::make_unique<AsioListener>(loop, host, name, port)};
  } catch (const boost::system::system_error& failed) {
    return Error{Cause::io,
                 fmt::format("cannot listen on {} (transport.grpc.listen): {}. Choose a free "
                             "port, on an address of this machine.",
                             join_address(name, port), failed.code().message())};
  }
}

}  // namespace keel::rpc
