// `keel user`

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include "admin/users.hpp"
#include "cli/commands/commands.hpp"
#include "cli/framework/input_lines.hpp"
#include "cli/framework/remote.hpp"
#include "common/user_rules.hpp"
#include "kernel/outside_secret.hpp"
#include "kernel/text.hpp"

namespace keel::cli {
namespace {

constexpr const char* user_notes =
    "Separate the entries of a LIST with commas, as in 'orders,pay*,!payroll'.\n"
    "Give '' to empty a list.\n"
    "A secret's FILE holds the secret on one line. Give - as the FILE to read\n"
    "standard input.";

Result<std::string> secret_from_input() {
  constexpr std::size_t max_line_bytes = 4'096;
  InputLines input{max_line_bytes, /*is_raw=*/false};
  const Result<std::vector<std::string>> lines = input.next();
  if (!lines) return lines.error();
  std::string secret = lines->empty() ? "" : lines->front();
  absl::StripAsciiWhitespace(&secret);
  if (secret.empty()) return misuse("Standard input must hold the secret on its first line.");
  return secret;
}

/// `source` is "file" or "env", as in the configuration.
Setter secret_from(const char* source, std::optional<std::string>& target) {
  return parsed(target, [source, &target](const std::string& typed) -> Result<std::string> {
    if (target) return misuse("Give this secret only once.");
    const kernel::ConfigValue entry{
        .type = kernel::ConfigValue::Type::text, .key = source, .text = typed};
    if (entry.key == "file" && typed == "-") return secret_from_input();
    return kernel::read_outside_secret({.entries = {entry}});
  });
}

Option user_argument(std::string& name) {
  return {"user", "USER", "The user's name, which clients give as their access key",
          parsed(name,
                 [](const std::string& typed) -> Result<std::string> {
                   if (is_plain_user_name(typed)) return typed;
                   return misuse("Choose another: " + std::string{user_name_rule});
                 }),
          Times::once};
}

Option list_option(AccountChange& change, const std::string& key, std::string help) {
  const auto add = [&change, key](const std::string& typed) {
    std::vector<std::string>& list = change.lists[key];
    for (std::string entry : kernel::split(typed, ',')) {
      absl::StripAsciiWhitespace(&entry);
      if (!entry.empty()) list.push_back(std::move(entry));
    }
    return Status{};
  };
  return {"--" + absl::StrReplaceAll(key, {{"_", "-"}}), "LIST", std::move(help), add, Times::any};
}

std::vector<Option> user_options(AccountChange& change) {
  return {user_argument(change.name),
          {"--secret-file", "FILE", "Read the secret from this file",
           secret_from("file", change.secret)},
          {"--secret-env", "NAME", "Read the secret from this environment variable",
           secret_from("env", change.secret)},
          {"--second-secret-file", "FILE",
           "Read a second secret, which is also accepted, from this file",
           secret_from("file", change.second_secret)},
          {"--second-secret-env", "NAME", "Read the second secret from this environment variable",
           secret_from("env", change.second_secret)},
          list_option(change, "publish", "The topics that the user may send to"),
          list_option(change, "subscribe", "The topics that the user may read"),
          list_option(change, "groups", "The consumer groups that the user may use"),
          list_option(change, "manage_topics",
                      "The topics that the user may create, change and delete"),
          list_option(change, "manage_groups",
                      "The consumer groups that the user may create, change and delete"),
          list_option(change, "addresses",
                      "The addresses that the user may connect from, such as 10.0.0.0/8"),
          {"--observe", "true|false",
           "Whether the user may see all metrics, settings, offsets and members",
           parsed(change.observe, parse_boolean)},
          {"--admin", "true|false", "Whether the user may do everything",
           parsed(change.is_super, parse_boolean)},
          {"--enabled", "true|false", "Whether the user may log in",
           parsed(change.is_enabled, parse_boolean)}};
}

Command user_list() {
  return on_cluster(
      {.name = "list",
       .summary = "List the users stored in the log, and show where broker groups disagree",
       .notes = "Exits with 1 if the broker groups disagree, or if one of them cannot be\n"
                "asked.",
       .examples = {"keel user list"}},
      [](const Remote& remote) -> Status {
        const Result<admin::UserListing> listing = admin::list_users(remote.cluster);
        if (!listing) return listing.error();
        const Status shown = remote.show(listing->rows, "the log has no users");
        return shown ? listing->problem : shown;
      });
}

Command user_add() {
  const auto user = std::make_shared<AccountChange>();
  return on_cluster(
      {.name = "add",
       .summary = "Create a user on every broker group",
       .notes = user_notes,
       .examples = {"keel user add shop --secret-file shop.secret --publish 'orders,payments-*'"},
       .options = user_options(*user),
       .check = [user]() -> Status {
         if (user->secret) return {};
         return misuse("give the user a secret, with --secret-file or --secret-env.");
       }},
      [user](const Remote& remote) {
        return remote.confirm(admin::add_user(remote.cluster, *user),
                              "added user {user} on {brokers}");
      });
}

Command user_set() {
  const auto change = std::make_shared<AccountChange>();
  const auto drops_second = std::make_shared<bool>();
  std::vector<Option> options = user_options(*change);
  options.push_back({"--no-second-secret", "", "Remove the second secret", flag(*drops_second)});
  const auto check = [change, drops_second]() -> Status {
    if (*drops_second && change->second_secret)
      return misuse("give a second secret or --no-second-secret, not both.");
    if (*drops_second) change->second_secret = "";
    const bool has_change = change->secret || change->second_secret || change->is_super ||
                            change->is_enabled || change->observe || !change->lists.empty();
    return has_change ? Status{} : misuse("give at least one setting to change.");
  };
  return on_cluster(
      {.name = "set",
       .summary = "Change a user's secrets or rights on every broker group",
       .notes = std::string{"Settings that you do not give stay as they are.\n"} + user_notes,
       .examples = {"keel user set shop --subscribe orders --groups billing",
                    "keel user set shop --second-secret-file new.secret"},
       .options = std::move(options),
       .check = check},
      [change](const Remote& remote) {
        return remote.confirm(admin::set_user(remote.cluster, *change),
                              "set user {user} on {brokers}");
      });
}

Command user_delete() {
  const auto name = std::make_shared<std::string>();
  return on_cluster({.name = "delete",
                     .summary = "Delete a user on every broker group",
                     .examples = {"keel user delete shop"},
                     .options = {user_argument(*name)}},
                    [name](const Remote& remote) {
                      return remote.confirm(admin::delete_user(remote.cluster, *name),
                                            "deleted user {user} on {brokers}");
                    });
}

}  // namespace

Command user_command() {
  return {.name = "user",
          .summary = "Work with the users that are stored in the brokers' log",
          .subcommands = {user_list(), user_add(), user_set(), user_delete()}};
}

}  // namespace keel::cli
