#pragma once

#include <atomic>
#include <keel/services/membership.hpp>

#include "common/listed_link.hpp"

namespace keel::rpc {

/// Tells this node's consumers apart on the masters of other nodes.
inline std::uint64_t next_member_key() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

struct GrpcContext;

/// [any thread] Tells the client that it has lost a lite topic, if it has a Telemetry stream here.
void unsubscribe_lite(GrpcContext& context, const std::string& client_id, std::string_view name);

/// Shows a client to the operators of this node's broker: a consumer among its group's members, and
/// a producer among the connections.
class GroupMembership {
 public:
  /// The caller must have been authenticated. A producer has no role.
  GroupMembership(GrpcContext& context, const Caller& caller, ClientInfo client,
                  std::optional<ConsumerRole> role);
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
