#include "node/changes.hpp"

#include <map>
#include <set>

namespace keel::node {
namespace {

struct FixedTable {
  const kernel::Settings* settings;
  std::filesystem::path library = {};
};

std::map<std::string, FixedTable> fixed_tables(const Plan& plan) {
  std::map<std::string, FixedTable> tables{{"broker", {&plan.broker}}};
  for (const auto& [name, settings] : plan.topics)
    tables.emplace("topics." + name, FixedTable{&settings});
  for (const auto& [name, settings] : plan.groups)
    tables.emplace("groups." + name, FixedTable{&settings});
  for (const auto& [name, settings] : plan.users)
    tables.emplace("users." + name, FixedTable{&settings});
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

}  // namespace keel::node
