#pragma once

#include <keel/services/membership.hpp>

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
  struct SilentLink final : ClientLink {
    explicit SilentLink(ClientInfo given) : client(std::move(given)) {}

    ClientInfo info() const override { return client; }
    void rebalance(std::string_view /*group*/) override {}
    void reset_offsets(std::string_view /*group*/, std::string_view /*topic*/,
                       const OffsetsByQueue& /*offsets*/) override {}
    void check_transaction(const Message& /*half*/) override {}
    void reply(const Message& /*message*/) override {}

    const ClientInfo client;
  };

  Membership& membership_;
  const Caller caller_;
  const SessionId session_;
  Heartbeat heartbeat_;
};

}  // namespace keel::rpc
