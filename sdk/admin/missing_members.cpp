#include "admin/missing_members.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <future>
#include <map>
#include <set>

namespace keel::admin {
namespace {

/// What the replicas of one broker group have said.
struct GroupViews {
  std::string cluster;
  /// Null unless it has a master that has said what it knows.
  Json master = {};
  bool has_master = false;
  std::set<std::int64_t> listed = {};
  std::set<std::int64_t> known = {};
};

/// In routes the master has id 0, so a follower whose own id is 0 has the one past the largest.
std::int64_t own_id_of(const Json& follower_row) {
  constexpr std::int64_t id_in_place_of_zero = 65'536;
  return follower_row["id"].get<std::int64_t>() % id_in_place_of_zero;
}

class Comparison {
 public:
  explicit Comparison(Health& health) : health_(health) {}

  /// `view` is null for a replica that does not answer, or that is not Keel's.
  void add_replica(Json& row, const Json& view) {
    GroupViews& group =
        groups_.try_emplace(row["broker"], GroupViews{row["cluster"]}).first->second;
    if (row["role"] == "master") {
      group.has_master = true;
      group.master = view;
    } else {
      group.listed.insert(own_id_of(row));
    }
    if (view.is_null()) return;
    if (view.contains("id")) {
      row["replica"] = view["id"];
      group.listed.insert(view["id"].get<std::int64_t>());
    }
    for (const Json& id : view["knownReplicas"]) group.known.insert(id.get<std::int64_t>());
    for (const Json& name : view["knownBrokerGroups"]) known_groups_.emplace(name, row["cluster"]);
    add_outside_problems(row, view);
  }

  /// Call it once all replicas have been added.
  void judge_follower(Json& row, const Json& view) {
    const GroupViews& group = groups_.at(row["broker"]);
    if (row["role"] == "master" || row["state"] != "up" || !group.has_master) return;
    // Either side may run release 0.1.0, which has no view.
    if (group.master.is_null() && view.is_null()) return;
    const std::int64_t id = own_id_of(row);
    const std::string reason = view.is_null() ? "" : view.value("problem", "");
    row["in_sync"] = group.master.is_null() ? reason.empty() && view["hasCaughtUp"] == true
                                            : follower_of(group, id).value("isInSync", false);
    if (row["in_sync"] == true) return;
    const std::string subject = replica_name(row["broker"], id);
    if (!reason.empty())
      return add(row, {"replica cannot follow", subject, reason, "See its log."});
    // The doctor watches whether it catches up, so this is no finding.
    note(row, subject + " is not in sync yet.");
  }

  void add_missing() {
    for (const auto& [name, group] : groups_) {
      // The id of a master that has not answered is not known.
      if (group.has_master && group.master.is_null()) continue;
      const auto known = group.has_master
                             ? group.master["knownReplicas"].get<std::set<std::int64_t>>()
                             : group.known;
      for (const std::int64_t id : known) {
        if (!group.listed.contains(id)) add_missing_replica(name, group, id);
      }
    }
    for (const auto& [name, cluster] : known_groups_) {
      if (groups_.contains(name)) continue;
      add(missing_row(cluster, name),
          {"missing broker group", "broker " + name, "The name server lists none of its replicas.",
           fmt::format("Start it. If it runs, its log says why it cannot register. If it is gone "
                       "for good, run `keel cluster forget {}`.",
                       name)});
    }
  }

 private:
  static std::string replica_name(const std::string& broker, std::int64_t id) {
    return fmt::format("replica {} of broker {}", id, broker);
  }

  static Json follower_of(const GroupViews& group, std::int64_t id) {
    if (group.master.is_null()) return Json::object();
    for (const Json& follower : group.master["followers"]) {
      if (follower["id"] == id) return follower;
    }
    return Json::object();
  }

  void add_outside_problems(Json& row, const Json& view) {
    const std::string broker = row["broker"];
    if (view.contains("electionsProblem")) {
      add(row, {"etcd unreachable", "broker " + broker, view["electionsProblem"],
                "Start etcd, or correct its settings. Until then no new master can be elected."});
    }
    for (const auto& [address, reason] : view["nameServerProblems"].items()) {
      add(row,
          {"name server unreachable", "name server " + address,
           fmt::format("Broker {} cannot register there: {}", broker, reason.get<std::string>()),
           "Start it, or take it out of nameservers under [broker]."});
    }
  }

  void add_missing_replica(const std::string& broker, const GroupViews& group, std::int64_t id) {
    Json& row = missing_row(group.cluster, broker);
    row["replica"] = id;
    if (follower_of(group, id).value("isConnected", false)) {
      row["state"] = "unlisted";
      return add(row, {"unlisted replica", replica_name(broker, id),
                       "It is connected to its master, but the name server does not list it.",
                       "Wait, if it is stopping or making its first copy. Otherwise see its log."});
    }
    add(row, {"missing replica", replica_name(broker, id), "The name server does not list it.",
              fmt::format(
                  "Start it. If it runs, its log says why it cannot join, such as a wrong secret. "
                  "If it is gone for good, run `keel cluster forget {} --replica {}`.",
                  broker, id)});
  }

  Json& missing_row(const std::string& cluster, const std::string& broker) {
    health_.replicas.push_back({{"cluster", cluster},
                                {"broker", broker},
                                {"id", nullptr},
                                {"role", nullptr},
                                {"address", nullptr},
                                {"state", "missing"}});
    return health_.replicas.back();
  }

  void add(Json& row, Finding finding) {
    if (!finding.evidence.ends_with('.')) finding.evidence += '.';
    note(row, fmt::format("{}: {}. {} {}", finding.subject, finding.problem, finding.evidence,
                          finding.fix));
    const auto is_same = [&](const Finding& other) {
      return other.problem == finding.problem && other.subject == finding.subject;
    };
    if (std::ranges::none_of(health_.findings, is_same))
      health_.findings.push_back(std::move(finding));
  }

  void note(Json& row, const std::string& text) {
    row["problems"].push_back(text);
    if (std::ranges::count(health_.problems, text) == 0) health_.problems.push_back(text);
  }

  Health& health_;
  std::map<std::string, GroupViews> groups_;
  /// The cluster of each, by its name.
  std::map<std::string, std::string> known_groups_;
};

}  // namespace

void add_missing_members(Cluster& cluster, Health& health) {
  std::map<std::size_t, std::future<Result<JsonDocument>>> answers;
  for (std::size_t i = 0; i < health.replicas.size(); ++i) {
    if (health.replicas[i]["state"] != "up") continue;
    answers[i] = cluster.session().begin(health.replicas[i]["address"].get<std::string>(),
                                         requests::Plain{RequestCode::keel_cluster_view},
                                         remoting::read_body);
  }
  std::vector<Json> views(health.replicas.size());
  for (auto& [i, answer] : answers) {
    const Result<JsonDocument> view = answer.get();
    if (view) views[i] = from_dialect(view->root());
    if (!view && view.error().cause != Cause::unsupported)
      health.problems.push_back(view.error().message);
  }

  Comparison comparison{health};
  for (std::size_t i = 0; i < views.size(); ++i)
    comparison.add_replica(health.replicas[i], views[i]);
  for (std::size_t i = 0; i < views.size(); ++i)
    comparison.judge_follower(health.replicas[i], views[i]);
  comparison.add_missing();
}

}  // namespace keel::admin
