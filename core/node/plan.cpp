#include "node/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

#include "access/users.hpp"
#include "broker/settings.hpp"
#include "common/address.hpp"
#include "kernel/log.hpp"
#include "kernel/text.hpp"
#include "kernel/units.hpp"
#include "node/storages.hpp"
#include "node/tls_table.hpp"
#include "routing/route_cache.hpp"

namespace keel::node {
namespace {

using kernel::ConfigValue;
using kernel::Settings;

Status check_table_names(const ConfigValue& config) {
  std::vector<std::string> known{"broker", "log", "tls", "topics", "groups", "users"};
  known.insert(known.end(), kernel::kind_names().begin(), kernel::kind_names().end());

  for (const ConfigValue& table : config.entries) {
    if (table.type != ConfigValue::Type::table) {
      return table.error(fmt::format(
          "{} is {}, but only tables may stand here. Put each setting below a line like [broker].",
          table.key, table.describe()));
    }
    if (std::ranges::count(known, table.key) == 0) {
      return table.error(
          fmt::format("there is no table [{}]. {}", table.key, kernel::suggest(table.key, known)));
    }
  }
  return {};
}

/// The tables [`family`.NAME].
Result<std::span<const ConfigValue>> named_tables(const ConfigValue& config,
                                                  std::string_view family) {
  const ConfigValue* parent = config.find(family);
  if (parent == nullptr) return std::span<const ConfigValue>{};
  if (parent->entries.empty() && kernel::find_kind(family)) {
    return parent->error(fmt::format("[{0}] names no plugin. Write [{0}.NAME].", family));
  }
  for (const ConfigValue& table : parent->entries) {
    if (table.type == ConfigValue::Type::table) continue;
    return table.error(
        fmt::format("{0}.{1} is no table, but [{0}] holds only tables. Put settings "
                    "below a line like [{0}.NAME].",
                    family, table.key));
  }
  return std::span{parent->entries};
}

Result<Settings> read_table(const ConfigValue& config, std::string_view title,
                            std::span<const keel_setting> declared) {
  const ConfigValue absent;
  const ConfigValue* table = config.find(title);
  return Settings::read(declared, table == nullptr ? absent : *table, title);
}

Result<std::vector<NamedSettings>> read_named(const ConfigValue& config, std::string_view family,
                                              std::span<const keel_setting> declared) {
  const auto tables = named_tables(config, family);
  if (!tables) return tables.error();
  std::vector<NamedSettings> all;
  for (const ConfigValue& table : *tables) {
    auto settings = Settings::read(declared, table, fmt::format("{}.{}", family, table.key));
    if (!settings) return settings.error();
    all.push_back({.name = table.key, .settings = std::move(*settings)});
  }
  return all;
}

/// After [broker] has been read, so the setting is known to be a list of texts.
Result<std::vector<std::string>> read_name_servers(const ConfigValue& config) {
  std::vector<std::string> addresses;
  const ConfigValue* broker = config.find("broker");
  const ConfigValue* list = broker == nullptr ? nullptr : broker->find("nameservers");
  if (list == nullptr) return addresses;
  for (const ConfigValue& entry : list->entries) {
    const auto address = kernel::parse_address(entry.text);
    if (!address || address->port == 0) {
      return list->error(fmt::format(
          R"(the name server {} is not an address. Write one host and port for each, as in "ns1:9876".)",
          entry.describe()));
    }
    if (std::ranges::count(addresses, entry.text) == 0) addresses.push_back(entry.text);
  }
  if (addresses.size() > routing::max_name_servers) {
    return list->error(
        fmt::format("{} name servers are named, but a node uses at most {}. Remove some.",
                    addresses.size(), routing::max_name_servers));
  }
  return addresses;
}

/// Checked here so that no plugin has to, and so that the error names the line.
Status check_advertise(const ConfigValue& config, const Settings& broker) {
  const std::string_view text = broker.text("advertise").value_or("");
  const AddressParts parts = split_address(text);
  const bool has_good_port = !parts.port || parts.port_number().value_or(0) != 0;
  if (text.empty() || (is_host(parts.host) && has_good_port)) return {};
  return config.find("broker")
      ->find("advertise")
      ->error(
          fmt::format("cannot advertise \"{:.200}\". Set advertise under [broker] to one host, or "
                      "host:port, as in \"mq1.example.com:10911\".",
                      text));
}

Result<Settings> read_tls(const ConfigValue& config) {
  Result<Settings> tls = read_table(config, "tls", tls_settings());
  const ConfigValue* table = config.find("tls");
  if (!tls || table == nullptr) return tls;
  for (const std::string_view name : {"certificate", "private_key", "ca"}) {
    if (!tls->text(name).value_or("").empty()) continue;
    return table->error(fmt::format(
        "[tls] has no {}. Set all of certificate, private_key and ca, or remove the table.", name));
  }
  return tls;
}

Result<std::filesystem::path> locate(const kernel::PluginId& id, const ConfigValue& table,
                                     const kernel::PluginPath& plugin_path) {
  const ConfigValue* library = table.find(kernel::library_key);
  if (library == nullptr) return plugin_path.find(id);
  if (library->type == ConfigValue::Type::text) return std::filesystem::path{library->text};
  return Error{Cause::invalid_argument,
               fmt::format("library must be a path in quotes, but is {}.", library->describe())};
}

Result<PlannedPlugin> plan_plugin(keel_plugin_kind kind, ConfigValue table,
                                  const kernel::PluginPath& plugin_path) {
  const auto id = kernel::PluginId::make(kind, table.key);
  if (!id) return table.error(id.error().message);

  const auto library = locate(*id, table, plugin_path);
  auto plugin = library ? kernel::Plugin::load(*library, *id) : library.error();
  if (!plugin) {
    return Error{plugin.error().cause, fmt::format("cannot load [{}] ({}): {}", id->title(),
                                                   table.origin, plugin.error().message)};
  }

  std::erase_if(table.entries, [](const auto& entry) { return entry.key == kernel::library_key; });
  auto settings = Settings::read((*plugin)->settings(), table, id->title());
  if (!settings) return settings.error();
  return PlannedPlugin{
      .plugin = std::move(*plugin), .settings = std::move(*settings), .origin = table.origin};
}

Result<std::vector<PlannedPlugin>> plan_plugins(const ConfigValue& config,
                                                const kernel::PluginPath& plugin_path) {
  std::vector<PlannedPlugin> all;
  for (const ConfigValue& family : config.entries) {
    const auto kind = kernel::find_kind(family.key);
    if (!kind) continue;
    const auto tables = named_tables(config, family.key);
    if (!tables) return tables.error();
    for (const ConfigValue& table : *tables) {
      auto planned = plan_plugin(*kind, table, plugin_path);
      if (!planned) return planned.error();
      all.push_back(std::move(*planned));
    }
  }
  return all;
}

/// Loads each storage that another's `wraps` names. Such a storage needs a table only for its
/// settings.
Status add_wrapped_storages(Plan& plan, const kernel::PluginPath& plugin_path) {
  for (std::size_t i = 0; i < plan.plugins_of(KEEL_PLUGIN_STORAGE).size(); ++i) {
    const auto storages = plan.plugins_of(KEEL_PLUGIN_STORAGE);
    const std::optional<std::string_view> inner = wrapped_by(*storages[i]);
    const auto is_inner = [&](const PlannedPlugin* one) {
      return one->plugin->id().name() == inner;
    };
    if (!inner || std::ranges::any_of(storages, is_inner)) continue;
    auto planned =
        plan_plugin(KEEL_PLUGIN_STORAGE,
                    {.key = std::string{*inner}, .origin = storages[i]->origin}, plugin_path);
    if (!planned) return planned.error();
    plan.plugins.push_back(std::move(*planned));
  }
  return {};
}

Status check_at_most_one(const Plan& plan, std::string_view kind) {
  const auto plugins = plan.plugins_of(kernel::find_kind(kind).value());
  if (plugins.size() <= 1) return {};
  return Error{Cause::invalid_argument,
               fmt::format("a broker has one {}, but both {} and {} are named. Remove one.", kind,
                           plugins[0]->label(), plugins[1]->label())};
}

Status check_exactly_one(const ConfigValue& config, const Plan& plan, std::string_view kind) {
  if (plan.plugins_of(kernel::find_kind(kind).value()).empty()) {
    return config.error(
        fmt::format("a broker needs a {0} plugin, but none is named. Add a [{0}.NAME] table, as "
                    "the default keel.toml does.",
                    kind));
  }
  return check_at_most_one(plan, kind);
}

Status check_name_server(const ConfigValue& config) {
  for (const ConfigValue& family : config.entries) {
    const bool is_allowed = family.key == "transport" || family.key == "broker" ||
                            family.key == "log" || family.key == "users" ||
                            family.key == "authenticator" || family.key == "tls";
    if (is_allowed || family.entries.empty()) continue;
    const ConfigValue& table = family.entries.front();
    return table.error(
        fmt::format("[{}.{}] needs a storage, and a node without one is only a name server or a "
                    "proxy. Add a [storage.NAME] table, or remove this one.",
                    family.key, table.key));
  }
  return {};
}

Status check_composition(const ConfigValue& config, const Plan& plan) {
  if (plan.plugins_of(KEEL_PLUGIN_TRANSPORT).empty()) {
    return config.error(
        "no transport is named, so no client could connect. Add a [transport.NAME] table, as the "
        "default keel.toml does.");
  }
  if (!plan.is_broker()) return check_name_server(config);
  if (const auto chain = storage_chain(plan); !chain) return chain.error();
  if (const Status single = check_at_most_one(plan, "archive"); !single) return single.error();
  return check_exactly_one(config, plan, "replication");
}

}  // namespace

std::string PlannedPlugin::label() const {
  return fmt::format("[{}] ({})", plugin->id().title(), origin);
}

std::vector<const PlannedPlugin*> Plan::plugins_of(keel_plugin_kind kind) const {
  std::vector<const PlannedPlugin*> found;
  for (const PlannedPlugin& planned : plugins) {
    if (planned.plugin->id().kind() == kind) found.push_back(&planned);
  }
  return found;
}

std::string_view Plan::purpose() const {
  if (is_broker()) return "broker";
  const bool serves_routes = std::ranges::any_of(plugins, [](const PlannedPlugin& planned) {
    return planned.settings.text("nameserver_listen").has_value();
  });
  return serves_routes || name_servers.empty() ? "name server" : "proxy";
}

Result<Plan> make_plan(const ConfigValue& config, const kernel::PluginPath& plugin_path) {
  if (const Status names = check_table_names(config); !names) return names.error();

  auto log = read_table(config, "log", kernel::log_settings());
  if (!log) return log.error();
  auto broker = read_table(config, "broker", broker::broker_settings());
  if (!broker) return broker.error();
  if (const Status dialable = check_advertise(config, *broker); !dialable) return dialable.error();
  auto name_servers = read_name_servers(config);
  if (!name_servers) return name_servers.error();
  auto topics = read_named(config, "topics", broker::topic_settings());
  if (!topics) return topics.error();
  auto groups = read_named(config, "groups", broker::group_settings());
  if (!groups) return groups.error();
  auto users = read_named(config, "users", access::user_settings());
  if (!users) return users.error();
  auto tls = read_tls(config);
  if (!tls) return tls.error();
  auto plugins = plan_plugins(config, plugin_path);
  if (!plugins) return plugins.error();

  Plan plan{.log = std::move(*log),
            .broker = std::move(*broker),
            .name_servers = std::move(*name_servers),
            .plugins = std::move(*plugins),
            .topics = std::move(*topics),
            .groups = std::move(*groups),
            .users = std::move(*users),
            .tls = std::move(*tls)};
  if (const Status added = add_wrapped_storages(plan, plugin_path); !added) return added.error();
  if (const Status whole = check_composition(config, plan); !whole) return whole.error();
  return plan;
}

}  // namespace keel::node
