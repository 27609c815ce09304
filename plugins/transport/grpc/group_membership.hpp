#pragma once

#include <atomic>
#include <keel/services/membership.hpp>

#include "common/silent_link.hpp"

namespace keel::rpc {

/// Tells this node's consumers apart on the masters of other nodes.
inline std::uint64_t next_member_key() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

/// Shows a consumer among its group's members, for operators. It takes no part in sharing queues.
class GroupMembership {
 public:
  /// The caller must have been authenticated.
  GroupMembership(Membership& membership, const Caller& caller, ClientInfo client,
                  ConsumerRole role)
      : membership_(membership),
        caller_(caller),
        session_(*membership.open_session(caller, std::make_shared<SilentLink>(std::move(client)))),
        heartbeat_{.client_id = caller.client_id, .consumers = {std::move(role)}} {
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
