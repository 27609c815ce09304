#pragma once

#include <keel/client/message.hpp>
#include <keel/services/routing.hpp>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "client/session.hpp"

namespace keel::client {

/// Who in a broker group can answer.
enum class Replica : std::uint8_t { master, master_or_slave };

Result<std::string> address_of(const BrokerSet& brokers, Replica replica);

/// Where a topic's queues are. Every list is sorted.
struct Route {
  Route(std::string name, std::vector<RoutePart> unsorted);

  Result<std::string> address_of(std::string_view broker, Replica replica) const;

  std::string topic;
  std::vector<RoutePart> parts;
  std::vector<Queue> readable;
  std::vector<Queue> writable;
};

using RoutePtr = std::shared_ptr<const Route>;

/// The routes that a client has used. One that cannot be renewed stays in use, so clients outlive
/// their name servers.
///
/// Threading: as Session.
class Routes {
 public:
  using OnRoute = std::function<void(const Result<RoutePtr>&)>;

  explicit Routes(Session& session) : session_(session) {}

  /// Waits only if the route is unknown. An old one is renewed in the background.
  Result<RoutePtr> find(const std::string& topic);
  Result<std::string> address_of(const Queue& queue, Replica replica);

  /// Each asks a name server. Requests for one topic that overlap share an answer.
  Result<RoutePtr> fetch(const std::string& topic);
  void renew(const std::string& topic, OnRoute done = {});

 private:
  struct Entry {
    RoutePtr route;
    Clock::time_point asked;
    std::vector<OnRoute> waiting;
  };

  void settle(const std::string& topic, const Result<JsonDocument>& answer);

  Session& session_;
  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace keel::client
