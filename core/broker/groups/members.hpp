#pragma once

#include <keel/host.hpp>
#include <keel/services/membership.hpp>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <unordered_map>

#include "broker/groups/consumer_groups.hpp"

namespace keel::broker {

class BrokerLog;
class CatalogManager;

/// The live clients. None of this is stored: they say it again in each heartbeat.
class Members {
 public:
  /// Hears of each consumer in each heartbeat, with no lock held.
  using Observer = std::function<void(const ConsumerRole&)>;

  Members(BrokerLog& log, CatalogManager& catalog, Filters& filters, Host host, Observer observer);

  // As in ConsumerGroups.
  std::vector<FilterExpression> filters_in_use() const;
  void renew_subscriptions();
  Result<EffectiveSubscription> subscription_for(const PullRequest& pull) const;
  std::vector<std::string> subscribers(std::string_view group, std::string_view topic) const;
  void topic_changed(std::string_view topic);

  /// The client has asked which queues are its own. Returns whether that is news.
  bool note_asking(std::string_view group, std::string_view client_id);

  enum class Allocating : std::uint8_t { by_broker, not_known_yet, by_some_members };
  /// A member that pulls the topic, and has not asked soon after joining, allocates for itself.
  Allocating who_allocates(std::string_view group, std::string_view topic) const;

  /// Tells the group's members to ask for their queues again.
  void rebalance(std::string_view group);

  /// The client's owned id if it is a broadcasting member of the group; otherwise empty.
  std::string broadcaster_id(SessionId session, std::string_view group) const;

  /// Empty unless the session is a member of the group.
  std::string client_id_of(SessionId session, std::string_view group) const;

  /// The role of one of the group's members, without its subscriptions.
  std::optional<ConsumerRole> any_role(std::string_view group) const;

  /// Whether the group has a live member that is not broadcasting.
  bool shares_offsets(std::string_view group) const;

  void reset_broadcasters(std::string_view group, std::string_view topic,
                          const OffsetsByQueue& offsets);

  /// Sends a check to a producer of the half message's group; to the next one for each `turn`.
  /// False if there is none.
  bool ask_a_producer(const Message& half, std::int32_t turn);

  /// A scheduler task: drops the members whose heartbeats have stopped.
  TimeMs expire(TimeMs now);

  SessionId open_session(std::shared_ptr<ClientLink> link);
  void close_session(SessionId session);
  /// Lends the session's link, with the lock held under which it is called.
  void use_link(SessionId session, FunctionRef<void(ClientLink&)> use);
  /// The client id belongs to `user`, as in `owned_client_id`.
  Status heartbeat(SessionId session, const Heartbeat& heartbeat, std::string_view user = {});
  Status join_producer_group(SessionId session, std::string_view group);
  void leave_consumer_group(SessionId session, std::string_view group);
  void leave_producer_group(SessionId session, std::string_view group);
  std::vector<std::string> members(std::string_view group) const;
  std::vector<Member> describe(std::string_view group) const;
  std::vector<Member> describe_producers(std::string_view group) const;
  std::vector<std::string> subscribed_groups(std::string_view topic) const;
  bool reach(std::string_view group, std::string_view client_id,
             FunctionRef<void(ClientLink&)> use);
  /// A reply that names no user goes to a client of `user`, who sends it.
  Status pass_reply(const Message& reply, std::string_view user = {});
  /// `done` runs once, on any thread, perhaps inside this call.
  void check_filter(const FilterExpression& filter, std::function<void(Status)> done);

 private:
  struct GroupEntry {
    TimeMs lapses = 0;
    std::size_t bytes = 0;
    TimeMs joined = 0;
    bool asks_for_queues = false;
  };
  struct Session {
    std::shared_ptr<ClientLink> link;
    std::string client_id = {};
    /// Its keys in `by_client_id_`, oldest first. Clients of one process may share a connection and
    /// an id, and still have different users.
    std::vector<std::string> owned_ids = {};
    ByName<GroupEntry> consumes = {};
    ByName<GroupEntry> produces = {};
    /// What its entries take of the broker's memory, roughly.
    std::size_t bytes = 0;
  };
  using Role = ByName<GroupEntry> Session::*;
  using SessionsByName = std::set<std::pair<std::string, SessionId>>;

  void identify(SessionId session, const std::string& client_id, const std::string& owned_id);
  Status renew(SessionId session, Role role, std::string_view group, std::size_t bytes);
  Status join(SessionId session, const std::string& client_id, const std::string& owned_id,
              const ConsumerRole& role);
  // These need the lock.
  void leave(SessionId session, Role role, std::string_view group);
  void leave_lapsed(SessionId session, TimeMs now);
  std::vector<ClientLink*> links(const SessionsByName& index, std::string_view name) const;

  BrokerLog& log_;
  CatalogManager& catalog_;
  Filters& filters_;
  Host host_;
  Observer observer_;
  const std::size_t max_reply_bytes_;

  mutable std::mutex mutex_;
  SessionId last_session_ = 0;
  std::unordered_map<SessionId, Session> sessions_;
  SessionsByName by_client_id_;
  SessionsByName by_producer_group_;
  ConsumerGroups groups_;
  TimeMs next_expiry_ = 0;
};

}  // namespace keel::broker
