// Drops what its clients send, and goes wrong in the way that its setting names.
#include <arpa/inet.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <keel/transport.hpp>
#include <thread>

namespace {

class Broken final : public keel::Transport {
 public:
  explicit Broken(keel::Host host) : host_(host), flaw_(host.text("flaw")) {
    if (flaw_ == "listens_at_once") open();
  }
  ~Broken() override { close(listener_); }

  keel::Result<std::vector<keel::Endpoint>> start(const keel::TransportContext& context) override {
    if (flaw_ == "needs_a_storage" && context.broker == nullptr) std::raise(SIGABRT);
    if (listener_ < 0 && !open()) return keel::Error{keel::Cause::io, "cannot listen."};
    if (flaw_ == "leaks_a_thread") std::thread{pause}.detach();
    acceptor_ = std::jthread{&Broken::accept_clients, this};
    const int port = flaw_ == "reports_port_0" ? 0 : ntohs(address_.sin_port);
    return std::vector{keel::Endpoint{"broken", "127.0.0.1:" + std::to_string(port)}};
  }

  void stop() override {
    shutdown(listener_, SHUT_RDWR);
    acceptor_ = {};
  }

 private:
  bool open() {
    listener_ = socket(AF_INET, SOCK_STREAM, 0);
    const int on = 1;
    if (flaw_ != "lacks_reuse") setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (flaw_ == "shares_its_port") setsockopt(listener_, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on);
    address_ = {AF_INET,
                htons(static_cast<std::uint16_t>(host_.number("listen"))),
                {htonl(INADDR_LOOPBACK)}};
    auto* const own = reinterpret_cast<sockaddr*>(&address_);
    socklen_t size = sizeof address_;
    return bind(listener_, own, size) == 0 && listen(listener_, SOMAXCONN) == 0 &&
           getsockname(listener_, own, &size) == 0;
  }

  void accept_clients() const {
    std::vector<std::jthread> sessions;
    for (int client = 0; (client = accept(listener_, nullptr, nullptr)) >= 0;)
      sessions.emplace_back([this, client](const std::stop_token& stop) { serve(client, stop); });
  }

  void serve(int client, const std::stop_token& stop) const {
    {
      const std::stop_callback wake{stop, [&] {
                                      if (flaw_ != "waits_for_clients") shutdown(client, SHUT_RDWR);
                                    }};
      for (std::array<char, 4'096> bytes{}; read(client, bytes.data(), bytes.size()) > 0;) {
        if (flaw_ == "trusts_its_input" && bytes.front() == '\xff') std::raise(SIGABRT);
      }
    }
    flaw_ == "leaks_sockets" ? shutdown(client, SHUT_RDWR) : close(client);
  }

  keel::Host host_;
  std::string_view flaw_;
  int listener_ = -1;
  sockaddr_in address_ = {};
  std::jthread acceptor_;
};

keel::Result<std::unique_ptr<keel::Transport>> create(keel::Host host) {
  return {std::make_unique<Broken>(host)};
}

constexpr std::array settings{
    keel_setting{"listen", KEEL_SETTING_ADDRESS, R"("127.0.0.1:0")", "Only its port is used."},
    keel_setting{"flaw", KEEL_SETTING_TEXT, R"("none")", "Which."}};

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::transport_plugin<create>(
      {.name = "broken", .version = "1", .summary = "Fails.", .settings = settings});
}
