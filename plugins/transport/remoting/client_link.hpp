#pragma once

#include <keel/services/membership.hpp>

#include "dispatcher.hpp"
#include "remoting/requests/admin.hpp"

namespace keel::remoting {

/// The session of the call's connection, opened if it has none. Through it, the broker's notices
/// become requests to the client.
Result<SessionId> session_of(Call& call);

using RelayedFields = std::vector<std::pair<std::string, std::string>>;

/// An operator's request that is meant for one member of a group.
struct RelayedRequest {
  RelayedRequest(const Call& call, const requests::AskMember& member);

  /// Passes it on to the member, whose reply then answers it.
  Status send(const Responder& to, Contact purpose, std::string_view body = {}) const;

  std::shared_ptr<const Caller> caller;
  std::string group;
  std::string client_id;
  RelayedFields fields;
};

}  // namespace keel::remoting
