// The users that live in the log. Each broker group has its own, so these go to all of them.
#pragma once

#include "admin/cluster.hpp"
#include "admin/finding.hpp"
#include "common/services/accounts.hpp"

namespace keel::admin {

struct UserListing {
  /// One for each user, or one for each version of it where broker groups disagree.
  Json rows = Json::array();
  /// The users that are not the same on all broker groups that answered.
  Findings differences = {};
  /// Whether every broker group has answered.
  bool is_complete = true;
  /// Names the broker groups that could not be asked, and the users on which they disagree.
  Status problem = {};
};

Result<UserListing> list_users(Cluster& cluster);

// Each changes every broker group that it can. Its error names the others, and the same call can
// then be made again. An add changes nothing unless the first broker group by name accepts it, so
// of two different adds at once only one takes effect.
Result<Json> add_user(Cluster& cluster, const AccountChange& user);
Result<Json> set_user(Cluster& cluster, const AccountChange& change);
Result<Json> delete_user(Cluster& cluster, const std::string& name);

}  // namespace keel::admin
