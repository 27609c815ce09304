#pragma once

#include <keel/replication.hpp>
#include <mutex>
#include <optional>
#include <string>

#include "broker/blueprint.hpp"
#include "broker/directory.hpp"
#include "broker/log/mirror.hpp"
#include "routing/route_table.hpp"

namespace keel::broker {

/// Makes the broker a master, a slave or neither, as its replication plugin says.
class Role final : public ReplicationListener {
 public:
  Role(const Blueprint& blueprint, Storage& storage, Ledger& ledger, Commits& commits,
       Snapshots& snapshots, Directory& directory, routing::RouteTable& routes);

  /// Before the plugin starts: recovers the state.
  Status load() { return mirror_.load(); }

  /// For a leader: adds the topics that clients expect, and what the configuration declares.
  Status furnish();

  Status lead(const Leadership& leadership) override;
  void follow(std::optional<std::int64_t> slave_id) override;
  void committed(Position end) override { commits_.committed(end); }
  void admit(Status admission) override { commits_.admit(admission); }
  std::optional<std::string> memo() const override;
  Result<LogSpan> keep_memo(std::string_view memo) override;
  Status copy(std::string_view appends) override { return mirror_.copy(appends); }
  Status truncate(Position end) override { return mirror_.truncate(end); }
  Status restart_at(Position start) override { return mirror_.restart_at(start); }

 private:
  Status wholeness() const;
  void loaded(const Status& wholeness);
  void serve_as(std::optional<OwnRole> role);

  const Blueprint& blueprint_;
  Storage& storage_;
  Ledger& ledger_;
  Commits& commits_;
  Directory& directory_;
  routing::RouteTable& routes_;
  Mirror mirror_;
  std::optional<OwnRole> role_;

  mutable std::mutex mutex_;
  Status wholeness_;
};

}  // namespace keel::broker
