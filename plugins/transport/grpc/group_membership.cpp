#include "group_membership.hpp"

#include "context.hpp"

namespace keel::rpc {

GroupMembership::GroupMembership(GrpcContext& context, const Caller& caller, ClientInfo client,
                                 std::optional<ConsumerRole> role)
    : membership_(context.broker->membership),
      caller_(caller),
      session_(*membership_.open_session(
          caller, std::make_shared<ListedLink>(
                      std::move(client),
                      std::bind_front(unsubscribe_lite, std::ref(context), caller.client_id)))),
      heartbeat_{.client_id = caller.client_id} {
  if (role) {
    heartbeat_.consumers.push_back(std::move(*role));
  } else {
    // This API has no producer groups.
    heartbeat_.producer_groups.emplace_back("GRPC_PRODUCERS");
  }
  renew();
}

}  // namespace keel::rpc
