#include "services/group_service.hpp"

#include "common/client_ids.hpp"

namespace keel::services {
namespace {

/// A transport's link, which is asked only about transactions that its caller may decide, and gets
/// no replies once its user has been removed.
class CheckedLink final : public ClientLink {
 public:
  CheckedLink(const access::Users& users, Caller caller, std::shared_ptr<ClientLink> inner)
      : users_(users), caller_(std::move(caller)), inner_(std::move(inner)) {}

  ClientLink& inner() const { return *inner_; }

  /// A client may change to its user's other secret without connecting again.
  void renew(const Caller& caller) {
    if (users_.name_of(caller) == users_.name_of(caller_) || !is_logged_in()) caller_ = caller;
  }

  bool may_decide(std::string_view topic) const override {
    return users_.decide(caller_, {Action::publish, topic}) && inner_->may_decide(topic);
  }
  ClientInfo info() const override { return inner_->info(); }
  void rebalance(std::string_view group) override { inner_->rebalance(group); }
  void reset_offsets(std::string_view group, std::string_view topic,
                     const OffsetsByQueue& offsets) override {
    inner_->reset_offsets(group, topic, offsets);
  }
  void check_transaction(const Message& half) override { inner_->check_transaction(half); }
  void reply(const Message& message) override {
    if (is_logged_in()) inner_->reply(message);
  }
  void unsubscribe_lite(std::string_view name) override { inner_->unsubscribe_lite(name); }

 private:
  bool is_logged_in() const { return users_.decide(caller_, {Action::connect}).ok(); }

  const access::Users& users_;
  /// The lock of the broker's members guards it.
  Caller caller_;
  const std::shared_ptr<ClientLink> inner_;
};

}  // namespace

Result<SessionId> GroupService::open_session(const Caller& caller,
                                             std::shared_ptr<ClientLink> link) {
  if (Status allowed = check(caller, Action::connect); !allowed) return allowed.error();
  return broker.membership.open_session(
      std::make_shared<CheckedLink>(users, caller, std::move(link)));
}

void GroupService::close_session(SessionId session) { broker.membership.close_session(session); }

Status GroupService::heartbeat(const Caller& caller, SessionId session,
                               const Heartbeat& heartbeat) {
  Status allowed = check(caller, Action::connect);
  for (const ConsumerRole& role : heartbeat.consumers) {
    if (allowed) allowed = check(caller, Action::consume, {}, role.group);
    for (const Subscription& subscription : role.subscriptions) {
      if (allowed) allowed = check(caller, Action::consume, subscription.topic);
    }
  }
  if (!allowed) return allowed;
  Heartbeat bound = heartbeat;
  for (ConsumerRole& role : bound.consumers) {
    for (auto& [topic, filter, version] : role.subscriptions) {
      if (auto joined = broker.filters.bind(role.group, topic, filter)) filter = std::move(*joined);
    }
  }
  if (users.has_users()) {
    broker.membership.use_link(
        session, [&](ClientLink& link) { dynamic_cast<CheckedLink&>(link).renew(caller); });
  }
  return broker.membership.heartbeat(session, bound, client_id_owner(users, caller));
}

Status GroupService::join_producer_group(const Caller& caller, SessionId session,
                                         std::string_view group) {
  return if_allowed(check(caller, Action::connect),
                    [&] { return broker.membership.join_producer_group(session, group); });
}

Status GroupService::leave(const Caller& caller, SessionId session, std::string_view consumer_group,
                           std::string_view producer_group) {
  if (Status allowed = check(caller, Action::connect); !allowed) return allowed;
  broker.membership.leave_consumer_group(session, consumer_group);
  broker.membership.leave_producer_group(session, producer_group);
  return {};
}

Result<std::vector<std::string>> GroupService::members(const Caller& caller,
                                                       std::string_view group) const {
  return if_allowed(check(caller, Action::observe, {}, group, subscribe_or_get),
                    [&] { return broker.membership.members(group); });
}

Result<std::vector<Member>> GroupService::describe(const Caller& caller,
                                                   std::string_view group) const {
  return if_allowed(check(caller, Action::observe, {}, group),
                    [&] { return broker.membership.describe(group); });
}

Result<std::vector<Member>> GroupService::describe_producers(const Caller& caller,
                                                             std::string_view group) const {
  return if_allowed(check(caller, Action::observe),
                    [&] { return broker.membership.describe_producers(group); });
}

Status GroupService::reach(const Caller& caller, Contact purpose, std::string_view group,
                           std::string_view client_id, FunctionRef<void(ClientLink&)> use) {
  const Action action = purpose == Contact::to_inspect ? Action::observe : Action::manage;
  if (Status allowed = check(caller, action, {}, group); !allowed) return allowed;
  if (purpose == Contact::to_command)
    users.audit(caller, "command member", fmt::format("{}: client={}", group, client_id), {});
  broker.membership.reach(group, client_id,
                          [&](ClientLink& link) { use(dynamic_cast<CheckedLink&>(link).inner()); });
  return {};
}

Status GroupService::pass_reply(const Caller& caller, const Message& reply) {
  return if_allowed(check(caller, Action::publish, reply.topic), [&] {
    return broker.membership.pass_reply(reply, client_id_owner(users, caller));
  });
}

void GroupService::check_filter(const Caller& caller, const FilterExpression& filter,
                                Done<Status> done) {
  if (Status allowed = check(caller, Action::connect); !allowed) return done(std::move(allowed));
  broker.membership.check_filter(filter, std::move(done));
}

void GroupService::assign(const Caller& caller, const AssignmentRequest& request,
                          Done<Result<Assignment>> done) {
  if (Status allowed = check(caller, Action::consume, request.topic, request.group); !allowed)
    return done(allowed.error());
  // Without the route a new member would be told to keep what it has, and idle for 20 s.
  routing_.find_route(
      request.topic,
      [this, group = std::string{request.group}, topic = std::string{request.topic},
       client_id = std::string{request.client_id}, allocator = std::string{request.allocator},
       broadcasting = request.broadcasting, elsewhere = request.ask_elsewhere,
       done = std::move(done)](const auto& /*route*/) {
        broker.assigning.assign({group, topic, client_id, allocator, broadcasting, elsewhere},
                                done);
      });
}

void GroupService::set_mode(const Caller& caller, std::string_view group, std::string_view topic,
                            RequestMode mode, Done<Status> done) {
  done = audited(caller, "set request mode",
                 fmt::format("{}: topic={} mode={}", group, topic, mode.pop ? "pop" : "pull"),
                 std::move(done));
  confirmed(may(caller, Action::manage, {}, group), std::move(done),
            [&] { return broker.assigning.set_mode(group, topic, mode); });
}

Result<RequestMode> GroupService::mode(const Caller& caller, std::string_view group,
                                       std::string_view topic) const {
  return if_allowed(check(caller, Action::observe, {}, group),
                    [&] { return broker.assigning.mode(group, topic); });
}

void GroupService::lock(const Caller& caller, std::string_view group, std::string_view client_id,
                        std::span<const QueueName> queues, Done<Result<std::vector<bool>>> done) {
  if (Status allowed = check_queues(caller, group, queues); !allowed) return done(allowed.error());
  broker.locking.lock_confirmed(group, client_id, queues, std::move(done),
                                client_id_owner(users, caller));
}

void GroupService::unlock(const Caller& caller, std::string_view group, std::string_view client_id,
                          std::span<const QueueName> queues, Done<Status> done) {
  confirmed(check_queues(caller, group, queues), std::move(done), [&] {
    return broker.locking.unlock(group, client_id, queues, client_id_owner(users, caller));
  });
}

Status GroupService::check_queues(const Caller& caller, std::string_view group,
                                  std::span<const QueueName> queues) const {
  Status allowed = check(caller, Action::consume, {}, group);
  for (const QueueName& queue : queues) {
    if (allowed) allowed = check(caller, Action::consume, queue.topic);
  }
  return allowed;
}

}  // namespace keel::services
