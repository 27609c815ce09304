// What every kind of client is told.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <keel/result.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace keel::client {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;

struct Connection {
  /// "host:port;host:port". Empty: NAMESRV_ADDR, or else 127.0.0.1:9876.
  std::string nameservers = {};
  /// For each request, on top of any time that it asks the broker to wait.
  Duration timeout = std::chrono::seconds{3};
  /// No two members of a group may share one. Empty: the host's name, the process id and a random
  /// number.
  std::string client_id = {};
  /// [any thread] Hears of failures that no call can return, most of which the client will try
  /// again. It must not call the client. Unset: they go to standard error.
  std::function<void(const Error&)> on_error = {};
  /// RocketMQ's access key and secret key. Empty: KEEL_USER and KEEL_SECRET, or else none.
  std::string user = {};
  std::string secret = {};
  /// If set, it uses TLS, and trusts the certificates in this PEM file; if empty, the system's.
  std::optional<std::string> tls_authorities = {};
  /// [any thread] Asked before a server's address is dialled. It may give the descriptor of a
  /// socket that is already connected to that server, which the client then owns and uses without
  /// TLS.
  std::function<std::optional<int>(std::string_view address)> open_socket = {};
  /// PEM files with a certificate to present, and its key. They need `tls_authorities`. Without a
  /// `user`, Keel takes the certificate's common name as the user.
  std::string tls_certificate = {};
  std::string tls_private_key = {};
};

/// Which of a topic's messages a consumer wants.
struct Filter {
  enum class Kind : std::uint8_t { tag, sql92 };

  Kind kind = Kind::tag;
  std::string expression = "*";

  /// As in "paid || shipped".
  static Filter tags(std::string expression) { return {Kind::tag, std::move(expression)}; }
  /// As in "total > 100". For Keel, "name: text" goes to the filter plugin of that name.
  static Filter sql(std::string expression) { return {Kind::sql92, std::move(expression)}; }
};

/// A place in a queue.
struct Start {
  enum class Kind : std::uint8_t { first, last, time };

  Kind kind = Kind::last;
  Time time = {};

  /// The oldest message that is kept.
  static Start first() { return {Kind::first}; }
  /// The next message to be sent.
  static Start last() { return {Kind::last}; }
  /// The first message stored at or after `time`.
  static Start at(Time time) { return {Kind::time, time}; }
};

}  // namespace keel::client
