// Who may do what. A transport finds the proof in a request and says what the request needs; the
// rules are all behind this interface.
#pragma once

#include <keel/message.hpp>
#include <keel/result.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace keel {

/// An authenticated user. It lasts as long as the node.
struct User;

struct Credentials {
  std::string user;
  std::string secret;
};

struct Proof {
  std::string_view user;
  IpEndpoint from;
  /// The raw HMAC-SHA1 of the joined parts, keyed with the secret. With no parts, the secret
  /// itself.
  std::string_view evidence;
  std::span<const std::string_view> signed_parts = {};
};

enum class Action : std::uint8_t {
  connect,
  /// See settings, offsets and members, but no message.
  observe,
  publish,
  consume,
  manage,
};

/// With neither a topic nor a group, it concerns the whole node.
struct Need {
  Action action = Action::manage;
  std::optional<std::string_view> topic = {};
  std::optional<std::string_view> group = {};
};

/// Every refusal has the cause `forbidden`.
///
/// Threading: any thread.
class Guard {
 public:
  /// Without users, every client may do everything, and need not be asked who it is.
  virtual bool has_users() const = 0;
  /// Whether nodes must prove themselves to each other.
  virtual bool has_cluster_secret() const = 0;

  virtual Result<const User*> authenticate(const Proof& proof) const = 0;
  virtual Status authorize(const User& user, const Need& need) const = 0;

  /// What this node signs its own requests with. That user may do everything.
  virtual const Credentials& node_credentials() const = 0;
  virtual bool is_node(const User& user) const = 0;

 protected:
  ~Guard() = default;
};

}  // namespace keel
