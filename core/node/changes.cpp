#include "node/changes.hpp"

#include <map>
#include <set>

#include "kernel/text.hpp"

namespace keel::node {
namespace {

struct FixedTable {
  const kernel::Settings* settings;
  std::filesystem::path library = {};
};

std::map<std::string, FixedTable> fixed_tables(const Plan& plan) {
  std::map<std::string, FixedTable> tables{{"broker", {&plan.broker}}, {"tls", {&plan.tls}}};
  for (const auto& [name, settings] : plan.topics)
    tables.emplace("topics." + name, FixedTable{&settings});
  for (const auto& [name, settings] : plan.groups)
    tables.emplace("groups." + name, FixedTable{&settings});
  for (const PlannedPlugin& planned : plan.plugins) {
    if (is_reloadable(planned)) continue;
    tables.emplace(planned.plugin->id().title(),
                   FixedTable{&planned.settings, planned.plugin->library()});
  }
  return tables;
}

}  // namespace

std::vector<std::string> changes_needing_restart(const Plan& running, const Plan& wanted) {
  const auto before = fixed_tables(running);
  const auto after = fixed_tables(wanted);
  std::set<std::string> changes;
  for (const auto& [title, table] : before) {
    if (!after.contains(title)) changes.insert("[" + title + "]");
  }
  for (const auto& [title, table] : after) {
    const auto old = before.find(title);
    if (old == before.end()) {
      changes.insert("[" + title + "]");
      continue;
    }
    if (old->second.library != table.library) changes.insert(title + ".library");
    for (const std::string& key : table.settings->differences(*old->second.settings)) {
      changes.insert(title + "." + key);
    }
  }
  return {changes.begin(), changes.end()};
}

void audit_user_changes(const Plan& running, const Plan& wanted, const Guard& guard) {
  std::map<std::string, const kernel::Settings*> before;
  for (const auto& [name, settings] : running.users) before.emplace(name, &settings);
  for (const auto& [name, settings] : wanted.users) {
    const auto old = before.extract(name);
    if (!old) {
      guard.audit(guard.node(), "create user", name, {});
    } else if (const auto keys = settings.differences(*old.mapped()); !keys.empty()) {
      guard.audit(guard.node(), "change user", name + ": " + kernel::join(keys, ", "), {});
    }
  }
  for (const auto& [name, settings] : before) guard.audit(guard.node(), "delete user", name, {});
}

}  // namespace keel::node
