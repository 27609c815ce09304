#include "node/assembly.hpp"

#include <array>
#include <functional>

#include <algorithm>

#include "node/metered.hpp"
#include "node/storages.hpp"

namespace keel::node {
namespace {

broker::Declaration declare(const std::string& name, const kernel::Settings& table, Host host) {
  const std::vector<std::string>& given = table.given();
  const auto is_retention = [](const std::string& setting) {
    return setting.find("retention") != std::string::npos;
  };
  return {name, host, std::ranges::count(given, "queues") > 0,
          !given.empty() && std::ranges::all_of(given, is_retention)};
}

}  // namespace

std::vector<broker::HostedPlugin> host_all(const Plan& plan, keel_plugin_kind kind, Hosts& hosts) {
  std::vector<broker::HostedPlugin> hosted;
  for (const PlannedPlugin* planned : plan.plugins_of(kind)) {
    const std::array<std::shared_ptr<const void>, 2> needed{planned->plugin, hosts.keep_alive()};
    hosted.push_back({.descriptor = &planned->plugin->descriptor(),
                      .host = hosts.add(*planned),
                      .owner = std::make_shared<decltype(needed)>(needed)});
  }
  return hosted;
}

broker::EngineConfig make_engine_config(const Plan& plan, Hosts& hosts) {
  broker::EngineConfig engine_config{.host = hosts.add("broker", plan.broker),
                                     .filters = host_all(plan, KEEL_PLUGIN_FILTER, hosts),
                                     .allocators = host_all(plan, KEEL_PLUGIN_ALLOCATOR, hosts),
                                     .interceptors = host_all(plan, KEEL_PLUGIN_INTERCEPTOR, hosts),
                                     .clock = hosts.log_clock()};
  for (const auto& [name, settings] : plan.topics) {
    engine_config.topics.push_back(declare(name, settings, hosts.add("topics." + name, settings)));
  }
  for (const auto& [name, settings] : plan.groups) {
    engine_config.groups.push_back(declare(name, settings, hosts.add("groups." + name, settings)));
  }
  for (const PlannedPlugin* planned : plan.plugins_of(KEEL_PLUGIN_STORAGE)) {
    if (const auto retention_ms = planned->plugin->table<Factory<Storage>>().retention_ms)
      engine_config.log_retention_ms = retention_ms(hosts.add(*planned));
  }
  return engine_config;
}

Result<std::shared_ptr<Archive>> open_archive(const Plan& plan, Hosts& hosts) {
  const auto planned = plan.plugins_of(KEEL_PLUGIN_ARCHIVE);
  if (planned.empty()) return std::shared_ptr<Archive>{};
  auto archive = create<Archive>(*planned.front(), hosts);
  if (!archive) return archive.error();
  return std::shared_ptr<Archive>{std::move(*archive)};
}

Status add_users(const Plan& plan, Hosts& hosts, access::Users& users) {
  users.audit_log().open(hosts.add("audit"), std::bind_front(&kernel::Log::audit, &hosts.log()));
  if (const auto second = plan.broker.text("second_secret")) {
    if (Status accepted = users.accept_second_cluster_secret(*second); !accepted) return accepted;
  }
  for (const auto& [name, settings] : plan.users) {
    if (Status added = users.add(name, hosts.add("users." + name, settings)); !added) return added;
  }
  return {};
}

Result<access::FileUsers> read_users(const Plan& plan, Hosts& hosts, const access::Users& running) {
  const bool wants_users =
      !plan.users.empty() || !plan.plugins_of(KEEL_PLUGIN_AUTHENTICATOR).empty();
  if (wants_users != running.has_users()) {
    return Error{Cause::invalid_argument, fmt::format("turning authentication {} needs a restart.",
                                                      wants_users ? "on" : "off")};
  }
  access::FileUsers users;
  for (const auto& [name, settings] : plan.users) {
    auto user = access::read_user(name, hosts.add("users." + name, settings));
    if (!user) return user.error();
    users.emplace(name, std::move(*user));
  }
  return users;
}

Result<std::unique_ptr<Storage>> open_storage(const Plan& plan, Hosts& hosts,
                                              std::unique_ptr<Storage> innermost) {
  std::unique_ptr<Storage> outermost;
  for (const PlannedPlugin* planned : *storage_chain(plan)) {
    const auto& factory = planned->plugin->table<Factory<Storage>>();
    const Host host = hosts.log_clock()->attach(hosts.add(*planned));
    auto storage = start_step(*planned, [&]() -> Result<std::unique_ptr<Storage>> {
      if (innermost) return std::move(innermost);
      return outermost ? factory.wrap(host, std::move(outermost)) : factory.create(host);
    });
    if (!storage) return storage.error();
    outermost = std::make_unique<MeteredStorage>(host, std::move(*storage));
  }
  const Result<std::string> note = outermost->note();
  if (!note) return note.error();
  // A wrapper that changes the records marks the store so, and hides the mark from those above it.
  if (note->starts_with("written through [")) {
    return Error{Cause::invalid_argument,
                 "the store was " + note->substr(0, note->find('\n')) +
                     ", which this configuration lacks. Add that table again."};
  }
  if (*note != unfinished_import_note) return outermost;
  return Error{Cause::damaged,
               "the store holds an import that did not finish. Delete it, and import again."};
}

}  // namespace keel::node
