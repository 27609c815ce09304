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

Result<Visits> visit_masters(Cluster& cluster, FunctionRef<Status(const Broker&)> visit) {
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
  return report_of(visit_masters(cluster, put), change.name);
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
  if (!visits->failures.empty())
    problems.push_back("some broker groups have not listed their users." + visits->failures);
  for (const auto& [name, versions] : by_name) {
    std::vector<std::string> lacking = visits->done;
    for (const auto& [user, brokers] : versions) {
      listing.rows.push_back(user_row(user));
      listing.rows.back()["brokers"] = brokers;
      for (const std::string& broker : brokers) std::erase(lacking, broker);
    }
    if (versions.size() > 1) {
      problems.push_back(fmt::format(
          "broker groups disagree on user \"{0}\". Run `keel user set {0}` with what it should be.",
          name));
    }
    if (lacking.empty()) continue;
    problems.push_back(fmt::format("user \"{}\" is missing on {}. Add it again, or delete it.",
                                   name, fmt::join(lacking, ", ")));
  }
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
