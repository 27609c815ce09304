#pragma once

#include <cstdint>
#include <functional>
#include <keel/host.hpp>
#include <keel/result.hpp>
#include <memory>
#include <string>

#include "net/loop.hpp"

namespace keel::rpc {

/// Listens on one port, and tells TLS from plaintext by each connection's first byte. A port of
/// gRPC's own has one kind of credentials, and the official clients' defaults are split.
class TlsDetectingListener {
 public:
  /// [the loop's thread] Takes over the descriptor.
  using Admit = std::function<void(int descriptor, bool is_tls)>;

  /// On the address in the setting `listen`.
  static Result<std::unique_ptr<TlsDetectingListener>> open(Loop& loop, Host host);

  /// Destroy it after the loop has stopped.
  virtual ~TlsDetectingListener() = default;

  /// [the loop's thread]
  virtual void start(Admit admit) = 0;
  virtual void close() = 0;

  virtual std::string ip() const = 0;
  virtual std::uint16_t port() const = 0;
};

}  // namespace keel::rpc
