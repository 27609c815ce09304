#include "admin/doctor.hpp"

#include "admin/findings.hpp"

namespace keel::admin {
namespace {

Findings visible_at_once(const Survey& survey) {
  Findings findings;
  check_brokers(survey, findings);
  check_members(survey, findings);
  check_reads(survey, findings);
  check_retention(survey, findings);
  check_retention_agrees(survey, findings);
  check_archives(survey, findings);
  return findings;
}

bool is_worth_watching(const Survey& survey) {
  Findings findings = visible_at_once(survey);
  check_replicas(survey, survey, findings);
  check_owners(survey, survey, findings);
  return !findings.empty() || std::ranges::any_of(survey.groups, [](const auto& group) {
    return std::ranges::any_of(group.second.positions, [](const auto& entry) {
      const QueuePosition& position = entry.second;
      return position.lag() > 0 || position.is_out_of_order;
    });
  });
}

Json findings_json(const Findings& findings) {
  Json rows = Json::array();
  for (const auto& [problem, subject, evidence, fix] : findings) {
    rows.push_back(
        {{"problem", problem}, {"subject", subject}, {"evidence", evidence}, {"fix", fix}});
  }
  return rows;
}

}  // namespace

Result<Json> diagnose(Cluster& cluster, FunctionRef<void()> watch) {
  const Result<Survey> before = take_survey(cluster, Detail::full);
  if (!before) return before.error();
  Findings expiring;
  check_certificates(cluster, *before, expiring);
  Findings of_users;
  check_users(cluster, *before, of_users);
  if (expiring.empty() && of_users.empty() && !is_worth_watching(*before)) return Json::array();
  watch();
  const Result<Survey> after = take_survey(cluster, Detail::full);
  if (!after) return after.error();

  Findings findings = visible_at_once(*after);
  check_replicas(*before, *after, findings);
  check_owners(*before, *after, findings);
  check_progress(cluster, *before, *after, findings);
  check_users(cluster, *after, findings);
  findings.insert(findings.end(), expiring.begin(), expiring.end());
  return findings_json(findings);
}

Result<Json> diagnose_quickly(Cluster& cluster) {
  const Result<Survey> survey = take_survey(cluster, Detail::brief);
  if (!survey) return survey.error();
  Findings findings = visible_at_once(*survey);
  check_users(cluster, *survey, findings);
  check_certificates(cluster, *survey, findings);
  return findings_json(findings);
}

}  // namespace keel::admin
