// What every command that talks to a cluster shares.
#pragma once

#include "admin/cluster.hpp"
#include "cli/framework/grammar.hpp"

namespace keel::cli {

using admin::Json;

struct Remote {
  admin::Cluster& cluster;
  bool wants_json = false;

  /// Each prints the answer, or returns its error. Without --json it prints tables, or `if_empty`.
  Status show(const Result<Json>& answer, std::string_view if_empty = {}) const;
  /// Without --json it prints `sentence`, in which {name} stands for that member, and {name:s} for
  /// its plural.
  Status confirm(const Result<Json>& answer, std::string_view sentence) const;
};

/// Adds the options that name a cluster, and --json.
Command on_cluster(Command command, std::function<Status(const Remote&)> run);

/// Sends one request to the master of every broker group, and returns their names as "brokers".
Result<Json> on_every_master(admin::Cluster& cluster, const auto& request) {
  const auto brokers = cluster.brokers(admin::Replica::master);
  if (!brokers) return brokers.error();
  for (const admin::Broker& broker : *brokers) {
    if (const Status done = cluster.change(broker, request); !done) return done.error();
  }
  return Json{{"brokers", admin::names_json(*brokers)}};
}

inline constexpr const char* needs_test_controls =
    "This command needs test_controls = true under [broker].";

/// Each checks the name as it is typed.
Setter topic_name(std::string& target);
Setter group_name(std::string& target);

}  // namespace keel::cli
