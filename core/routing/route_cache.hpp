#pragma once

#include <bitset>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <keel/host.hpp>
#include <keel/services/routing.hpp>
#include <keel/services/uplinks.hpp>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace keel::routing {

inline constexpr std::size_t max_name_servers = 16;

using Route = std::vector<RoutePart>;

/// What the outside name servers say of the topics in use. They know nothing of each other, and one
/// that has just started knows little, so their answers are merged, broker set by broker set. While
/// none answers, the last route stands.
///
/// Threading: any thread. Callbacks run outside the lock.
class RouteCache {
 public:
  using Done = std::function<void(Result<Route>)>;

  static constexpr std::size_t max_topics = 10'000;
  static constexpr std::size_t max_waiting = 100'000;
  /// Clients ask for a route every 30 s, so this keeps theirs.
  static constexpr TimeMs longest_idle_ms = 70'000;
  /// Longer than brokers take to register again with a name server that has restarted.
  static constexpr TimeMs grace_ms = 2'000;

  RouteCache(Host host, std::size_t servers) : host_(host), servers_(servers) {}

  void find(std::string_view topic, Done done);
  /// Nothing until a name server has given a route. It starts the asking.
  std::optional<Route> peek(std::string_view topic);
  /// Fails the look-ups that wait, and all later ones that would. Known routes are still given.
  void close();

  // These are described in Uplinks.
  std::vector<std::string> watched_topics();
  std::vector<std::string> await_new_topics(std::size_t server, Uplinks::Deadline deadline,
                                            const std::stop_token& stop);
  void report(std::size_t server, std::string_view topic, const Result<Route>& route);

 private:
  struct ReportedPart {
    RoutePart part;
    std::size_t server = 0;
    TimeMs at = 0;
    std::optional<TimeMs> missed_since = {};
  };
  struct Entry {
    std::map<std::string, ReportedPart> sets;
    std::bitset<max_name_servers> reported;
    /// The servers whose last report was that there is no such topic.
    std::bitset<max_name_servers> denied;
    /// Set once every server has failed, so that later look-ups need not wait for them again.
    std::optional<Error> failure;
    std::vector<Done> waiting;
    TimeMs used = 0;

    void merge(std::size_t server, const Route& answer, TimeMs now);
    Route route() const;
  };

  /// Null if there is no room.
  Entry* use(std::string_view topic);
  std::optional<Result<Route>> answer_or_enqueue(std::string_view topic, Done& done);

  const Host host_;
  const std::size_t servers_;
  std::mutex mutex_;
  std::condition_variable_any added_;
  std::map<std::string, Entry, std::less<>> entries_;
  std::size_t waiting_ = 0;
  bool is_closed_ = false;
};

}  // namespace keel::routing
