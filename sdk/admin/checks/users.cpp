// Users in the log that differ between broker groups.

#include "admin/users.hpp"

#include "admin/findings.hpp"

namespace keel::admin {

void check_users(Cluster& cluster, const Survey& survey, Findings& findings) {
  if (survey.masters.size() < 2) return;
  const Result<UserListing> listing = list_users(cluster);
  // Apache's brokers do not know the request, and the caller need not have the right to make it.
  if (!listing) return;
  findings.insert(findings.end(), listing->differences.begin(), listing->differences.end());
}

}  // namespace keel::admin
