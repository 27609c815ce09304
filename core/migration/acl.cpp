#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <set>

#include "kernel/config.hpp"
#include "migration/conversion.hpp"

namespace keel::migration {
namespace {

bool grants(const std::string& permission, std::string_view right) {
  return permission == "ANY" || permission.find(right) != std::string::npos;
}

/// The default, and then the names that differ from it.
std::vector<std::string> names_with(std::string_view right, const YAML::Node& fallback,
                                    const YAML::Node& entries) {
  const bool is_default = grants(fallback.as<std::string>("DENY"), right);
  std::vector<std::string> names;
  if (is_default) names.emplace_back("*");
  for (const YAML::Node& entry : entries) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(entry.as<std::string>(), '=');
    if (grants(parts.second, right) == is_default) continue;
    names.push_back((is_default ? "!" : "") + std::string{absl::StripAsciiWhitespace(parts.first)});
  }
  return names;
}

Status convert_account(const YAML::Node& account, std::set<std::string>& seen, Conversion& out) {
  const auto name = account["accessKey"].as<std::string>("");
  if (name.empty() || !account["secretKey"] || !account["secretKey"].IsScalar()) {
    return Error{Cause::invalid_argument,
                 fmt::format("the account on line {} needs an accessKey and a secretKey.",
                             account.Mark().line + 1)};
  }
  if (name.find_first_of(":/, ") != std::string::npos || !seen.insert(name).second) {
    return Error{Cause::invalid_argument,
                 fmt::format("the accessKey on line {} is used twice, or holds a space or one of "
                             ": / , Choose another.",
                             account.Mark().line + 1)};
  }
  const std::string table = "users." + kernel::to_toml(name);
  out.set(table, "secret", kernel::to_toml(account["secretKey"].as<std::string>()));
  const auto grant = [&](const char* key, const char* right, const char* fallback,
                         const char* entries) {
    const std::vector<std::string> names = names_with(right, account[fallback], account[entries]);
    if (!names.empty()) out.set(table, key, to_toml_list(names));
  };
  if (account["admin"].as<bool>(false)) {
    out.set(table, "admin", "true");
    if (account["topicPerms"] || account["groupPerms"]) {
      out.leave_out("the limits on " + name, "an admin may do everything");
    }
  }
  grant("publish", "PUB", "defaultTopicPerm", "topicPerms");
  grant("subscribe", "SUB", "defaultTopicPerm", "topicPerms");
  grant("groups", "SUB", "defaultGroupPerm", "groupPerms");

  const std::set<std::string> carried{"accessKey",        "secretKey",        "admin",
                                      "defaultTopicPerm", "defaultGroupPerm", "topicPerms",
                                      "groupPerms"};
  for (const auto& entry : account) {
    const auto key = entry.first.as<std::string>();
    if (carried.contains(key) || entry.second.IsNull()) continue;
    out.leave_out(fmt::format("{} of {}", key, name),
                  key == "whiteRemoteAddress"
                      ? "no address stands in for a secret. `addresses` only narrows a user"
                      : "Keel has no such setting");
  }
  return {};
}

}  // namespace

Status convert_acl(const std::string& text, Conversion& out) {
  try {
    const YAML::Node root = YAML::Load(text);
    if (!root.IsMap() || !root["accounts"] || root["accounts"].size() == 0) {
      return Error{Cause::invalid_argument, "it has no accounts. Give RocketMQ's plain_acl.yml."};
    }
    std::set<std::string> seen;
    for (const YAML::Node& account : root["accounts"]) {
      if (Status converted = convert_account(account, seen, out); !converted) return converted;
    }
    for (const auto& entry : root) {
      const auto key = entry.first.as<std::string>();
      if (key == "accounts" || key == "dataVersion" || entry.second.IsNull()) continue;
      out.leave_out(key, key == "globalWhiteRemoteAddresses" ? "clients there need a user too"
                                                             : "Keel has no such setting");
    }
    return {};
  } catch (const YAML::Exception& mistake) {
    return Error{Cause::invalid_argument,
                 fmt::format("line {}: {}. Correct its YAML.", mistake.mark.line + 1, mistake.msg)};
  }
}

}  // namespace keel::migration
