#pragma once

#include <keel/replication.hpp>
#include <mutex>
#include <optional>
#include <string>

#include "broker/catalog/account_keeper.hpp"
#include "broker/catalog/catalog_manager.hpp"
#include "broker/engine_config.hpp"
#include "broker/log/state_replayer.hpp"
#include "broker/retention/archive_use.hpp"
#include "broker/retention/retention.hpp"
#include "routing/route_table.hpp"

namespace keel::broker {

/// Makes the broker a master, a slave or neither, as its replication plugin says.
class Role final : public ReplicationListener {
 public:
  Role(const EngineConfig& engine_config, Storage& storage, BrokerLog& log, Commits& commits,
       Snapshots& snapshots, Retention& retention, const ArchiveUse& archive,
       CatalogManager& catalog, AccountKeeper& accounts, routing::RouteTable& routes);

  /// Before the plugin starts: recovers the state.
  Status load() {
    const Status loaded = replayer_.load();
    return loaded ? archive_.check_objects() : loaded;
  }

  /// For a leader: adds the topics that clients expect, and what the configuration declares.
  Status apply_declarations();

  Status lead(const Leadership& leadership) override;
  void follow(std::optional<std::int64_t> slave_id) override;
  void committed(Position end) override { commits_.committed(end); }
  void admit(Status admission) override { commits_.admit(admission); }
  std::optional<std::string> memo() const override;
  Result<LogSpan> keep_memo(std::string_view memo) override;
  Status copy(std::string_view appends) override { return replayer_.copy(appends); }
  Status may_drop(Position end) const override;
  Status truncate(Position end) override;
  Status restart_at(Position start) override { return replayer_.restart_at(start); }
  TimeMs log_time() const override { return log_.clock().now_ms(); }
  void follow_log_time(TimeMs leader_time) override { log_.clock().follow(leader_time); }
  bool has_spare_space() const override { return retention_.has_spare_space(); }
  void set_followers_have_spare_space(bool all_have) override {
    retention_.set_followers_have_spare_space(all_have);
  }
  std::optional<std::string> client_address() const override { return routes_.own_address(); }
  void forward_to(std::string_view address) override { routes_.set_followed_master(address); }
  std::shared_ptr<void> hold_requests() override { return routes_.gate().hold(); }
  Status may_follow() const override { return archive_.may_follow(); }

 private:
  Status completeness() const;
  void notice(const Change& change);
  void loaded(const Status& completeness);
  void serve_as(std::optional<OwnRole> role);

  const EngineConfig& engine_config_;
  Storage& storage_;
  BrokerLog& log_;
  Commits& commits_;
  Retention& retention_;
  const ArchiveUse& archive_;
  CatalogManager& catalog_;
  AccountKeeper& accounts_;
  routing::RouteTable& routes_;
  StateReplayer replayer_;
  std::optional<OwnRole> role_;

  mutable std::mutex mutex_;
  Status completeness_;
};

}  // namespace keel::broker
