// What a client asks about itself, about this node and about the API.

#include <fmt/core.h>
#include <unistd.h>

#include <keel/services/catalog.hpp>

#include "http/api/openapi.hpp"
#include "http/api/operation.hpp"

namespace keel::http {
namespace {

const Shape session_shape{
    "Session",
    {{"user", type::text.or_null(), "Null on a node without users."},
     {"node", type::text,
      "This node's name, as BROKER_GROUP@HOST. A node without a broker gives only its host."},
     {"version", type::text},
     {"now", type::time}}};

std::string node_name(const TransportContext& node) {
  std::array<char, 256> host{};
  gethostname(host.data(), host.size() - 1);
  if (node.broker == nullptr) return host.data();
  return fmt::format("{}@{}", node.broker->catalog.identity().name, host.data());
}

Result<Json> get_session(Call& call) {
  const std::string_view user = call.node.guard.name_of(call.caller);
  return Json{{"user", user.empty() ? Json{} : Json(user)},
              {"node", node_name(call.node)},
              {"version", KEEL_VERSION},
              {"now", admin::time_json(client::wall_clock())}};
}

bool is_allowed(const Call& call, const Operation& operation, const Arguments& given) {
  return std::ranges::all_of(operation.needs(given), [&](const Need& need) {
    return call.node.guard.decide(call.caller, need).ok();
  });
}

bool is_allowed_for_some_name(const Call& call, const Operation& operation) {
  return std::ranges::any_of(operation.parameters, [&](const Parameter& parameter) {
    if (parameter.name != "topic" && parameter.name != "group") return false;
    Arguments named;
    named.set(parameter.name, "some");
    return std::ranges::all_of(operation.needs(named), [&](const Need& need) {
      return call.node.guard.allows_some_name(call.caller, need);
    });
  });
}

/// The suffixes with which the operation is listed, once for each. `names` are the call's
/// arguments.
std::vector<std::string> allowed_forms(const Call& call, const Operation& operation,
                                       const std::map<std::string, std::string>& names) {
  Arguments given;
  for (const auto& [name, value] : names) {
    if (std::ranges::count(operation.parameters, name, &Parameter::name) > 0)
      given.set(name, value);
  }
  std::vector<std::string> suffixes;
  const bool is_read = operation.method == "GET";
  if (is_allowed(call, operation, given)) {
    suffixes.emplace_back();
  } else if (names.empty() && (is_read || operation.takes_new_name) &&
             is_allowed_for_some_name(call, operation)) {
    suffixes.emplace_back(is_read ? " (some)" : "");
  }
  if (operation.privileged_flag.empty()) return suffixes;
  given.set(operation.privileged_flag, true);
  if (is_allowed(call, operation, given))
    suffixes.push_back(fmt::format(" ({})", operation.privileged_flag));
  return suffixes;
}

Result<Json> get_allowed(Call& call) {
  std::map<std::string, std::string> names;
  for (const char* name : {"topic", "group"}) {
    if (call.given.has(name)) names[name] = call.given.text(name);
  }
  Json allowed = Json::array();
  for (const Operation& operation : all_operations()) {
    if (find_operation(operation.path, names) != &operation) continue;
    if (operation.is_about_users && !call.node.guard.has_users()) continue;
    for (const std::string& suffix : allowed_forms(call, operation, names))
      allowed.push_back(fmt::format("{} {}{}", operation.method, operation.path, suffix));
  }
  return allowed;
}

}  // namespace

std::vector<Operation> session_operations() {
  return {
      {.method = "GET",
       .path = "/api/me",
       .summary =
           "Describes the caller and the node that answers. The request contacts no other node.",
       .answer = type::object(session_shape),
       .is_local = true,
       .needs = needs::nothing,
       .run = get_session},
      {.method = "GET",
       .path = "/api/allowed",
       .summary = "Lists the operations that the caller may use with the given names. Each entry "
                  "has the form `GET /api/topics`.",
       .parameters =
           {takes::text(
                "topic",
                "Check the caller's rights on this topic, for the operations that take a topic."),
            takes::text("group",
                        "Check the caller's rights on this consumer group, for the operations that "
                        "take one.")},
       .answer = type::text.array(),
       .is_local = true,
       .needs = needs::nothing,
       .run = get_allowed},
      {.method = "GET",
       .path = "/api/openapi.json",
       .summary = "Gives this OpenAPI document.",
       .answer = type::any_object,
       .is_local = true,
       .needs = needs::nothing,
       .run = [](Call& /*call*/) { return Result<Json>{describe_operations(all_operations())}; }},
  };
}

}  // namespace keel::http
