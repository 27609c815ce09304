#include "http/api/operation.hpp"

#include <keel/names.hpp>

#include "http/api/table.hpp"

namespace keel::http {
namespace {

std::vector<Operation> collect_operations() {
  std::vector<Operation> all;
  for (const auto feature :
       {session_operations, cluster_operations, topic_operations, group_operations,
        message_operations, dead_letter_operations, pending_operations, user_operations}) {
    std::ranges::move(feature(), std::back_inserter(all));
  }
  for (Operation& operation : all) {
    if (operation.has_absent_header()) operation.headers.push_back(header::absent);
    if (!operation.is_table) continue;
    std::ranges::copy(table_parameters, std::back_inserter(operation.parameters));
    operation.headers.push_back(header::total);
  }
  return all;
}

}  // namespace

void Call::set(const Header& which, std::string value) {
  if (!value.empty()) headers.emplace_back(which.name, std::move(value));
}

void Call::keep_observable(Json& rows, const std::string& member) const {
  if (node.guard.decide(caller, {Action::observe})) return;
  std::erase_if(rows.get_ref<Json::array_t&>(), [&](const Json& row) {
    const std::string_view name = row.at(member).get_ref<const std::string&>();
    if (member == "topic") return !node.guard.decide(caller, {Action::observe, name});
    // Every user may use the tools' consumer group, but not every user may see its data.
    return name == tools_group ||
           (!name.empty() && !node.guard.decide(caller, {Action::observe, {}, name}));
  });
}

const std::vector<Operation>& all_operations() {
  static const std::vector<Operation> all = collect_operations();
  return all;
}

const Operation* find_operation(std::string_view path,
                                const std::map<std::string, std::string>& query) {
  const Operation* usual = nullptr;
  for (const Operation& operation : all_operations()) {
    if (operation.path != path) continue;
    const auto given = query.find(std::string{operation.when_given});
    if (operation.when_given.empty()) {
      usual = &operation;
    } else if (given != query.end() && !given->second.empty()) {
      return &operation;
    }
  }
  return usual;
}

}  // namespace keel::http
