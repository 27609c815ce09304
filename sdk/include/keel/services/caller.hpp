// What all services have in common: who is asking, and how a slow call answers.
#pragma once

#include <functional>
#include <keel/message.hpp>
#include <memory>
#include <string>

namespace keel {

/// An authenticated user, as given by `Guard::authenticate`.
struct User;

/// The client for whom a call is made. The core checks its rights, and refuses with the cause
/// `forbidden`. On a node with users, a caller with no user is refused everything.
struct Caller {
  std::shared_ptr<const User> user = {};
  IpEndpoint address = {};
  /// Empty until the client has given one.
  std::string client_id = {};
  /// For the audit log: "ADDRESS USER" of the client in whose name a node makes this call. It is
  /// believed only if the caller is a node.
  std::string forwarded_for = {};
};

/// Receives the answer of a call that may have to wait. It runs once, on any thread, perhaps inside
/// the call, and must neither block nor call the broker. The call copies whatever arguments it
/// still needs after it has returned. Two such calls may take effect in either order, so make a
/// call that depends on another only once that one has answered.
template <typename T>
using Done = std::function<void(T)>;

}  // namespace keel
