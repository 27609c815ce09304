#include "plugins/archive/mock_server.hpp"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <unistd.h>

#include <system_error>

namespace keel::test {
namespace {

void send_text(int client, std::string_view text) {
  send(client, text.data(), text.size(), MSG_NOSIGNAL);
}

/// Empty once the client has closed the connection.
std::string receive_request(int client) {
  std::string head;
  for (char next = 0; !head.ends_with("\r\n\r\n"); head += next) {
    if (recv(client, &next, 1, 0) != 1) return {};
  }
  if (head.find("Expect: 100-continue") != std::string::npos)
    send_text(client, "HTTP/1.1 100 Continue\r\n\r\n");
  constexpr std::string_view length = "Content-Length: ";
  const std::size_t at = head.find(length);
  std::string body(at == std::string::npos ? 0 : std::stoul(head.substr(at + length.size())), '\0');
  if (!body.empty() && recv(client, body.data(), body.size(), MSG_WAITALL) != std::ssize(body))
    return {};
  return head + body;
}

}  // namespace

MockServer::Answer MockServer::answer(int status, const std::string& body,
                                      const std::string& headers) {
  return {fmt::format("HTTP/1.1 {} Mock\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(),
                      headers, body)};
}

MockServer::MockServer() : listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port_.number())),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int on = 1;
  if (setsockopt(listener_, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
      bind(listener_, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener_, 8) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen");
  }
  thread_ = std::thread{[this] { accept_clients(); }};
}

MockServer::~MockServer() {
  {
    const std::scoped_lock lock{mutex_};
    is_stopping_ = true;
    shutdown(listener_, SHUT_RDWR);
    if (client_ >= 0) shutdown(client_, SHUT_RDWR);
  }
  thread_.join();
  close(listener_);
}

std::string MockServer::endpoint() const {
  return fmt::format("http://127.0.0.1:{}", port_.number());
}

void MockServer::prepare(std::vector<Answer> answers) {
  const std::scoped_lock lock{mutex_};
  for (Answer& one : answers) answers_.push_back(std::move(one));
}

void MockServer::start_over(std::vector<Answer> answers) {
  const std::scoped_lock lock{mutex_};
  requests_.clear();
  answers_.assign(std::move_iterator{answers.begin()}, std::move_iterator{answers.end()});
}

std::vector<std::string> MockServer::requests() const {
  const std::scoped_lock lock{mutex_};
  return requests_;
}

int MockServer::connections() const {
  const std::scoped_lock lock{mutex_};
  return connections_;
}

void MockServer::accept_clients() {
  for (int client = 0; (client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    std::unique_lock lock{mutex_};
    client_ = client;
    ++connections_;
    if (is_stopping_) shutdown(client, SHUT_RDWR);
    lock.unlock();
    serve(client);
    lock.lock();
    client_ = -1;
    close(client);
  }
}

void MockServer::serve(int client) {
  for (std::string request; !(request = receive_request(client)).empty();) {
    std::unique_lock lock{mutex_};
    requests_.push_back(request);
    if (answers_.empty()) continue;
    const Answer next = std::move(answers_.front());
    answers_.pop_front();
    lock.unlock();
    send_text(client, next.bytes);
    if (next.then_closes) return;
  }
}

}  // namespace keel::test
