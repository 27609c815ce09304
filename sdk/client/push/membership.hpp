#pragma once

#include <optional>
#include <set>
#include <string>

#include "client/push/prefetcher.hpp"
#include "remoting/json_writer.hpp"

namespace keel::client {

/// A consumer's membership of its consumer group. It sends heartbeats, and asks which queues to
/// own.
///
/// Threading: one caller at a time, except for `describe`.
class GroupMembership {
 public:
  GroupMembership(Session& session, Routes& routes, const PushConsumerOptions& options,
                  const FiltersByTopic& filters);

  /// Fetches the routes, and sends a heartbeat to each broker in them. Fails if a name server or a
  /// broker does, but does all that it can.
  Status renew();

  /// Has a broker check the filters. An error is one that trying again would not cure.
  Status check_filters();

  /// As last fetched. Null if the topic does not exist.
  RoutePtr route(const std::string& topic) const;

  /// Nothing while the brokers cannot tell yet.
  Result<std::optional<std::set<Queue>>> share_of(const Route& route);

  void leave();

  /// Answers an operator's request for the consumer's state.
  void describe(remoting::JsonWriter& json, const std::vector<QueueProgress>& progress) const;

 private:
  using Share = Result<std::optional<std::set<Queue>>>;

  std::set<std::string> addresses() const;
  std::vector<requests::SubscriptionData> subscriptions() const;
  Status send_heartbeats();
  Share ask_for_share(const std::string& address, const Route& route);
  Share work_out_share(const std::string& address, const Route& route);

  Session& session_;
  Routes& routes_;
  const PushConsumerOptions& options_;
  const FiltersByTopic& filters_;
  const TimeMs started_ = wall_clock().time_since_epoch().count();
  std::map<std::string, RoutePtr> known_routes_;
};

}  // namespace keel::client
