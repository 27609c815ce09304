#pragma once

#include <keel/plugin.h>
#include <keel/archive.hpp>

#include <keel/host.hpp>
#include <keel/memory.hpp>
#include <keel/tls.hpp>
#include <memory>
#include <string>
#include <vector>
#include "broker/hosting/hosted_plugin.hpp"
#include "broker/log/log_clock.hpp"
#include "common/account_table.hpp"
#include "common/retention_rules.hpp"

namespace keel::broker {

/// A [topics.NAME] or [groups.NAME] table.
struct Declaration {
  std::string name;
  Host settings;
  /// If it names no number of queues, a topic that exists loses none.
  bool sets_queues = true;
  /// Such a table leaves all else of an existing topic or group as it is.
  bool sets_only_retention = false;
};

/// What the configuration says about the broker. `host` holds the [broker] table.
struct EngineConfig {
  Host host;
  std::vector<HostedPlugin> filters = {};
  std::vector<HostedPlugin> allocators = {};
  std::vector<HostedPlugin> interceptors = {};
  std::vector<Declaration> topics = {};
  std::vector<Declaration> groups = {};
  /// Shared with the transports.
  std::shared_ptr<MemoryBudget> memory = std::make_shared<MemoryBudget>();
  /// The engine keeps it up to date, and the node's rights check reads it.
  std::shared_ptr<AccountTable> accounts = std::make_shared<AccountTable>();
  /// The storage's host must be attached to it.
  std::shared_ptr<LogClock> clock = std::make_shared<LogClock>(host);
  /// For the replication plugin.
  NodeTls tls = {};
  /// Unset if the storage does not delete by age.
  std::optional<TimeMs> log_retention_ms = {};
  /// Null if none is loaded.
  std::shared_ptr<Archive> archive = {};

  RetentionRules retention_rules() const { return {log_retention_ms, archive != nullptr}; }
};

}  // namespace keel::broker
