#pragma once

#include <keel/services/popping.hpp>
#include <optional>
#include <vector>

#include "broker/groups/members.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/pop/filters_in_use.hpp"

namespace keel::broker {

/// Records the filters that each consumer group has popped with or subscribed to in the last two
/// minutes, so that a pop skips no message that another member wants.
///
/// A filter's row is written when it comes into use, and erased when it lapses. A new leader counts
/// every filter as just used, since no member could use it while there was no leader.
///
/// Threading: any thread.
class PopFilters {
 public:
  PopFilters(BrokerLog& log, const Filters& filters, const Members& members, LongPolls& long_polls)
      : log_(log), filters_(filters), members_(members), long_polls_(long_polls) {}

  /// For a pop whose filter is valid. Fails if the group has too many other filters.
  Result<FiltersInUse> use(const PopRequest& request, GroupQueue reader);

  /// For a consumer whose pops follow its group's `fifo` setting. Does nothing if the group or the
  /// topic is unknown.
  Status subscribe(std::string_view group, const Subscription& subscription);

  /// For any member's heartbeat. Only the topics that its group pops count.
  void note_member(const ConsumerRole& role);

  /// A scheduler task: erases the filters that have lapsed, and those of deleted topics and groups.
  TimeMs expire(TimeMs now);

 private:
  struct Use {
    std::string_view group;
    std::string_view topic;
    GroupQueue reader;
    const FilterExpression& filter;
    /// Unknown for a heartbeat.
    std::optional<bool> is_ordered = {};
  };

  Result<FiltersInUse> record(const Use& use);
  /// Gives nothing if the filter has no row.
  std::optional<FiltersInUse> renew(const Use& use) const;
  std::vector<FilterExpression> with_those_of_members(const Use& use) const;
  bool is_usable(const FilterExpression& filter) const;
  bool has_lapsed(const State& state, const PopFilterKey& key, TimeMs now) const;

  BrokerLog& log_;
  const Filters& filters_;
  const Members& members_;
  LongPolls& long_polls_;

  // These belong to the scheduler's thread.
  Epoch epoch_ = 0;
  TimeMs leading_since_ = 0;
  TimeMs next_pass_ = 0;
  PopFilterKey next_ = {};
};

}  // namespace keel::broker
