#pragma once

#include "common/forwarding.hpp"
#include "remoting/command.hpp"
#include "remoting/signature.hpp"

namespace keel::remoting {

/// Whether the request says that a node has sent it, by its code or its user. It checks no proof.
inline bool claims_to_be_from_node(const Command& request) {
  using enum RequestCode;
  const RequestCode code = request.request_code();
  const std::string_view user = request.fields.find(user_field).value_or("");
  return code == register_broker || code == unregister_broker || code == keel_proxy_for ||
         code == keel_list_member || user == open_node_name ||
         user.substr(0, user.find('/')) == node_user_name;
}

}  // namespace keel::remoting
