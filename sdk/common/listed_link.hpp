#pragma once

#include <functional>
#include <keel/services/membership.hpp>
#include <utility>

namespace keel {

/// The link of a gRPC client. It takes no part in sharing queues, so the only notice that it gets
/// is that of a lost lite topic.
struct ListedLink final : ClientLink {
  using OnUnsubscribe = std::function<void(std::string_view name)>;

  ListedLink(ClientInfo given, OnUnsubscribe callback)
      : client(std::move(given)), on_unsubscribe(std::move(callback)) {}

  ClientInfo info() const override { return client; }
  void rebalance(std::string_view /*group*/) override {}
  void reset_offsets(std::string_view /*group*/, std::string_view /*topic*/,
                     const OffsetsByQueue& /*offsets*/) override {}
  void check_transaction(const Message& /*half*/) override {}
  void reply(const Message& /*message*/) override {}
  void unsubscribe_lite(std::string_view name) override { on_unsubscribe(name); }
  bool may_decide(std::string_view /*topic*/) const override { return false; }

  const ClientInfo client;
  const OnUnsubscribe on_unsubscribe;
};

}  // namespace keel
