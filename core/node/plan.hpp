// What a configuration asks for, with its plugins loaded and its settings checked. Nothing runs
// yet.
#pragma once

#include <keel/plugin.h>

#include <keel/result.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/config.hpp"
#include "kernel/plugin.hpp"
#include "kernel/plugin_path.hpp"
#include "kernel/settings.hpp"

namespace keel::node {

/// A [KIND.NAME] table.
struct PlannedPlugin {
  std::shared_ptr<const kernel::Plugin> plugin;
  kernel::Settings settings;
  std::string origin;

  /// For errors: "[storage.commitlog] (conf/keel.toml:9)".
  std::string label() const;
};

/// A [topics.NAME], [groups.NAME] or [users.NAME] table.
struct NamedSettings {
  std::string name;
  kernel::Settings settings;
};

/// It has a transport. If it has storages, they form one chain, and it has one replication and at
/// most one archive.
struct Plan {
  kernel::Settings log;
  kernel::Settings broker;
  /// `broker.nameservers`, checked.
  std::vector<std::string> name_servers;
  std::vector<PlannedPlugin> plugins;
  std::vector<NamedSettings> topics;
  std::vector<NamedSettings> groups;
  std::vector<NamedSettings> users;
  /// It names either all of the certificate, the key and the authorities, or none.
  kernel::Settings tls = {};

  /// In the order in which they were written.
  std::vector<const PlannedPlugin*> plugins_of(keel_plugin_kind kind) const;

  bool is_broker() const { return !plugins_of(KEEL_PLUGIN_STORAGE).empty(); }

  /// For people: "broker", "name server" or "proxy".
  std::string_view purpose() const;
};

Result<Plan> make_plan(const kernel::ConfigValue& config, const kernel::PluginPath& plugin_path);

}  // namespace keel::node
