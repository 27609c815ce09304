// A client id belongs to its user, so whatever is kept for a client is kept under both.
#pragma once

#include <keel/services/guarding.hpp>
#include <string>
#include <string_view>

namespace keel {

/// "USER/ID". No user's name holds a slash, so no user can form the id of another. An id that has
/// this form already stays as it is, and so does one with no user.
inline std::string owned_client_id(std::string_view user, std::string_view id) {
  const bool is_owned = id.starts_with(user) && id.substr(user.size()).starts_with('/');
  if (user.empty() || id.empty() || is_owned) return std::string{id};
  return std::string{user}.append(1, '/').append(id);
}

/// The id as its client has given it.
inline std::string_view without_owner(std::string_view owned_id) {
  return owned_id.substr(owned_id.find('/') + 1);
}

/// The user to whom the caller's client ids belong. It is empty for a node, which passes on ids
/// that name their users already.
inline std::string_view client_id_owner(const Guard& guard, const Caller& caller) {
  return caller.user == guard.node().user ? std::string_view{} : guard.name_of(caller);
}

inline Caller with_owned_client_id(const Guard& guard, Caller caller) {
  caller.client_id = owned_client_id(client_id_owner(guard, caller), caller.client_id);
  return caller;
}

}  // namespace keel
