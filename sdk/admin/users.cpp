#include "admin/users.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <keel/function_ref.hpp>

#include "common/user_rules.hpp"
#include "remoting/requests/nodes.hpp"
#include "remoting/requests/users.hpp"

namespace keel::admin {
namespace {

/// The address of each broker group's master, by its name. A broker group that has stopped is
/// included, because it would come back with its old users.
Result<std::map<std::string, Result<std::string>>> all_masters(Cluster& cluster) {
  const Result<std::vector<BrokerSet>> sets = cluster.session().brokers();
  if (!sets) return sets.error();
  if (sets->empty())
    return Error{Cause::unavailable, "no broker has registered with the name server. Start one."};
  std::map<std::string, Result<std::string>> masters;
  for (const BrokerSet& set : *sets)
    masters.emplace(set.identity.name, client::address_of(set, Replica::master));
  for (const std::string& name : cluster.absent_broker_groups()) {
    masters.emplace(
        name,
        Error{Cause::unavailable,
              fmt::format("it is not running. Start it, or run `keel cluster forget {}`.", name)});
  }
  return masters;
}

struct Visits {
  std::vector<std::string> done;
  /// A sentence for each of the other broker groups.
  std::string failures;
  Cause cause = Cause::internal;
};

/// Goes in the order of their names. With `first_decides`, it stops if the first one fails.
Result<Visits> visit_masters(Cluster& cluster, FunctionRef<Status(const Broker&)> visit,
                             bool first_decides = false) {
  const auto masters = all_masters(cluster);
  if (!masters) return masters.error();
  Visits visits;
  for (const auto& [name, address] : *masters) {
    const Status outcome = address ? visit({.name = name, .address = *address}) : address.error();
    if (outcome) {
      visits.done.push_back(name);
      continue;
    }
    visits.failures += fmt::format(" {}: {}", name, outcome.error().message);
    visits.cause = outcome.error().cause;
    if (first_decides && visits.done.empty()) break;
  }
  return visits;
}

Result<Json> report_of(const Result<Visits>& visits, const std::string& user) {
  if (!visits) return visits.error();
  if (visits->failures.empty()) return Json{{"user", user}, {"brokers", visits->done}};
  if (visits->done.empty()) {
    return Error{visits->cause,
                 fmt::format("no broker group has changed user \"{}\".{}", user, visits->failures)};
  }
  return Error{
      visits->cause,
      fmt::format("user \"{}\" is changed on {}, but not everywhere. Remove "
                  "the cause, and run the same command again. If another command ran at the same "
                  "time, see `keel user list`, and correct it with `keel user set`.{}",
                  user, fmt::join(visits->done, ", "), visits->failures)};
}

Result<Json> users_on(Cluster& cluster, const Broker& broker) {
  const Result<JsonDocument> users = cluster.read(broker, requests::CopyAccounts{});
  if (!users) return users.error();
  return from_dialect(users->root());
}

Json user_json(const AccountChange& change) {
  Json json{{"changed_at", client::wall_clock().time_since_epoch().count()}};
  if (change.secret) json["password"] = *change.secret;
  if (change.second_secret) json["second_secret"] = *change.second_secret;
  if (change.is_super) json["userType"] = *change.is_super ? "Super" : "Normal";
  if (change.is_enabled) json["userStatus"] = *change.is_enabled ? "enable" : "disable";
  if (change.observe) json["observe"] = *change.observe;
  for (const auto& [key, list] : change.lists) json[key] = list;
  return json;
}

Result<Json> put_user(Cluster& cluster, const AccountChange& change, bool is_new) {
  const Json json = user_json(change);
  const std::string body = to_text(json);
  // Bytes that are not UTF-8 would be replaced on the way, and the secret would then be another.
  if (Json::parse(body) != json) {
    return Error{Cause::invalid_argument, "a secret and each name must be UTF-8 text."};
  }
  const auto put = [&](const Broker& broker) {
    return cluster.change(broker, requests::PutUser{change.name, is_new, body});
  };
  return report_of(visit_masters(cluster, put, /*first_decides=*/is_new), change.name);
}

/// Without the secrets, which a caller with read_secrets has been given.
Json user_row(const Json& user) {
  const auto time_of = [&](const char* key) {
    return time_json(client::Time{client::Duration{user.value(key, TimeMs{0})}});
  };
  Json row{{"user", user["username"]},
           {"enabled", user["userStatus"] == "enable"},
           {"admin", user["userType"] == "Super"},
           {"observe", user.value("observe", false)}};
  for (const RightsList& list : rights_lists) row[list.key] = user.value(list.key, Json::array());
  std::size_t rules = 0;
  for (const Json& policy : user["policies"]) rules += policy["entries"].size();
  row["rules"] = rules;
  row["secret_set"] = time_of("secret_set_at");
  row["second_secret_set"] = time_of("second_secret_set_at");
  return row;
}

/// The broker groups that have a user in one form.
struct UserVersion {
  Json user;
  std::vector<std::string> brokers = {};
};

void add_version(std::vector<UserVersion>& versions, Json user, const std::string& broker) {
  // The order of rules does not matter.
  for (Json& policy : user["policies"])
    std::sort(policy["entries"].begin(), policy["entries"].end());
  const auto same = std::ranges::find(versions, user, &UserVersion::user);
  (same == versions.end() ? versions.emplace_back(UserVersion{std::move(user)}) : *same)
      .brokers.push_back(broker);
}

/// `lacking` starts as all broker groups that have answered.
void find_differences(const std::string& name, const std::vector<UserVersion>& versions,
                      std::vector<std::string> lacking, Findings& differences) {
  std::vector<std::string> sides;
  for (const UserVersion& version : versions) {
    sides.push_back(fmt::format("{}", fmt::join(version.brokers, ", ")));
    for (const std::string& broker : version.brokers) std::erase(lacking, broker);
  }
  if (versions.size() > 1) {
    differences.push_back(
        {"user differs", name,
         fmt::format("Broker groups disagree on user \"{}\": one version is on {}.", name,
                     fmt::join(sides, ", and another on ")),
         fmt::format("Run `keel user set {} --secret-file FILE`, with the rights that it should "
                     "have. `keel user list` shows each version.",
                     name)});
  }
  if (lacking.empty()) return;
  differences.push_back(
      {"user missing", name,
       fmt::format("The user \"{}\" is missing on {}.", name, fmt::join(lacking, ", ")),
       fmt::format("Run `keel user add {0}` with its secret and rights, or `keel user delete {0}`.",
                   name)});
}

}  // namespace

Result<UserListing> list_users(Cluster& cluster) {
  std::map<std::string, std::vector<UserVersion>> by_name;
  const Result<Visits> visits = visit_masters(cluster, [&](const Broker& broker) -> Status {
    const Result<Json> users = users_on(cluster, broker);
    if (!users) return users.error();
    for (const Json& user : *users)
      add_version(by_name[user["username"].get<std::string>()], user, broker.name);
    return {};
  });
  if (!visits) return visits.error();
  if (visits->done.empty())
    return Error{visits->cause, "no broker group has listed its users." + visits->failures};

  UserListing listing;
  std::vector<std::string> problems;
  listing.is_complete = visits->failures.empty();
  if (!listing.is_complete)
    problems.push_back("some broker groups have not listed their users." + visits->failures);
  for (const auto& [name, versions] : by_name) {
    for (const auto& [user, brokers] : versions) {
      listing.rows.push_back(user_row(user));
      listing.rows.back()["brokers"] = brokers;
    }
    find_differences(name, versions, visits->done, listing.differences);
  }
  for (const Finding& difference : listing.differences)
    problems.push_back(difference.evidence + ' ' + difference.fix);
  if (!problems.empty())
    listing.problem = Error{Cause::unavailable, fmt::format("{}", fmt::join(problems, " "))};
  return listing;
}

Result<Json> add_user(Cluster& cluster, const AccountChange& user) {
  return put_user(cluster, user, /*is_new=*/true);
}

Result<Json> set_user(Cluster& cluster, const AccountChange& change) {
  return put_user(cluster, change, /*is_new=*/false);
}

Result<Json> delete_user(Cluster& cluster, const std::string& name) {
  bool is_known = false;
  const Result<Visits> visits = visit_masters(cluster, [&](const Broker& broker) {
    const Result<Json> users = users_on(cluster, broker);
    // A caller may be allowed to delete users and not to list them.
    is_known = is_known || !users || std::ranges::any_of(*users, [&](const Json& user) {
                 return user["username"] == name;
               });
    return cluster.change(broker, requests::DeleteUser{name});
  });
  if (is_known || !visits || !visits->failures.empty()) return report_of(visits, name);
  return Error{Cause::not_found,
               fmt::format("no broker group has a user \"{}\". See `keel user list`.", name)};
}

}  // namespace keel::admin
