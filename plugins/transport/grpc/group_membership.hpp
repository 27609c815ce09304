#pragma once

#include <keel/services/membership.hpp>

#include "common/silent_link.hpp"
#include "fields.hpp"

namespace keel::rpc {

/// Shows a consumer among its group's members, for operators. It takes no part in sharing queues.
class GroupMembership {
 public:
  /// The caller must have been authenticated.
  GroupMembership(Membership& membership, const Caller& caller, ClientInfo client,
                  const v2::Subscription& subscription)
      : membership_(membership),
        caller_(caller),
        session_(*membership.open_session(caller, std::make_shared<SilentLink>(std::move(client)))),
        heartbeat_{.client_id = caller.client_id, .consumers = {to_role(subscription)}} {
    renew();
  }
  GroupMembership(const GroupMembership&) = delete;
  GroupMembership& operator=(const GroupMembership&) = delete;
  ~GroupMembership() { membership_.close_session(session_); }

  /// A failure is ignored here, because the consumer's receives report the same one.
  void renew() const { std::ignore = membership_.heartbeat(caller_, session_, heartbeat_); }

 private:
  Membership& membership_;
  const Caller caller_;
  const SessionId session_;
  Heartbeat heartbeat_;
};

}  // namespace keel::rpc
