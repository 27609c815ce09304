// Problems of brokers and their topics.

#include <fmt/core.h>

#include <keel/names.hpp>
#include <keel/services/catalog.hpp>
#include <set>

#include "admin/findings.hpp"

namespace keel::admin {
namespace {

std::string replica_title(const Json& replica) {
  return fmt::format("replica {} of broker {}",
                     replica.value("replica", replica["id"].get<std::int64_t>()),
                     replica["broker"].get<std::string>());
}

void check_disk(const Json& replica, Findings& findings) {
  const auto mebibytes = [&](const char* key) { return replica.value(key, std::int64_t{0}) >> 20; };
  const std::int64_t total = mebibytes("disk_total_bytes");
  if (total == 0 || mebibytes("disk_free_bytes") - mebibytes("disk_reserve_bytes") >= total / 20)
    return;
  findings.push_back(
      {"low disk", replica_title(replica),
       fmt::format("{} of {} MiB are free, and sends stop at {} MiB.", mebibytes("disk_free_bytes"),
                   total, mebibytes("disk_reserve_bytes")),
       "Free some space, or lower retention or retention_size in its storage's table. A topic's "
       "own retention frees none of the log. If the archive is behind, mend that first."});
}

void check_plugins(const Json& replica, Findings& findings) {
  const Json faults = replica.value("plugin_faults", Json::object());
  for (const auto& [plugin, reason] : faults.items()) {
    findings.push_back(
        {"stuck or disabled plugin", fmt::format("{} on {}", plugin, replica_title(replica)),
         reason.get<std::string>(),
         "Correct the plugin, try it with `keel plugin check`, and send the broker SIGHUP."});
  }
}

void check_topics(const Survey::Master& master, Findings& findings) {
  for (const auto& [name, settings] : master.topics) {
    const int permissions = settings.value("perm", 0);
    const int written =
        (permissions & permission::write) != 0 ? settings.value("writeQueueNums", 0) : 0;
    const int read = (permissions & permission::read) != 0 ? settings.value("readQueueNums", 0) : 0;
    // RocketMQ 4 makes dead-letter topics that way.
    if (written <= read || name.starts_with(dead_letter_prefix)) continue;
    findings.push_back(
        {"unreadable queues", fmt::format("topic {} on {}", name, master.broker.name),
         fmt::format("Producers write to {} queues, and consumers can read {}.", written, read),
         fmt::format("Run `keel topic update {} --queues {} --access read_write`.", name,
                     written)});
  }
}

/// Such a replica has answered, and its fault is a finding of its own.
bool has_archive_fault(const Survey& survey, const Json& replica) {
  return std::ranges::any_of(survey.archives, [&](const Survey::Archive& archive) {
    return replica["broker"] == archive.broker && !archive.state.fault.empty() &&
           replica.value("replica", replica["id"].get<std::int64_t>()) == archive.replica;
  });
}

/// -1 if it is not there, or did not answer.
std::int64_t log_end_of(const Survey& survey, const Json& broker, const Json& id) {
  for (const Json& replica : survey.replicas) {
    if (replica["broker"] == broker && replica["id"] == id)
      return replica.value("log_end", std::int64_t{-1});
  }
  return -1;
}

}  // namespace

void check_brokers(const Survey& survey, Findings& findings) {
  findings.insert(findings.end(), survey.member_findings.begin(), survey.member_findings.end());
  std::set<std::string> leaderless;
  for (const Json& replica : survey.replicas)
    leaderless.insert(replica["broker"].get<std::string>());
  for (const Json& replica : survey.replicas) {
    if (replica["role"] == "master") leaderless.erase(replica["broker"].get<std::string>());
    if (replica["state"] != "up" && !has_archive_fault(survey, replica)) {
      findings.push_back(
          {"unreachable address", replica_title(replica),
           fmt::format("Clients are told to dial {}, but from here: {}",
                       replica["address"].get<std::string>(), replica.value("error", "")),
           "If it is running, set advertise under [broker] to an address that clients can reach."});
    }
    if (replica.contains("refusal")) {
      findings.push_back({"sends refused", replica_title(replica), replica["refusal"],
                          "See its log, and that of its replicas."});
    }
    check_disk(replica, findings);
    check_plugins(replica, findings);
  }
  for (const std::string& broker : leaderless) {
    findings.push_back({"no master", "broker " + broker, "The name server lists only its slaves.",
                        "Start its master, or with failover, see that etcd is up."});
  }
  for (const auto& [name, master] : survey.masters) check_topics(master, findings);
}

void check_replicas(const Survey& before, const Survey& after, Findings& findings) {
  for (const Json& replica : after.replicas) {
    const std::int64_t own_end = replica.value("log_end", std::int64_t{-1});
    if (replica["role"] == "master" || own_end < 0 ||
        own_end >= log_end_of(before, replica["broker"], master_id)) {
      continue;
    }
    findings.push_back(
        {"lagging replica", replica_title(replica),
         fmt::format("It lacks what its master had when the watch began, and is {} bytes behind.",
                     log_end_of(after, replica["broker"], master_id) - own_end),
         "See its log for why it cannot follow. If it is only slow, check its disk and network."});
  }
}

}  // namespace keel::admin
