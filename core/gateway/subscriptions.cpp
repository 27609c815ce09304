#include "gateway/subscriptions.hpp"

#include <algorithm>
#include <memory>
#include <set>
#include <vector>

#include "common/countdown.hpp"
#include "common/lite_rules.hpp"

namespace keel::gateway {
namespace {

/// One for each subscription.
using TopicRoutes = std::vector<Result<TopicRoute>>;

/// A topic whose broker cannot be reached is left out, since order does the others no harm.
bool are_all_fifo(const TopicRoutes& routes) {
  return std::ranges::all_of(routes, [](const Result<TopicRoute>& route) {
    return route ? is_fifo_topic(route->config) : route.error().cause != Cause::no_such_topic;
  });
}

void tell_masters(const ConsumerRole& role, const TopicRoutes& routes,
                  const std::shared_ptr<Master>& own, const std::function<void()>& done) {
  std::vector<std::pair<std::shared_ptr<Master>, const Subscription*>> calls;
  for (std::size_t i = 0; i < routes.size(); ++i) {
    if (!routes[i]) continue;
    for (const BrokerQueues& part : routes[i]->brokers) {
      if (part.is_up()) calls.emplace_back(*part.master, &role.subscriptions[i]);
    }
  }
  if (calls.empty()) return done();
  // This node lists the consumer as a member, which would create the group with no order.
  if (own && role.is_lite != true) calls.emplace_back(own, &role.subscriptions.front());

  const Countdown answered{calls.size(), done};
  std::optional<bool> is_fifo = are_all_fifo(routes);
  // The master then goes by the topic's type, and gives a parent of lite topics a lite group.
  if (role.is_lite != false && routes.front() && is_lite_parent(routes.front()->config))
    is_fifo.reset();
  for (const auto& [master, subscription] : calls) {
    master->subscribe(role.group, *subscription, is_fifo,
                      [answered](const Status&) { answered(); });
  }
}

}  // namespace

void announce_subscriptions(Cluster& cluster, const ConsumerRole& role,
                            std::function<void()> done) {
  if (role.subscriptions.empty()) return done();
  const auto routes = std::make_shared<TopicRoutes>(role.subscriptions.size(), Error{});
  const Countdown described{routes->size(),
                            [role, routes, own = cluster.own_master(), done = std::move(done)] {
                              tell_masters(role, *routes, own, done);
                            }};
  for (std::size_t i = 0; i < routes->size(); ++i) {
    cluster.describe(role.subscriptions[i].topic, [routes, i, described](Result<TopicRoute> route) {
      (*routes)[i] = std::move(route);
      described();
    });
  }
}

void change_lite_on_masters(Cluster& cluster, const ReadPermit& permit, LiteChange change,
                            Done<Status> done) {
  change.group = permit.group();
  change.parent = permit.topic();
  change.client_id = permit.caller().client_id;
  cluster.find(permit.topic(), [permit, change = std::move(change),
                                done = std::move(done)](const Result<RouteQueues>& route) {
    if (!route) return done(route.error());
    const auto outcomes = std::make_shared<std::vector<Status>>(route->size());
    const Countdown answered{route->size(), [outcomes, done] {
                               const auto failure =
                                   std::ranges::find_if_not(*outcomes, &Status::ok);
                               done(failure == outcomes->end() ? Status{} : *failure);
                             }};
    for (std::size_t i = 0; const BrokerQueues& part : *route) {
      const Done<Status> note = [outcomes, index = i++, answered](Status outcome) {
        (*outcomes)[index] = std::move(outcome);
        answered();
      };
      part.master ? (*part.master)->change_lite(permit, change, note) : note(part.master.error());
    }
  });
}

void list_on_masters(Cluster& cluster, std::uint64_t key, const Member& member) {
  const std::vector<Subscription>& subscriptions = member.role.subscriptions;
  if (subscriptions.empty()) return;
  const auto routes = std::make_shared<std::vector<RouteQueues>>(subscriptions.size());
  const Countdown found{routes->size(), [routes, key, member] {
                          std::set<Master*> told;
                          for (const RouteQueues& route : *routes) {
                            for (const BrokerQueues& part : route) {
                              if (part.is_up() && told.insert((*part.master).get()).second)
                                (*part.master)->list_member(key, member);
                            }
                          }
                        }};
  for (std::size_t i = 0; i < routes->size(); ++i) {
    cluster.find(subscriptions[i].topic, [routes, i, found](Result<RouteQueues> route) {
      if (route) (*routes)[i] = std::move(*route);
      found();
    });
  }
}

}  // namespace keel::gateway
