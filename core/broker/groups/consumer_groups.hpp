#pragma once

#include <keel/host.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/pulling.hpp>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "broker/hosting/filters.hpp"

namespace keel::broker {

template <typename T>
using ByName = std::map<std::string, T, std::less<>>;

struct Subscribed {
  FilterExpression filter;
  std::int64_t version = 0;
  /// A filter that cannot be served fails each pull, where the client reports it.
  Result<SharedFilter> selector;
  /// When a pull first named a newer version.
  mutable std::optional<TimeMs> stale_since = {};
};

struct Consumer {
  ClientLink* link = nullptr;
  std::string client_id = {};
  /// See `owned_client_id`.
  std::string owned_id = {};
  bool broadcasting = false;
  ByName<Subscribed> topics = {};
  ConsumerStyle style = ConsumerStyle::push;
  std::string start = {};

  void compile(const Filters& filters) {
    for (auto& [topic, subscribed] : topics) subscribed.selector = filters.find(subscribed.filter);
  }
};

/// What a consumer has asked for, on one topic.
struct EffectiveSubscription {
  SharedFilter selector;
  bool broadcasting = false;
  /// The client has a filter that the broker does not know yet, and applies it by itself.
  bool is_left_to_client = false;
};

/// The live members of each consumer group, each with its own subscriptions.
///
/// Threading: one caller at a time.
class ConsumerGroups {
 public:
  using Consumers = std::map<SessionId, Consumer>;

  explicit ConsumerGroups(Host host);

  /// Adds or updates a member. If `notify` is set, the group hears of changes from now on.
  void put(const std::string& group, SessionId session, Consumer consumer, bool notify);
  void remove(std::string_view group, SessionId session);

  /// Tells the groups that subscribe to the topic to rebalance.
  void topic_changed(std::string_view topic) const;

  /// Those that have a selector.
  std::vector<FilterExpression> filters_in_use() const;
  /// After a reload: compiles every subscription again, and tells every group to rebalance.
  void renew(const Filters& filters);

  std::vector<std::string> subscribed_to(std::string_view topic) const;

  const Consumers& consumers(std::string_view group) const;

  /// Distinct, and sorted as Java sorts strings. Given a topic, only those who subscribe to it.
  std::vector<std::string> client_ids(std::string_view group, std::string_view topic = {}) const;

  /// The session's own subscription. If it is no member, as when a client pulls on another
  /// connection than it beats on, the newest in the group.
  Result<EffectiveSubscription> subscription_for(const PullRequest& pull) const;

 private:
  struct Entry {
    bool notify = true;
    Consumers consumers;
  };

  void count_subscriber(const std::string& group, const Consumer& consumer, int change);
  static void ask_to_rebalance(std::string_view name, const Entry& group);
  void report_conflict(std::string_view name, const Entry& group, const Consumer& changed) const;

  Host host_;
  const Counter conflicts_;
  ByName<Entry> groups_;
  /// For each topic: how many members of each group subscribe to it.
  ByName<ByName<int>> subscribers_;
};

}  // namespace keel::broker
