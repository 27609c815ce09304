#pragma once

#include <map>
#include <mutex>

#include <deque>
#include "broker/catalog/catalog_manager.hpp"
#include "broker/consume/start_rule.hpp"
#include "broker/groups/members.hpp"

namespace keel::broker {

struct SubscriptionEdit;

/// Keeps which member of a lite group subscribes to which lite topics. The subscriptions are rows
/// of the log, so delivery goes on at once after a restart or a failover.
///
/// Threading: any thread that may wait for the disk.
class LiteSubscriptions {
 public:
  LiteSubscriptions(BrokerLog& log, const MessageReader& messages, CatalogManager& catalog,
                    const StartRule& start_rule, Members& members)
      : log_(log),
        messages_(messages),
        catalog_(catalog),
        start_rule_(start_rule),
        members_(members) {}

  /// As in keel/services/lite_topics.hpp.
  Status change(const LiteChange& change);
  Result<LiteMember> member(std::string_view group, const std::string& client_id) const;

  /// A scheduler task: ends the subscriptions of members that have fallen silent.
  TimeMs expire(TimeMs now);

 private:
  struct Heard {
    TimeMs last = 0;
    /// The names that the member has just added or removed, oldest first.
    std::deque<std::pair<TimeMs, std::string>> changed = {};
  };

  void hear(const LiteSubscribers::Member& member, const LiteChange& change);
  /// Sorted.
  std::vector<std::string> just_changed(const LiteSubscribers::Member& member);
  /// Creates the group on its first use, and records that it reads the parent.
  Result<ReadAccess> admit(const LiteChange& change);
  Result<OffsetsByQueue> offsets_at(const std::string& parent, TimeMs time) const;
  /// Calls `stage` for each of the names, in as many appends as that takes.
  Status for_each_name(SubscriptionEdit& edit, std::span<const std::string> names,
                       Status (SubscriptionEdit::*stage)(Writer&, const std::string&));
  std::string full_id_of(GroupId group, const std::string& client_id) const;
  bool has_lapsed(const LiteSubscribers::Member& member, TimeMs now);
  Status end_some(const LiteSubscribers::Member& member, TimeMs now);

  BrokerLog& log_;
  const MessageReader& messages_;
  CatalogManager& catalog_;
  const StartRule& start_rule_;
  Members& members_;

  mutable std::mutex mutex_;
  /// A member that has subscriptions and no entry counts as just heard from.
  std::map<LiteSubscribers::Member, Heard> heard_;

  // These belong to the scheduler's thread.
  Epoch epoch_ = 0;
  TimeMs next_pass_ = 0;
  LiteSubscribers::Member next_;
};

}  // namespace keel::broker
