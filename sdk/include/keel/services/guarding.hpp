// Who a client is. A transport finds the proof in a request, and names the user in its calls.
#pragma once

#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace keel {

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
  /// Whether a failure goes to the audit log. Turn it off where the request may be served anyway.
  bool is_audited = true;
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
  /// For a user from the log: the bits of `verb`, any of which will do. Zero means the one that is
  /// nearest to the action.
  std::uint8_t verbs = 0;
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

  /// It never waits. If `must_look_up` says so, call `look_up` first, or else the user is denied.
  virtual Result<std::shared_ptr<const User>> authenticate(const Proof& proof) const = 0;

  /// As `authenticate`, for the common name of a client certificate that the transport has
  /// verified.
  virtual Result<std::shared_ptr<const User>> authenticate_certificate(
      std::string_view name, const IpEndpoint& from) const = 0;

  /// Whether an authenticator plugin has yet to be asked about this name.
  virtual bool must_look_up(std::string_view name) const = 0;
  /// `done` runs once, on any thread, perhaps inside this call, and must not block.
  virtual void look_up(std::string_view name, std::function<void()> done) const = 0;

  /// Empty for a caller with no user.
  virtual std::string_view name_of(const Caller& caller) const = 0;

  /// Every service checks its own caller. Ask this only before work that the node does for a client
  /// in its own name, as when it gathers an answer from other nodes. A refusal goes to the audit
  /// log.
  virtual Status authorize(const Caller& caller, const Need& need) const = 0;
  /// As `authorize`, but it leaves the audit log alone.
  virtual Status decide(const Caller& caller, const Need& need) const = 0;
  /// Whether `decide` would allow it with some other name in place of the need's topic, or else of
  /// its group. It is for choosing what to offer a user, and allows nothing.
  virtual bool allows_some_name(const Caller& caller, const Need& need) const = 0;

  /// Writes a line to the audit log. The services do so for their own changes, and `authenticate`
  /// for each failed login that names a user. `subject` must hold no secret.
  virtual void audit(const Caller& caller, std::string_view action, std::string_view subject,
                     const Status& outcome) const = 0;

  /// The node's own user, who may do everything, and what it signs its requests with.
  virtual const Caller& node() const = 0;
  virtual const Credentials& node_credentials() const = 0;

 protected:
  ~Guard() = default;
};

}  // namespace keel
