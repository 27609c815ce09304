#include "gateway/cluster.hpp"

#include <fmt/core.h>

#include <keel/names.hpp>

#include "common/countdown.hpp"
#include "gateway/local_master.hpp"

namespace keel::gateway {
namespace {

constexpr std::size_t max_remote_masters = 1'024;
/// Longer than any request stays in flight.
constexpr TimeMs longest_unused_ms = 60'000;
/// A new topic's route is awaited for 2 s, within the 3 s that clients allow.
constexpr std::chrono::milliseconds route_interval{100};
constexpr int route_tries = 20;

BrokerQueues to_queues(const RoutePart& part, FoundMaster master) {
  // The gateway chooses each message's queue, and must not choose one that nobody can read.
  const std::int32_t writable = std::min(part.write_queues, std::max(1, part.read_queues));
  return {part.brokers.identity.name, std::move(master),
          std::max(part.read_queues, part.write_queues),
          (part.permissions & permission::read) != 0 ? part.read_queues : 0,
          (part.permissions & permission::write) != 0 ? writable : 0};
}

}  // namespace

Cluster::Cluster(Routing& routing, const BrokerServices* broker, const Caller& node,
                 GatewayOptions options, OnCheck on_check)
    : routing_(routing), options_(std::move(options)), on_check_(std::move(on_check)) {
  if (broker == nullptr) return;
  local_ = std::make_shared<LocalMaster>(*broker, node, options_.executor, options_.own_address,
                                         on_check_);
}

std::shared_ptr<Master> Cluster::own_master() {
  const std::optional<OwnRole> role = routing_.own_role();
  return role && role->id == master_id ? local_ : nullptr;
}

std::vector<std::shared_ptr<Master>> Cluster::remote_masters() {
  std::vector<std::shared_ptr<Master>> masters;
  const std::scoped_lock lock{mutex_};
  masters.reserve(remotes_.size());
  for (const auto& [key, remote] : remotes_) masters.push_back(remote.master);
  return masters;
}

// Such a connection refuses calls until its next probe, which would fail them if that replica
// restarts and leads again before then.
bool Cluster::drop_former_masters_that_are_down(const std::string& name, std::string_view present) {
  bool has_kept_any = false;
  for (auto entry = remotes_.lower_bound({name, ""});
       entry != remotes_.end() && entry->first.first == name;) {
    const bool is_dropped = entry->first.second != present && !entry->second.master->is_up();
    if (is_dropped) entry->second.master->close();
    has_kept_any = has_kept_any || !is_dropped;
    entry = is_dropped ? remotes_.erase(entry) : std::next(entry);
  }
  return has_kept_any;
}

void Cluster::drop_own_former_masters() {
  if (!has_own_former_masters_.load()) return;
  const std::scoped_lock lock{mutex_};
  has_own_former_masters_.store(drop_former_masters_that_are_down(local_->origin().broker, ""));
}

FoundMaster Cluster::remote_master(const BrokerSet& brokers) {
  const std::string& name = brokers.identity.name;
  const auto address = brokers.addresses.find(master_id);
  if (address == brokers.addresses.end()) {
    return Error{Cause::unavailable,
                 fmt::format("broker group \"{}\" has no master now. Try again.", name)};
  }
  const std::scoped_lock lock{mutex_};
  if (is_closed_) return Error{Cause::unavailable, "this node is stopping. Use another."};
  drop_former_masters_that_are_down(name, address->second);
  if (local_ && name == local_->origin().broker) has_own_former_masters_.store(true);
  auto found = remotes_.find({name, address->second});
  if (found == remotes_.end()) {
    if (remotes_.size() >= max_remote_masters) {
      return Error{Cause::limit_reached,
                   fmt::format("this node forwards to {} masters already. Spread the topics over "
                               "more access points.",
                               max_remote_masters)};
    }
    const MasterAddress origin{name, address->second};
    const Remote remote{options_.connect(origin, on_check_)};
    if (!remote.master) {
      return Error{
          Cause::unavailable,
          fmt::format(
              "this node cannot reach the master of \"{}\". Add [transport.remoting] to it.",
              name)};
    }
    found = remotes_.emplace(std::pair{origin.broker, origin.address}, remote).first;
  }
  found->second.last_used = options_.host.steady_ms();
  return found->second.master;
}

FoundMaster Cluster::best_master(const RouteQueues& route) const {
  const auto rank = [this](const BrokerQueues& part) {
    if (!part.is_up()) return 2;
    return *part.master == local_ ? 0 : 1;
  };
  return std::ranges::min_element(route, {}, rank)->master;
}

std::shared_ptr<void> Cluster::admit_sends(const RouteQueues& route) {
  std::shared_ptr<void> admission = routing_.admit_requests();
  if (std::ranges::any_of(route, std::bind_front(&Cluster::is_local, this)) && !own_master())
    admission = nullptr;
  return admission;
}

void Cluster::find(const std::string& topic, Done<Result<RouteQueues>> done) {
  if (!routing_.admit_requests())
    return routing_.after_hold([this, topic, done = std::move(done)] { find(topic, done); });
  routing_.find_route(topic, [this, topic, own = own_master(),
                              done = std::move(done)](const Result<std::vector<RoutePart>>& parts) {
    if (!parts) return done(parts.error());
    if (parts->empty())
      return done(Error{Cause::no_such_topic, fmt::format("topic \"{}\" does not exist. {}", topic,
                                                          options_.missing_topic_advice)});
    RouteQueues route;
    route.reserve(parts->size());
    for (const RoutePart& part : *parts) {
      const bool is_own = own && part.brokers.identity.name == own->origin().broker;
      if (is_own) drop_own_former_masters();
      route.push_back(to_queues(part, is_own ? own : remote_master(part.brokers)));
    }
    done(std::move(route));
  });
}

void Cluster::describe(const std::string& topic, Done<Result<TopicRoute>> done) {
  find(topic, [this, topic, done = std::move(done)](Result<RouteQueues> route) mutable {
    if (!route) return done(route.error());
    describe_among(topic, std::move(*route), std::move(done));
  });
}

// A name server goes on listing a broker group that has lost the topic. That one is left out.
void Cluster::describe_among(const std::string& topic, RouteQueues route,
                             Done<Result<TopicRoute>> done) {
  const FoundMaster master = best_master(route);
  if (!master) return done(master.error());
  (*master)->describe_topic(
      topic, [this, topic, asked = (*master)->origin().broker, all = std::move(route),
              done = std::move(done)](Result<TopicConfig> config) mutable {
        if (config) return done(TopicRoute{std::move(all), std::move(*config)});
        const auto dropped =
            std::erase_if(all, [&](const BrokerQueues& part) { return part.broker == asked; });
        if (config.error().cause != Cause::no_such_topic || dropped == 0 || all.empty())
          return done(config.error());
        describe_among(topic, std::move(all), std::move(done));
      });
}

void Cluster::find_master(const std::string& topic, const std::string& broker,
                          Done<FoundMaster> done) {
  if (auto own = own_master(); own && own->origin().broker == broker && routing_.admit_requests())
    return done(std::move(own));
  find(topic, [topic, broker, done = std::move(done)](const Result<RouteQueues>& route) {
    if (!route) return done(route.error());
    const auto part = std::ranges::find(*route, broker, &BrokerQueues::broker);
    if (part != route->end()) return done(part->master);
    done(Error{Cause::unavailable,
               fmt::format("broker group \"{:.200}\" is not in the route of topic \"{}\". Try "
                           "again once it is back.",
                           broker, topic)});
  });
}

void Cluster::find_any_master(const std::string& topic, Done<FoundMaster> done) {
  find(topic, [this, own = own_master(), done = std::move(done)](const Result<RouteQueues>& route) {
    if (route) return done(best_master(*route));
    done(own ? FoundMaster{own} : route.error());
  });
}

void Cluster::create(const std::string& topic, const TopicConfig& config, Done<Status> done) {
  find(std::string{auto_create_model}, [this, topic, config, own = own_master(),
                                        done = std::move(done)](const Result<RouteQueues>& models) {
    std::vector<std::shared_ptr<Master>> masters;
    if (own) masters.push_back(own);
    for (const BrokerQueues& part : models ? *models : RouteQueues{}) {
      if (part.is_up() && *part.master != own) masters.push_back(*part.master);
    }
    if (!masters.empty()) return create_on(masters, topic, config, done);
    done(Error{Cause::no_such_topic,
               fmt::format("topic \"{}\" does not exist, and no master creates topics now. Create "
                           "it, or set auto_create_topics = true under a broker's [broker].",
                           topic)});
  });
}

// It waits for all of them, because a broker group that turned up later would move message groups.
void Cluster::create_on(const std::vector<std::shared_ptr<Master>>& masters,
                        const std::string& topic, const TopicConfig& config, Done<Status> done) {
  const auto outcomes = std::make_shared<std::vector<Status>>(masters.size());
  const Countdown answered{masters.size(), [this, topic, outcomes, done = std::move(done)] {
                             const auto created = std::ranges::count_if(*outcomes, &Status::ok);
                             if (created == 0) return done(outcomes->front());
                             await_route(topic, created, route_tries, done);
                           }};
  for (std::size_t i = 0; i < masters.size(); ++i) {
    masters[i]->create_topic(topic, config, [outcomes, i, answered](Status outcome) {
      (*outcomes)[i] = std::move(outcome);
      answered();
    });
  }
}

void Cluster::await_route(const std::string& topic, std::size_t brokers, int tries,
                          Done<Status> done) {
  find(topic, [=, this, done = std::move(done)](const Result<RouteQueues>& found) {
    if (tries == 0 || (found && found->size() >= brokers)) return done({});
    options_.executor.post_after(route_interval,
                                 [=, this] { await_route(topic, brokers, tries - 1, done); });
  });
}

void Cluster::sweep() {
  const std::scoped_lock lock{mutex_};
  std::erase_if(remotes_, [now = options_.host.steady_ms()](const auto& entry) {
    const bool is_unused = now - entry.second.last_used >= longest_unused_ms;
    if (is_unused) entry.second.master->close();
    return is_unused;
  });
}

void Cluster::close() {
  const std::scoped_lock lock{mutex_};
  if (std::exchange(is_closed_, true)) return;
  if (local_) local_->close();
  for (const auto& [key, remote] : std::exchange(remotes_, {})) remote.master->close();
}

}  // namespace keel::gateway
