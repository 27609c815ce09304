#include <chrono>
#include <keel/services/uplinks.hpp>

#include "uplink/node_client.hpp"
#include "uplink/uplink.hpp"

namespace keel::remoting {
namespace {

constexpr std::chrono::milliseconds refresh_period{500};

/// Once a call is lost the rest fail unasked, so a stalled name server costs one timeout a round.
Status ask_for_routes(NodeClient& client, Uplinks& uplinks, std::size_t server,
                      const std::vector<std::string>& topics) {
  Result<std::vector<RoutePart>> route{std::vector<RoutePart>{}};
  for (const std::string& topic : topics) {
    if (route || client.is_connected()) route = client.route(topic);
    uplinks.report(server, topic, route);
  }
  return route ? Status{} : route.error();
}

}  // namespace

void keep_routes_fresh(const std::stop_token& stop, const RemotingContext& context,
                       std::size_t server, const std::string& address) {
  using Clock = std::chrono::steady_clock;
  Uplinks& uplinks = context.routing.uplinks();
  NodeClient client{context, address, stop};
  FailureLog failures{context.host, "get routes from the name server " + address};
  const auto ask = [&](const std::vector<std::string>& topics) {
    if (topics.empty()) return;
    const Status asked = ask_for_routes(client, uplinks, server, topics);
    if (!stop.stop_requested()) failures.note(asked);
  };

  while (!stop.stop_requested()) {
    const std::vector<std::string> watched = uplinks.watched_topics();
    // Name servers close a silent connection, which would fail the next look-up.
    if (watched.empty()) client.disconnect();
    ask(watched);
    const auto next_round = Clock::now() + refresh_period;
    while (!stop.stop_requested() && Clock::now() < next_round) {
      ask(uplinks.await_new_topics(server, next_round, stop));
    }
  }
}

}  // namespace keel::remoting
