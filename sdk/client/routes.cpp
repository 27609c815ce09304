#include "client/routes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace keel::client {
namespace {

constexpr std::chrono::seconds route_lifetime{30};
constexpr std::int64_t max_queues_per_route = 262'144;

Result<RoutePtr> to_route(const std::string& topic, const Result<JsonDocument>& answer) {
  if (!answer && answer.error().cause == Cause::no_such_topic) {
    return Error{
        Cause::no_such_topic,
        fmt::format(
            "topic \"{}\" does not exist. Check the name with `keel topic list`, or create it.",
            topic)};
  }
  if (!answer) return answer.error();
  std::vector<RoutePart> parts = remoting::read_route(answer->root());
  std::int64_t queues = 0;
  for (const RoutePart& part : parts) queues += std::max(part.read_queues, part.write_queues);
  if (queues > max_queues_per_route) {
    return Error{Cause::limit_reached,
                 fmt::format("topic \"{}\" has {} queues, and a client takes {}. Give it fewer.",
                             topic, queues, max_queues_per_route)};
  }
  return std::make_shared<const Route>(topic, std::move(parts));
}

}  // namespace

Result<std::string> address_of(const BrokerSet& brokers, Replica replica) {
  const auto lowest = brokers.addresses.begin();
  if (lowest != brokers.addresses.end() &&
      (lowest->first == master_id || replica == Replica::master_or_slave)) {
    return lowest->second;
  }
  return Error{Cause::unavailable,
               fmt::format("broker \"{}\" has no master just now. With failover, try again in a "
                           "few seconds. Otherwise start its master.",
                           brokers.identity.name)};
}

Route::Route(std::string name, std::vector<RoutePart> unsorted)
    : topic(std::move(name)), parts(std::move(unsorted)) {
  std::ranges::sort(parts, {}, [](const RoutePart& part) { return part.brokers.identity.name; });
  for (const RoutePart& part : parts) {
    const auto list = [&](std::vector<Queue>& queues, std::int32_t count, std::int32_t right) {
      for (std::int32_t id = 0; id < count && (part.permissions & right) != 0; ++id) {
        queues.push_back({topic, part.brokers.identity.name, id});
      }
    };
    list(readable, part.read_queues, permission::read);
    list(writable, part.write_queues, permission::write);
  }
}

Result<std::string> Route::address_of(std::string_view broker, Replica replica) const {
  for (const RoutePart& part : parts) {
    if (part.brokers.identity.name == broker) return client::address_of(part.brokers, replica);
  }
  return Error{
      Cause::unavailable,
      fmt::format("broker \"{}\" is not listed for topic \"{}\". Check that it is running.", broker,
                  topic)};
}

Result<RoutePtr> Routes::find(const std::string& topic) {
  std::unique_lock lock{mutex_};
  const auto known = entries_.find(topic);
  const RoutePtr route = known == entries_.end() ? nullptr : known->second.route;
  const bool is_old = route && Clock::now() - known->second.asked > route_lifetime;
  lock.unlock();
  if (is_old) renew(topic);
  return route ? route : fetch(topic);
}

Result<std::string> Routes::address_of(const Queue& queue, Replica replica) {
  const Result<RoutePtr> route = find(queue.topic);
  if (!route) return route.error();
  Result<std::string> address = (*route)->address_of(queue.broker, replica);
  if (!address) renew(queue.topic);
  return address;
}

Result<RoutePtr> Routes::fetch(const std::string& topic) {
  if (const Status may = all_of({check_name("topic", topic), session_.check_may_wait()}); !may) {
    return may.error();
  }
  return future_of<Result<RoutePtr>>([&](const auto& done) { renew(topic, done); }).get();
}

void Routes::renew(const std::string& topic, OnRoute done) {
  {
    const std::scoped_lock lock{mutex_};
    Entry& entry = entries_[topic];
    const bool is_under_way = !entry.waiting.empty();
    if (done || !is_under_way) entry.waiting.push_back(std::move(done));
    if (is_under_way) return;
    entry.asked = Clock::now();
  }
  session_.ask_name_server(RequestCode::route, topic,
                           [this, topic](const auto& answer) { settle(topic, answer); });
}

void Routes::settle(const std::string& topic, const Result<JsonDocument>& answer) {
  const Result<RoutePtr> route = to_route(topic, answer);
  std::vector<OnRoute> waiting;
  {
    const std::scoped_lock lock{mutex_};
    Entry& entry = entries_.at(topic);
    waiting = std::exchange(entry.waiting, {});
    // Even "no such topic" leaves the old route: a name server that has just started says that too.
    if (route) entry.route = *route;
    if (!entry.route) entries_.erase(topic);
  }
  for (const OnRoute& done : waiting) {
    if (done) done(route);
  }
}

}  // namespace keel::client
