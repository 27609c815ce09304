#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>
#include <yaml-cpp/yaml.h>

#include <map>
#include <set>

#include "common/system_topics.hpp"
#include "kernel/config.hpp"
#include "migration/conversion.hpp"

namespace keel::migration {
namespace {

/// What an account may do with topics, or with groups.
struct Rights {
  std::string fallback;
  /// By name. RocketMQ keeps the last entry of each.
  std::map<std::string, std::string> entries;
};

/// RocketMQ takes any other word as DENY.
std::string known_word(const std::string& given, const std::string& user, Conversion& out) {
  std::string word{absl::StripAsciiWhitespace(given)};
  if (word == "PUB" || word == "SUB" || word == "PUB|SUB" || word == "SUB|PUB") return word;
  if (word != "DENY") {
    out.warn(fmt::format(
        "RocketMQ reads \"{:.64}\" in the account of {} as DENY, and so it is converted", word,
        user));
  }
  return "DENY";
}

Result<Rights> read_rights(const YAML::Node& fallback, const YAML::Node& entries,
                           const std::string& user, Conversion& out) {
  const bool has_fallback = fallback && !fallback.IsNull();
  Rights rights{known_word(has_fallback ? fallback.as<std::string>() : "DENY", user, out)};
  for (const YAML::Node& entry : entries) {
    const std::vector<std::string> parts =
        absl::StrSplit(entry.as<std::string>(), '=', absl::SkipEmpty{});
    if (parts.size() != 2) {
      return Error{
          Cause::invalid_argument,
          fmt::format(
              "RocketMQ cannot read the entry on line {} either. Write it as in orders=PUB.",
              entry.Mark().line + 1)};
    }
    const std::string name{absl::StripAsciiWhitespace(parts[0])};
    if (is_valid_name(name, max_topic_bytes)) {
      rights.entries[name] = known_word(parts[1], user, out);
    } else {
      out.warn(
          fmt::format("RocketMQ has no patterns, so \"{:.200}\" in the account of {} matches "
                      "nothing, and is left out",
                      name, user));
    }
  }
  return rights;
}

/// The default, and then the names that differ from it.
std::vector<std::string> names_with(std::string_view right, const Rights& rights) {
  const auto grants = [right](const std::string& word) {
    return word.find(right) != std::string::npos;
  };
  const bool is_default = grants(rights.fallback);
  std::vector<std::string> names;
  if (is_default) names.emplace_back("*");
  for (const auto& [name, word] : rights.entries) {
    if (grants(word) != is_default) names.push_back((is_default ? "!" : "") + name);
  }
  return names;
}

Status convert_rights(const YAML::Node& account, const std::string& user, const std::string& table,
                      Conversion& out) {
  Result<Rights> topics =
      read_rights(account["defaultTopicPerm"], account["topicPerms"], user, out);
  if (!topics) return topics.error();
  Result<Rights> groups =
      read_rights(account["defaultGroupPerm"], account["groupPerms"], user, out);
  if (!groups) return groups.error();
  // RocketMQ keeps a group's entry under the name of its retry topic, and reads the topics last.
  std::erase_if(topics->entries, [&](const auto& entry) {
    if (!entry.first.starts_with(retry_prefix)) return false;
    groups->entries[entry.first.substr(retry_prefix.size())] = entry.second;
    return true;
  });

  std::vector<std::string> publish = names_with("PUB", *topics);
  // RocketMQ lets every user answer a request.
  if (publish.empty() || publish.front() != "*")
    publish.push_back(fmt::format("*{}", reply_topic_suffix));
  for (const auto& [key, names] : {std::pair{"publish", publish},
                                   {"subscribe", names_with("SUB", *topics)},
                                   {"groups", names_with("SUB", *groups)}}) {
    if (!names.empty()) out.set(table, key, to_toml_list(names));
  }
  return {};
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
  if (account["admin"].as<bool>(false)) {
    out.set(table, "admin", "true");
    if (account["topicPerms"] || account["groupPerms"]) {
      out.leave_out("the limits on " + name, "an admin may do everything");
    }
  }
  if (Status granted = convert_rights(account, name, table, out); !granted) return granted;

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
