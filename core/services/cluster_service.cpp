#include "services/cluster_service.hpp"

#include <pthread.h>

#include <fmt/format.h>
#include <condition_variable>

namespace keel::services {
namespace {

Error no_own_broker() { return {Cause::unsupported, "this node has no broker. Ask a master."}; }

Error node_is_stopping() { return {Cause::unavailable, "this node is stopping."}; }

}  // namespace

void ClusterService::watch(const broker::Components& broker, Replication& replication) {
  own_ = std::make_unique<OwnBroker>(broker, replication, routes_);
  recorder_ = std::jthread{[this](const std::stop_token& stop) {
    pthread_setname_np(pthread_self(), "keel-members");
    std::mutex mutex;
    std::condition_variable_any sleeper;
    for (std::unique_lock lock{mutex}; !stop.stop_requested();) {
      own_->members.record_displacement();
      own_->members.record_present();
      sleeper.wait_for(lock, stop, std::chrono::milliseconds{250}, [] { return false; });
    }
    own_->members.record_displacement();
  }};
}

void ClusterService::prepare_to_stop() {
  is_stopping_.store(true);
  if (own_) own_->replication.prepare_to_stop();
  routes_.withdraw_unless_master();
}

void ClusterService::close() {
  recorder_ = {};
  const std::scoped_lock lock{transfers_};
  is_closed_ = true;
}

Result<ClusterView> ClusterService::view(const Caller& caller) const {
  if (Status allowed = users_.authorize(caller, {Action::observe}); !allowed)
    return allowed.error();
  ClusterView view{.is_stopping = is_stopping_.load()};
  if (!own_) return view;
  view.replica = own_->replication.state();
  view.name_servers = routes_.own_listing().outcomes();
  own_->members.describe(view);
  return view;
}

// A master that refuses sends is still ready: the replicas that it waits for must reach it.
Status ClusterService::readiness() const {
  if (is_stopping_.load()) return node_is_stopping();
  if (!own_) return {};
  // By this cause the transport knows to tell the name servers, which show it to operators.
  if (const Status listed = routes_.own_listing().may_serve(); !listed)
    return Error{Cause::too_late, listed.error().message};
  if (Status serves = own_->parts.catalog.availability(); !serves) return serves;
  const ReplicaState replica = own_->replication.state();
  if (replica.has_caught_up) return {};
  std::string cause = replica.problem;
  if (replica.elections && !*replica.elections) cause = replica.elections->error().message;
  return Error{Cause::unavailable,
               "this replica has not caught up with its master since it started" +
                   (cause.empty() ? "." : ": " + cause)};
}

void ClusterService::transfer(const Caller& caller, std::optional<std::uint32_t> to,
                              Done<Result<std::uint32_t>> done) {
  if (!own_) return done(no_own_broker());
  done = access::audited(users_, caller, "transfer leadership", own_->parts.catalog.identity().name,
                         std::move(done));
  Status allowed = users_.decide(caller, {Action::manage});
  if (allowed) {
    allowed = own_->parts.workers.run([this, to, done] {
      const std::shared_lock lock{transfers_};
      done(is_closed_ ? node_is_stopping() : own_->replication.transfer(to));
    });
  }
  if (!allowed) done(allowed.error());
}

void ClusterService::forget(const Caller& caller, std::string_view broker,
                            std::optional<std::uint32_t> replica, Done<Result<bool>> done) {
  if (!own_) return done(no_own_broker());
  done = access::audited(
      users_, caller, "forget member",
      replica ? fmt::format("{} replica {}", broker, *replica) : std::string{broker},
      std::move(done));
  if (const Status allowed = users_.decide(caller, {Action::manage}); !allowed)
    return done(allowed.error());
  // A displaced master has no slaves that could confirm this.
  if (!replica && broker == own_->parts.catalog.identity().name &&
      !routes_.own_listing().may_serve())
    return done(own_->members.forget_displacement());
  if (const Status serves = own_->parts.catalog.availability(); !serves)
    return done(serves.error());
  own_->parts.confirming.run(
      [&]() -> Result<bool> {
        if (!replica) return own_->members.forget_broker_group(std::string{broker});
        if (broker != own_->parts.catalog.identity().name) return false;
        return own_->members.forget_replica(*replica);
      },
      std::move(done));
}

}  // namespace keel::services
