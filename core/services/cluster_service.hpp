#pragma once

#include <atomic>
#include <optional>
#include <shared_mutex>
#include <thread>

#include "access/users.hpp"
#include "common/services/clustering.hpp"
#include "services/known_members.hpp"

namespace keel::services {

/// Serves what concerns the node as a member of its cluster. A node with no broker has it too.
class ClusterService final : public Clustering {
 public:
  ClusterService(routing::RouteTable& routes, const access::Users& users)
      : routes_(routes), users_(users) {}

  /// For a node with a broker. Call it before any request.
  void watch(const broker::Components& broker, Replication& replication);

  /// The node will stop soon. Returns once another replica leads, if one can.
  void prepare_to_stop();

  /// Call it before the replication stops.
  void close();

  Result<ClusterView> view(const Caller& caller) const override;
  Status readiness() const override;
  void transfer(const Caller& caller, std::optional<std::uint32_t> to,
                Done<Result<std::uint32_t>> done) override;
  void forget(const Caller& caller, std::string_view broker, std::optional<std::uint32_t> replica,
              Done<Result<bool>> done) override;

 private:
  struct OwnBroker {
    OwnBroker(const broker::Components& components, Replication& plugin,
              routing::RouteTable& routes)
        : parts(components), replication(plugin), members(components, plugin, routes) {}

    const broker::Components parts;
    Replication& replication;
    KnownMembers members;
  };

  routing::RouteTable& routes_;
  const access::Users& users_;
  std::unique_ptr<OwnBroker> own_;
  std::atomic<bool> is_stopping_ = false;
  /// Shared by the transfers that are under way, which `close` waits for.
  std::shared_mutex transfers_;
  bool is_closed_ = false;
  std::jthread recorder_;
};

}  // namespace keel::services
