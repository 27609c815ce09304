// [transport.my_plugin] serves the topics of the whole cluster. Each request is one line, and may
// be answered with ERR REASON. <keel/transport.hpp> has the rules.
//
//   LOGIN USER SECRET   OK. Needed only on a node that has users. Nothing is encrypted.
//   SEND TOPIC BODY     OK BROKER_GROUP
//   RECV TOPIC GROUP    MSG LENGTH BODY, or NONE after 1 s. Without an ACK, it returns in 30 s.
//   ACK                 OK. Acknowledges the last message of this connection.

#include <arpa/inet.h>
#include <unistd.h>
#include <cstring>
#include <future>
#include <keel/decompress.hpp>
#include <keel/services/guarding.hpp>
#include <keel/thread_executor.hpp>
#include <keel/transport.hpp>
#include <list>

namespace {

using namespace keel;
using namespace std::chrono_literals;

constexpr std::size_t max_connections = 256, max_line_bytes = 65'536;
constexpr timeval max_idle{.tv_sec = 120, .tv_usec = 0};
constexpr std::array settings{
    keel_setting{"listen", KEEL_SETTING_ADDRESS, R"("127.0.0.1:7070")", "An IPv4 address."}};

template <typename T>
T value_of(Result<T> result) {
  return result ? *std::move(result) : throw std::runtime_error{result.error().message};
}

std::string take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find(' '));
  rest.remove_prefix(std::min(rest.find_first_not_of(' ', word.size()), rest.size()));
  return std::string{word};
}

/// One client. It has a thread of its own, and so may wait for the gateway.
struct Session {
  void serve(int socket) {
    const std::stop_callback wake{stop, [socket] { shutdown(socket, SHUT_RDWR); }};
    const auto reply = [socket](const std::string& line) {
      return ::send(socket, line.data(), line.size(), MSG_NOSIGNAL) == std::ssize(line);
    };
    std::string input, chunk(4'096, '\0');
    for (ssize_t size = 0; (size = recv(socket, chunk.data(), chunk.size(), 0)) > 0;) {
      input.append(chunk, 0, size);
      for (std::size_t end = 0; (end = input.find('\n')) < max_line_bytes; input.erase(0, end + 1))
        if (!reply(answer({input.data(), end}) + '\n')) return;
      if (input.size() >= max_line_bytes) return void(reply("ERR a line holds at most 64 KiB.\n"));
    }
  }

  std::string answer(std::string_view rest) try {
    if (rest.ends_with('\r')) rest.remove_suffix(1);
    const std::string verb = take_word(rest), name = take_word(rest);
    if (verb == "LOGIN") login = {name, std::string{rest}};
    if (guard.has_users()) authenticate();  // Each time, because a user can be changed or removed.
    if (verb == "SEND") return send(value_of(gateway.permit_send(caller, name)), rest);
    if (verb == "RECV") return take(value_of(gateway.permit_read(caller, take_word(rest), name)));
    if (verb == "ACK") return acknowledge();
    return verb == "LOGIN" ? "OK" : "ERR write LOGIN, SEND, RECV or ACK, in capitals.";
  } catch (const std::exception& failure) {
    return std::string{"ERR "} + failure.what();
  }

  void authenticate() {
    if (login.user.empty()) throw std::runtime_error{"write LOGIN USER SECRET first."};
    if (guard.must_look_up(login.user))
      await<bool>([&](auto& done) { guard.look_up(login.user, [done] { done(true); }); });
    caller.user = value_of(guard.authenticate({login.user, caller.address, login.secret}));
  }

  std::string send(const SendPermit& permit, std::string_view body) const {
    const auto route =
        await<Result<TopicRoute>>([&](auto& done) { gateway.describe(permit, done); });
    const Message message{.born_time = host.now_ms(), .born_host = caller.address, .body = body};
    const auto sent = value_of(await<Result<std::vector<RoutedReceipt>>>(
        [&](auto& done) { gateway.send(permit, value_of(route), {&message, 1}, done); }))[0];
    return value_of(sent.receipt).is_confirmed ? "OK " + sent.broker : "ERR no replica confirmed.";
  }

  std::string take(const ReadPermit& permit) {
    ReceiveRequest request{.permit = permit, .invisible_ms = 30'000, .max_messages = 1};
    request.max_fifo_messages = 1;
    const auto found = value_of(await<Result<Deliveries>>([&](auto& done) {
      gateway.receive(request, {.broker = "", .wait_ms = 1'000}, stop, done);
    }));
    if (found.messages.empty()) return "NONE";
    held = {permit, {found.origin.broker, found.messages[0].lease}};
    const std::optional<std::string> body = plain_body(found.messages[0].message.view());
    return body ? "MSG " + std::to_string(body->size()) + " " + *body : "ERR a malformed body.";
  }

  std::string acknowledge() {
    if (!held) return "ERR there is no message to acknowledge. RECV one first.";
    const auto last = *std::exchange(held, std::nullopt);
    const auto permit = gateway.permit_read(caller, last.first.group(), last.first.topic());
    const auto acked = await<std::vector<Status>>(
        [&](auto& done) { gateway.ack(value_of(permit), {&last.second, 1}, done); });
    return acked[0] ? "OK" : "ERR " + acked[0].error().message;
  }

  /// Makes a call that answers through a callback, which may outlive this session.
  template <typename T>
  T await(const auto& call) const {
    const auto promise = std::make_shared<std::promise<T>>();
    std::future<T> future = promise->get_future();
    const Done<T> done = [promise](T value) { promise->set_value(std::move(value)); };
    call(done);
    while (future.wait_for(100ms) != std::future_status::ready)
      if (stop.stop_requested()) throw std::runtime_error{"this node is stopping."};
    return future.get();
  }

  Host host;
  const Guard& guard;
  Gateway& gateway;
  std::stop_token stop;
  Caller caller = {};
  Credentials login = {};
  std::optional<std::pair<ReadPermit, ClientLease>> held = {};
};

class LineTransport final : public Transport {
 public:
  explicit LineTransport(Host host) : host_(host) {}

  Result<std::vector<Endpoint>> start(const TransportContext& context) override {
    const std::string ip{host_.text("listen")};
    sockaddr_in own{AF_INET, htons(static_cast<std::uint16_t>(host_.number("listen"))), {}, {}};
    if (inet_pton(AF_INET, ip.c_str(), &own.sin_addr) != 1)
      return Error{Cause::invalid_argument, "give listen an IPv4 address, not " + ip};
    socklen_t size = sizeof own, on = 1;
    listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    if (bind(listener_, reinterpret_cast<sockaddr*>(&own), size) || listen(listener_, SOMAXCONN)) {
      Error error{Cause::io, "cannot listen on " + ip + ": " + std::strerror(errno)};
      close(listener_);
      return error;
    }
    getsockname(listener_, reinterpret_cast<sockaddr*>(&own), &size);
    gateway_ = context.gateways.open({.host = host_, .executor = executor_.emplace()});
    acceptor_ = std::jthread{[this, &guard = context.guard](const std::stop_token& stop) {
      accept_clients({host_, guard, *gateway_, stop});
    }};
    return std::vector{Endpoint{"my_plugin", ip + ":" + std::to_string(ntohs(own.sin_port))}};
  }

  void stop() override {
    if (!acceptor_.joinable()) return;
    acceptor_ = {};  // Waits for each session to end.
    close(listener_);
    gateway_->close();
    executor_->stop();
  }

 private:
  void accept_clients(Session session) const {
    const std::stop_callback wake{session.stop, [this] { shutdown(listener_, SHUT_RDWR); }};
    for (std::list<std::future<void>> clients; !session.stop.stop_requested();) {
      sockaddr_in peer{};
      socklen_t size = sizeof peer;
      const int client = accept(listener_, reinterpret_cast<sockaddr*>(&peer), &size);
      clients.remove_if([](auto& one) { return one.wait_for(0s) == std::future_status::ready; });
      if (client < 0 || clients.size() >= max_connections) {
        client < 0 ? std::this_thread::sleep_for(10ms) : void(close(client));
        continue;
      }
      setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &max_idle, sizeof max_idle);
      setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &max_idle, sizeof max_idle);
      std::memcpy(session.caller.address.ip.data(), &peer.sin_addr, sizeof peer.sin_addr);
      clients.push_back(std::async(std::launch::async, [session, client]() mutable {
        session.serve(client);
        close(client);
      }));
    }
  }

  Host host_;
  int listener_ = -1;
  std::optional<ThreadExecutor> executor_;
  std::unique_ptr<Gateway> gateway_;
  std::jthread acceptor_;
};

Result<std::unique_ptr<Transport>> create(Host host) {
  return {std::make_unique<LineTransport>(host)};
}

}  // namespace

const keel_plugin* keel_plugin_entry() {
  return keel::transport_plugin<create>(
      {.name = "my_plugin", .version = "0.1", .summary = "Lines of text.", .settings = settings});
}
