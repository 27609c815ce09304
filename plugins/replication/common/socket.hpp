// Every socket call that the replication link makes.
#pragma once

#include <cstdint>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "common/clock.hpp"
#include "security/tls.hpp"

namespace keel::replication {

struct Address {
  std::string host;
  std::uint16_t port = 0;

  /// "host:port" or "[v6]:port"
  static Result<Address> parse(std::string_view text);
  static Address of_setting(Host host, const char* setting);
  std::string text() const;

  bool operator==(const Address&) const = default;
};

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept;
  ~Descriptor();

  int number() const { return number_; }

 private:
  int number_;
};

/// Lets any thread end a wait for a socket.
class Interrupter {
 public:
  Interrupter();
  void interrupt() const;

 private:
  friend class Socket;
  Descriptor event_;
};

/// A TCP socket, with or without TLS. Only `wait` blocks, and the look-up of a host's name.
class Socket {
 public:
  enum class Readiness : std::uint8_t { readable, writable };

  static Result<Socket> listen(const Address& address);
  /// The connection is made, or has failed, once the socket is writable.
  static Result<Socket> dial(const Address& address);

  /// Fails if nobody is waiting.
  Result<Socket> accept() const;
  Address local_address() const;

  /// The next byte, which stays unread. Nothing if none has come.
  Result<std::optional<char>> peek() const;

  /// From now on it speaks TLS. Call `handshake` until that gives nothing more to wait for.
  void start_tls(security::TlsSession session, security::TlsRole role);
  Result<std::optional<Readiness>> handshake();

  /// Each returns how many bytes it has moved: zero if it would have to wait. What `write` did not
  /// take must come first in its next call.
  Result<std::size_t> read(std::span<char> into);
  Result<std::size_t> write(std::string_view first, std::string_view second);

  /// Ends TLS and all writing. The bytes that still come can be read as they are.
  void shut_down();

  /// Returns when the socket is ready, at the deadline, or on an interruption.
  void wait(Readiness readiness, TimePoint deadline, const Interrupter& interrupter) const;

 private:
  explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  Descriptor descriptor_;
  std::optional<security::TlsStream> tls_;
};

}  // namespace keel::replication
