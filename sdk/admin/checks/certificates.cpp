// Certificates that have expired, or soon will.

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "admin/findings.hpp"
#include "security/certificate.hpp"

namespace keel::admin {

void check_certificates(Cluster& cluster, const Survey& survey, Findings& findings) {
  std::vector<std::string> addresses = cluster.session().name_servers();
  for (const Json& replica : survey.replicas) {
    if (replica.value("state", "") == "up") addresses.push_back(replica.value("address", ""));
  }
  std::map<std::string, std::future<Result<JsonDocument>>> answers;
  for (const std::string& address : addresses) {
    answers[address] = cluster.session().begin(
        address, requests::Plain{RequestCode::keel_certificates}, remoting::read_body);
  }

  // Nodes often share a file, such as that of the authorities, and then they share a finding.
  std::map<std::pair<bool, std::string>, std::vector<std::string>> nodes_by_evidence;
  for (auto& [address, future] : answers) {
    const Result<JsonDocument> answer = future.get();
    // Apache's nodes do not know the request, and other checks report a node that is down.
    if (!answer) continue;
    const TimeMs now = (*answer)["now"].as<TimeMs>().value_or(0);
    for (const JsonValue entry : (*answer)["certificates"].items()) {
      const CertificateExpiry one{std::string{entry["file"].text()},
                                  std::string{entry["subject"].text()},
                                  entry["expires"].as<TimeMs>().value_or(0)};
      if (one.expires >= now + security::expiry_warning_ms) continue;
      nodes_by_evidence[{one.expires < now, security::describe_expiry(one, now)}].push_back(
          address);
    }
  }
  for (const auto& [key, nodes] : nodes_by_evidence) {
    findings.push_back({key.first ? "expired certificate" : "expiring certificate",
                        absl::StrJoin(nodes, ", "), fmt::format("In use there, {}.", key.second),
                        "Replace or remove it in that file, and send SIGHUP to the node."});
  }
}

}  // namespace keel::admin
