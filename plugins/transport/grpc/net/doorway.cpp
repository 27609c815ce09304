#include "net/doorway.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include "common/descriptors.hpp"

namespace keel::rpc {
namespace {

using boost::asio::ip::tcp;
using boost::system::error_code;

constexpr unsigned char tls_handshake = 0x16;
constexpr std::chrono::seconds time_to_speak{10};
/// While descriptors are short, accepting fails at once, and trying again at once would spin.
constexpr std::chrono::milliseconds pause_after_failure{100};

class AsioDoorway final : public Doorway {
 public:
  AsioDoorway(Loop& loop, const tcp::endpoint& address)
      : loop_(loop), acceptor_(loop.io(), address), bound_(acceptor_.local_endpoint()) {}

  void start(Admit admit) override {
    admit_ = std::move(admit);
    accept();
  }
  std::string ip() const override { return bound_.address().to_string(); }
  std::uint16_t port() const override { return bound_.port(); }

 private:
  struct Newcomer {
    tcp::socket socket;
    unsigned char first_byte = 0;
    Loop::Timer patience = {};
  };

  void accept() {
    acceptor_.async_accept([this](const error_code& failed, tcp::socket socket) {
      if (failed) {
        pause_ = loop_.after(pause_after_failure, [this] { accept(); });
        return;
      }
      if (!is_reserved_descriptor(socket.native_handle())) {
        greet(std::make_shared<Newcomer>(Newcomer{std::move(socket)}));
      }
      accept();
    });
  }

  void greet(const std::shared_ptr<Newcomer>& newcomer) {
    newcomer->patience = loop_.after(time_to_speak, [silent = newcomer.get()] {
      error_code ignored;
      silent->socket.close(ignored);
    });
    newcomer->socket.async_receive(
        boost::asio::buffer(&newcomer->first_byte, 1), tcp::socket::message_peek,
        [this, newcomer](error_code failed, std::size_t /*size*/) {
          // gRPC prepares only the sockets that it accepts itself, and hangs on a blocking one.
          if (!failed) newcomer->socket.native_non_blocking(true, failed);
          if (!failed) newcomer->socket.set_option(tcp::no_delay{true}, failed);
          if (!failed) admit_(newcomer->socket.release(), newcomer->first_byte == tls_handshake);
        });
  }

  Loop& loop_;
  tcp::acceptor acceptor_;
  const tcp::endpoint bound_;
  Admit admit_;
  Loop::Timer pause_;
};

}  // namespace

Result<std::unique_ptr<Doorway>> Doorway::open(Loop& loop, const std::string& host,
                                               std::uint16_t port) {
  try {
    const auto found = tcp::resolver{loop.io()}.resolve(host, std::to_string(port),
                                                        tcp::resolver::numeric_service);
    const auto v4 = std::find_if(found.begin(), found.end(), [](const auto& entry) {
      return entry.endpoint().address().is_v4();
    });
    return std::unique_ptr<Doorway>{
        std::make_unique<AsioDoorway>(loop, *(v4 != found.end() ? v4 : found.begin()))};
  } catch (const boost::system::system_error& failed) {
    return Error{Cause::io,
                 fmt::format("cannot listen on {}:{} (transport.grpc.listen): {}. Choose a free "
                             "port, on an address of this machine.",
                             host, port, failed.code().message())};
  }
}

}  // namespace keel::rpc
