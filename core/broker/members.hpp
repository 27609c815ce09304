#pragma once

#include <keel/host.hpp>
#include <keel/services/membership.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>

#include "broker/filters.hpp"

namespace keel::broker {

class Directory;

/// What a consumer has asked for, on one topic.
struct Interest {
  SharedSelector selector;
  bool broadcasting = false;
};

/// The live clients. None of this is stored: they say it again in each heartbeat.
class Members final : public Membership {
 public:
  Members(Directory& directory, Filters& filters, Host host);

  /// The session's own subscription. If it has none, as when a client pulls on another connection
  /// than it beats on, the newest in the group.
  Result<Interest> interest(SessionId session, std::string_view group, std::string_view topic,
                            std::int64_t least_version) const;

  /// The client's id if it is a broadcasting member of the group; otherwise empty.
  std::string broadcaster_id(SessionId session, std::string_view group) const;

  /// Tells the groups that subscribe to the topic to rebalance.
  void topic_changed(std::string_view topic);

  /// A scheduler task: drops the members whose heartbeats have stopped.
  TimeMs expire(TimeMs now);

  SessionId open_session(std::shared_ptr<ClientLink> link) override;
  void close_session(SessionId session) override;
  Status heartbeat(SessionId session, const Heartbeat& heartbeat) override;
  void leave_consumer_group(SessionId session, std::string_view group) override;
  void leave_producer_group(SessionId session, std::string_view group) override;
  std::vector<std::string> members(std::string_view group) const override;
  Status check_filter(const FilterExpression& filter) override;

 private:
  template <typename T>
  using ByName = std::map<std::string, T, std::less<>>;

  struct Subscribed {
    FilterExpression filter;
    std::int64_t version = 0;
    /// A filter that cannot be served fails each pull, where the client reports it.
    Result<SharedSelector> selector;
  };
  struct Consumer {
    std::string client_id;
    bool broadcasting = false;
    ByName<Subscribed> topics = {};
  };
  struct ConsumerGroup {
    bool notify = true;
    std::map<SessionId, Consumer> consumers;
  };
  struct Seat {
    TimeMs lapses = 0;
    std::size_t bytes = 0;
  };
  struct Session {
    std::shared_ptr<ClientLink> link;
    ByName<Seat> consumes = {};
    ByName<Seat> produces = {};
    /// What its memberships take of the broker's memory, roughly.
    std::size_t bytes = 0;
  };

  Status join(SessionId session, const std::string& client_id, const ConsumerRole& role);
  using Role = ByName<Seat> Session::*;
  Status renew(SessionId session, Role role, std::string_view group, std::size_t bytes);
  // These need the lock.
  void leave(SessionId session, Role role, std::string_view group);
  void remove_consumer(SessionId session, std::string_view group);
  void notify(std::string_view name, const ConsumerGroup& group) const;

  Directory& directory_;
  Filters& filters_;
  Host host_;

  mutable std::mutex mutex_;
  SessionId last_session_ = 0;
  std::unordered_map<SessionId, Session> sessions_;
  ByName<ConsumerGroup> groups_;
  TimeMs next_expiry_ = 0;
};

}  // namespace keel::broker
