// The node's [tls] table, as transports and replication plugins are given it.
#pragma once

#include <cstdint>
#include <functional>
#include <keel/result.hpp>
#include <memory>
#include <string>

namespace keel {

/// The paths of PEM files. One that is not set is empty.
struct TlsFiles {
  std::string certificate = {};
  std::string private_key = {};
  std::string ca = {};

  bool operator==(const TlsFiles&) const = default;
};

/// What those files hold.
struct TlsPem {
  std::string chain = {};
  std::string key = {};
  std::string authorities = {};

  bool operator==(const TlsPem&) const = default;
};

/// [any thread] Gives what is in force, so ask it for each new connection. The pointer changes only
/// when the node takes over renewed files.
using TlsSource = std::function<std::shared_ptr<const TlsPem>()>;

/// How a node talks to other nodes. Each step works beside the one before it.
enum class NodeTlsMode : std::uint8_t {
  /// There is no [tls] table.
  off,
  /// It dials in plain text, and accepts both.
  accept,
  /// It dials with TLS, and accepts both.
  use,
  /// It dials with TLS, and refuses plain text.
  require,
};

struct NodeTls {
  NodeTlsMode mode = NodeTlsMode::off;
  /// All three are set, and `source` gives their contents, unless the mode is `off`.
  TlsFiles files = {};
  TlsSource source = {};
  /// The authorities of users' certificates. Empty: clients are not asked for one.
  std::string client_ca = {};
  /// For a plugin's own files. The node reads them now and at each reload, and reports their
  /// expiry. Call it during `start`.
  std::function<Result<TlsSource>(const TlsFiles&)> watch = {};
};

}  // namespace keel
