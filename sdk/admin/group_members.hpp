// A consumer group's running members, and which queues they own.
#pragma once

#include <optional>

#include "admin/groups.hpp"
#include "admin/progress.hpp"

namespace keel::admin {

struct MemberList {
  struct Member {
    Json description;
    /// A broker to which this member is connected.
    Broker broker;
    /// A gRPC consumer owns no queues, and cannot be asked about any.
    bool uses_grpc = false;
    /// Unset until it has been asked, and if it cannot be.
    std::optional<bool> answers = {};
  };

  /// By client id.
  std::map<std::string, Member> members;
  /// By topic.
  std::map<std::string, Json> subscriptions;
  /// The client ids of the members that say they own each queue.
  std::map<Queue, std::vector<std::string>> claims;
};

Result<MemberList> members_of(Cluster& cluster, const std::vector<Broker>& brokers,
                              const std::string& group);

/// Members allocate for themselves, so only they know their queues. It fills in `answers` and
/// `claims`, and waits at most `patience` for all of them.
void ask_for_queues(Cluster& cluster, const std::string& group, client::Duration patience,
                    MemberList& member_list);

/// A row for each member.
Json members_json(const MemberList& member_list);

/// "owners" and "silent_owners". A member that does not say what it owns counts as the owner of the
/// queues that it has locked or was the last to pull.
Json owners_json(const MemberList& member_list, const Queue& queue, const QueuePosition& position);

/// Fails with the cause `invalid_argument` if the group has members.
Status check_stopped(Cluster& cluster, const Group& group, const std::string& name);

}  // namespace keel::admin
