// The doctor's checks.
#pragma once

#include "admin/finding.hpp"
#include "admin/survey.hpp"

namespace keel::admin {

/// These checks need one survey.
void check_archives(const Survey& survey, Findings& findings);
void check_retention_agrees(const Survey& survey, Findings& findings);
void check_brokers(const Survey& survey, Findings& findings);
void check_members(const Survey& survey, Findings& findings);
void check_certificates(Cluster& cluster, const Survey& survey, Findings& findings);
void check_users(Cluster& cluster, const Survey& survey, Findings& findings);
void check_retention(const Survey& survey, Findings& findings);
void check_reads(const Survey& survey, Findings& findings);

/// These checks compare two surveys, taken some time apart.
void check_replicas(const Survey& before, const Survey& after, Findings& findings);
void check_owners(const Survey& before, const Survey& after, Findings& findings);
void check_progress(Cluster& cluster, const Survey& before, const Survey& after,
                    Findings& findings);

}  // namespace keel::admin
