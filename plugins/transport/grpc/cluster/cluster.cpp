#include "cluster/cluster.hpp"

#include <fmt/core.h>

#include "cluster/local_master.hpp"
#include "cluster/remote_master.hpp"

namespace keel::rpc {
namespace {

constexpr std::size_t max_remote_masters = 1'024;
/// Longer than any request stays in flight.
constexpr TimeMs longest_unwanted_ms = 60'000;
/// A new topic's route is awaited for 2 s, within the 3 s that clients allow.
constexpr std::chrono::milliseconds route_interval{100};
constexpr int route_tries = 20;

BrokerQueues to_share(const RoutePart& part, FoundMaster master) {
  return {part.brokers.identity.name, std::move(master),
          std::max(part.read_queues, part.write_queues),
          (part.permissions & permission::read) != 0 ? part.read_queues : 0,
          (part.permissions & permission::write) != 0 ? part.write_queues : 0};
}

Error not_routed(const std::string& topic) {
  return {Cause::no_such_topic,
          fmt::format("topic \"{}\" does not exist. Create it, or set auto_create_topics = true "
                      "under [transport.grpc].",
                      topic)};
}

}  // namespace

Cluster::Cluster(const TransportContext& node, Loop& loop, Host host, std::string own_address,
                 OnCheck on_check)
    : routing_(node.routing),
      guard_(node.guard),
      loop_(loop),
      host_(host),
      on_check_(std::move(on_check)) {
  if (node.broker == nullptr) return;
  local_ = std::make_shared<LocalMaster>(*node.broker, node.guard.node(), loop,
                                         std::move(own_address), on_check_);
}

std::shared_ptr<Master> Cluster::own_master() {
  const std::optional<OwnRole> role = routing_.own_role();
  return role && role->id == master_id ? local_ : nullptr;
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
  auto found = remotes_.find({name, address->second});
  if (found == remotes_.end()) {
    if (remotes_.size() >= max_remote_masters) {
      return Error{Cause::limit_reached,
                   fmt::format("this node forwards to {} masters already. Spread the topics over "
                               "more access points.",
                               max_remote_masters)};
    }
    const MasterAddress origin{name, address->second};
    forwarding_.start_thread();
    const Remote remote{
        std::make_shared<RemoteMaster>(origin, forwarding_, host_, guard_, on_check_)};
    found = remotes_.emplace(std::pair{origin.broker, origin.address}, remote).first;
  }
  found->second.wanted = host_.now_ms();
  return std::shared_ptr<Master>{found->second.master};
}

FoundMaster Cluster::best_master(const RouteQueues& shares) const {
  const auto rank = [this](const BrokerQueues& share) {
    if (!share.is_up()) return 2;
    return *share.master == local_ ? 0 : 1;
  };
  return std::ranges::min_element(shares, {}, rank)->master;
}

void Cluster::find(const std::string& topic, Done<Result<RouteQueues>> done) {
  routing_.find_route(topic, [this, topic, own = own_master(),
                              done = std::move(done)](const Result<std::vector<RoutePart>>& parts) {
    if (!parts) return done(parts.error());
    if (parts->empty()) return done(not_routed(topic));
    RouteQueues shares;
    shares.reserve(parts->size());
    for (const RoutePart& part : *parts) {
      const bool is_own = own && part.brokers.identity.name == own->origin().broker;
      shares.push_back(to_share(part, is_own ? own : remote_master(part.brokers)));
    }
    done(std::move(shares));
  });
}

void Cluster::describe(const std::string& topic, Done<Result<Topic>> done) {
  find(topic, [this, topic, done = std::move(done)](Result<RouteQueues> shares) mutable {
    if (!shares) return done(shares.error());
    describe_among(topic, std::move(*shares), std::move(done));
  });
}

// A name server goes on listing a broker group that has lost the topic. That share is left out.
void Cluster::describe_among(const std::string& topic, RouteQueues shares,
                             Done<Result<Topic>> done) {
  const FoundMaster master = best_master(shares);
  if (!master) return done(master.error());
  (*master)->describe_topic(
      topic, [this, topic, asked = (*master)->origin().broker, all = std::move(shares),
              done = std::move(done)](Result<TopicConfig> config) mutable {
        if (config) return done(Topic{std::move(all), std::move(*config)});
        const auto dropped =
            std::erase_if(all, [&](const BrokerQueues& share) { return share.broker == asked; });
        if (config.error().cause != Cause::no_such_topic || dropped == 0 || all.empty())
          return done(config.error());
        describe_among(topic, std::move(all), std::move(done));
      });
}

void Cluster::find_master(const std::string& topic, const std::string& broker,
                          Done<FoundMaster> done) {
  if (auto own = own_master(); own && own->origin().broker == broker) return done(std::move(own));
  find(topic, [topic, broker, done = std::move(done)](const Result<RouteQueues>& shares) {
    if (!shares) return done(shares.error());
    const auto share = std::ranges::find(*shares, broker, &BrokerQueues::broker);
    if (share != shares->end()) return done(share->master);
    done(Error{Cause::unavailable,
               fmt::format("broker group \"{:.200}\" is not in the route of topic \"{}\". Try "
                           "again once it is back.",
                           broker, topic)});
  });
}

void Cluster::find_any_master(const std::string& topic, Done<FoundMaster> done) {
  find(topic,
       [this, own = own_master(), done = std::move(done)](const Result<RouteQueues>& shares) {
         if (shares) return done(best_master(*shares));
         done(own ? FoundMaster{own} : shares.error());
       });
}

void Cluster::create(const std::string& topic, const TopicConfig& config, Done<Status> done) {
  find(model_topic, [this, topic, config, own = own_master(),
                     done = std::move(done)](const Result<RouteQueues>& models) {
    std::vector<std::shared_ptr<Master>> masters;
    if (own) masters.push_back(own);
    for (const BrokerQueues& share : models ? *models : RouteQueues{}) {
      if (share.is_up() && *share.master != own) masters.push_back(*share.master);
    }
    if (!masters.empty()) return create_on(masters, topic, config, done);
    done(Error{Cause::no_such_topic,
               fmt::format("topic \"{}\" does not exist, and no master creates topics now. Create "
                           "it, or set auto_create_topics = true under a broker's [broker].",
                           topic)});
  });
}

// It waits for all of them, because a share that turned up later would move message groups.
void Cluster::create_on(const std::vector<std::shared_ptr<Master>>& masters,
                        const std::string& topic, const TopicConfig& config, Done<Status> done) {
  const auto outcomes = std::make_shared<std::vector<Status>>(masters.size());
  const Countdown answered{masters.size(), [this, topic, outcomes, done = std::move(done)] {
                             const auto created = std::ranges::count_if(*outcomes, &Status::ok);
                             if (created == 0) return done(outcomes->front());
                             await_route(topic, created, route_tries, done);
                           }};
  for (std::size_t i = 0; i < masters.size(); ++i) {
    masters[i]->provide_topic(topic, config, [outcomes, i, answered](Status outcome) {
      (*outcomes)[i] = std::move(outcome);
      answered();
    });
  }
}

void Cluster::await_route(const std::string& topic, std::size_t shares, int tries,
                          Done<Status> done) {
  find(topic, [=, this, done = std::move(done)](const Result<RouteQueues>& found) {
    if (tries == 0 || (found && found->size() >= shares)) return done({});
    loop_.post_after(route_interval, [=, this] { await_route(topic, shares, tries - 1, done); });
  });
}

void Cluster::sweep() {
  const std::scoped_lock lock{mutex_};
  std::erase_if(remotes_, [now = host_.now_ms()](const auto& entry) {
    const bool is_unwanted = now - entry.second.wanted >= longest_unwanted_ms;
    if (is_unwanted) entry.second.master->close();
    return is_unwanted;
  });
}

void Cluster::close() {
  std::unique_lock lock{mutex_};
  if (std::exchange(is_closed_, true)) return;
  if (local_) local_->close();
  for (const auto& [key, remote] : std::exchange(remotes_, {})) remote.master->close();
  lock.unlock();
  forwarding_.stop_thread();
}

}  // namespace keel::rpc
