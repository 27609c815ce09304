#pragma once

#include <keel/services/assigning.hpp>
#include <keel/services/locking.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/routing.hpp>

#include "services/service.hpp"

namespace keel::services {

/// Serves sessions, members, assignments and queue locks.
class GroupService final : private Service, public Membership, public Assigning, public Locking {
 public:
  GroupService(const keel::broker::Components& parts, const access::Users& rights, Routing& routing)
      : Service(parts, rights), routing_(routing) {}

  Result<SessionId> open_session(const Caller& caller, std::shared_ptr<ClientLink> link) override;
  void close_session(SessionId session) override;
  Status heartbeat(const Caller& caller, SessionId session, const Heartbeat& heartbeat) override;
  Status join_producer_group(const Caller& caller, SessionId session,
                             std::string_view group) override;
  Status leave(const Caller& caller, SessionId session, std::string_view consumer_group,
               std::string_view producer_group) override;
  Result<std::vector<std::string>> members(const Caller& caller,
                                           std::string_view group) const override;
  Result<std::vector<Member>> describe(const Caller& caller, std::string_view group) const override;
  Result<std::vector<Member>> describe_producers(const Caller& caller,
                                                 std::string_view group) const override;
  Status reach(const Caller& caller, Contact purpose, std::string_view group,
               std::string_view client_id, FunctionRef<void(ClientLink&)> use) override;
  Status pass_reply(const Caller& caller, const Message& reply) override;
  void check_filter(const Caller& caller, const FilterExpression& filter,
                    Done<Status> done) override;
  void assign(const Caller& caller, const AssignmentRequest& request,
              Done<Result<Assignment>> done) override;
  void set_mode(const Caller& caller, std::string_view group, std::string_view topic,
                RequestMode mode, Done<Status> done) override;
  Result<RequestMode> mode(const Caller& caller, std::string_view group,
                           std::string_view topic) const override;
  void lock(const Caller& caller, std::string_view group, std::string_view client_id,
            std::span<const QueueName> queues, Done<Result<std::vector<bool>>> done) override;
  void unlock(const Caller& caller, std::string_view group, std::string_view client_id,
              std::span<const QueueName> queues, Done<Status> done) override;

 private:
  Status check_queues(const Caller& caller, std::string_view group,
                      std::span<const QueueName> queues) const;

  Routing& routing_;
};

}  // namespace keel::services
