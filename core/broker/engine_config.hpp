#pragma once

#include <keel/plugin.h>

#include <keel/host.hpp>
#include <keel/memory.hpp>
#include <keel/tls.hpp>
#include <memory>
#include <string>
#include <vector>
#include "broker/hosting/hosted_plugin.hpp"
#include "broker/log/log_clock.hpp"
#include "common/account_table.hpp"

namespace keel::broker {

/// A [topics.NAME] or [groups.NAME] table.
struct Declaration {
  std::string name;
  Host settings;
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
};

}  // namespace keel::broker
