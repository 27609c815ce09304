// Puts the broker's parts together. Nothing inside the broker depends on this file.
#pragma once

#include <cstdint>
#include <keel/replication.hpp>
#include <keel/result.hpp>
#include <keel/services/membership.hpp>
#include <keel/storage.hpp>
#include <keel/transport.hpp>
#include <memory>
#include <string>

#include "broker/engine_config.hpp"

namespace keel::routing {
class RouteTable;
}

namespace keel::broker {

class ImportWriter;
struct Components;

/// Finds what `Engine::start` would refuse in the configuration, without touching any storage.
Status check(const EngineConfig& engine_config);

/// Has the filters compile these, and each an empty expression, only to see that they return.
void try_filters(const EngineConfig& engine_config, std::span<const FilterExpression> expressions);

/// Whether the engine runs what falls due on a thread of its own, or only in `run_due_work`.
enum class Scheduling : std::uint8_t { own_thread, by_hand };

/// Ownership: everything given to `start` outlives the engine. Stop the transports, destroy the
/// engine, and only then destroy the transports, the replication and the storage.
class Engine {
 public:
  /// Recovers the broker's state and starts `replication`. Destroying the engine stops it.
  static Result<std::unique_ptr<Engine>> start(const EngineConfig& engine_config, Storage& storage,
                                               Replication& replication,
                                               routing::RouteTable& routes,
                                               Scheduling scheduling = Scheduling::own_thread);
  ~Engine();

  const Components& components() const;
  ImportWriter& import_writer();

  /// Where the replication plugin listens. Empty if it does not.
  const std::string& replication_address() const;

  /// Those of members, and those that requests have lately brought along.
  std::vector<FilterExpression> filters_in_use() const;

  /// Changes to these plugins, unless one cannot start or something in use would be
  /// lost. One caller at a time.
  Status reload(std::vector<HostedPlugin> filters, std::vector<HostedPlugin> allocators,
                const std::vector<HostedPlugin>& interceptors = {});

  std::vector<PluginFault> plugin_faults() const;

  /// Does all that is due by the host's clock.
  void run_due_work();
  /// Returns once the broker has heard the outcome of every sync that it asked for.
  void await_syncs();

 private:
  struct Parts;
  explicit Engine(std::unique_ptr<Parts> parts);

  std::unique_ptr<Parts> parts_;
};

}  // namespace keel::broker
