#pragma once

#include <keel/services/membership.hpp>
#include <utility>

namespace keel {

/// The link of a member that is only listed, and is never told anything.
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

}  // namespace keel
