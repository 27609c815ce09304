#pragma once

#include <keel/services/gateway.hpp>
#include <keel/services/guarding.hpp>
#include <keel/services/routing.hpp>
#include <keel/transport.hpp>
#include <mutex>

namespace keel::gateway {

/// Opens gateways on this node's routes, users and broker.
class GatewayFactory final : public Gateways {
 public:
  /// `broker` is null on a node with no storage.
  GatewayFactory(Routing& routing, const Guard& guard, const BrokerServices* broker)
      : routing_(routing), guard_(guard), broker_(broker) {}

  std::unique_ptr<Gateway> open(GatewayOptions options) override;
  void offer_connections(ConnectToMaster connect) override;

 private:
  Routing& routing_;
  const Guard& guard_;
  const BrokerServices* broker_;
  std::mutex mutex_;
  ConnectToMaster offered_;
};

}  // namespace keel::gateway
