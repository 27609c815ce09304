#pragma once

#include "broker/components.hpp"
#include "broker/engine.hpp"
#include "check/waiting.hpp"
#include "node/assembly.hpp"
#include "routing/route_table.hpp"

namespace keel::check {

/// Hosts whose log is dropped.
node::Hosts silent_hosts();

/// A broker with no transport, whose services a check calls as a transport would.
///
/// Ownership: all that it is given outlives it. Destroying it stops the replication.
class EmbeddedBroker {
 public:
  /// Throws if it cannot start.
  EmbeddedBroker(const node::Plan& plan, node::Hosts& hosts, Storage& storage,
                 Replication& replication);

  const broker::Components& components() const { return engine_->components(); }
  Producing& producing() const { return services_->producing; }
  const std::string& replication_address() const { return engine_->replication_address(); }

  /// To `checked_topic`. Nothing if no answer comes in time.
  std::optional<Result<Receipt>> send(std::string_view body, Patience patience) const;
  /// Those of `checked_topic` that a consumer would get.
  std::vector<std::string> bodies() const;

 private:
  broker::EngineConfig config_;
  routing::RouteTable routes_;
  access::Users users_{std::nullopt};
  std::shared_ptr<const BrokerServices> services_;
  std::unique_ptr<broker::Engine> engine_;
};

}  // namespace keel::check
