#include "check/replica_group.hpp"

#include <absl/strings/str_replace.h>

#include <random>

#include "check/plans.hpp"

namespace keel::check {

ReplicaGroup::ReplicaGroup(const PluginUnderTest& subject, std::vector<std::string> second_settings,
                           Patience patience)
    : subject_(subject),
      second_settings_(std::move(second_settings)),
      patience_(patience),
      name_(fmt::format("checked-{:x}", std::random_device{}())),
      replicas_(second_settings_.empty() ? 1 : 2) {}

void ReplicaGroup::start() {
  start(replicas_.front(), {});
  if (replicas_.size() == 1) return;
  const std::string& first = replicas_.front().broker->replication_address();
  std::vector<std::string> settings = second_settings_;
  for (std::string& setting : settings) absl::StrReplaceAll({{"{first}", first}}, &setting);
  start(replicas_.back(), std::move(settings));
}

void ReplicaGroup::start(Replica& replica, std::vector<std::string> imposed) {
  if (replica.broker) return;
  const node::Plan plan = plan_node({plan_shipped("storage.memory"),
                                     plan_subject(subject_, replica.addresses, std::move(imposed))},
                                    name_);
  replica.replication.reset();
  if (!replica.storage) {
    replica.hosts = std::make_unique<node::Hosts>(silent_hosts());
    replica.storage = std::make_unique<SlowlySyncedStorage>(
        conformance::value_of(node::open_storage(plan, *replica.hosts)), findings_);
  }
  replica.replication = std::make_unique<WatchedReplication>(
      conformance::value_of(node::create<Replication>(plan.plugins.back(), *replica.hosts)),
      findings_);
  replica.broker = std::make_unique<EmbeddedBroker>(plan, *replica.hosts, *replica.storage,
                                                    *replica.replication);
  if (const std::string& address = replica.broker->replication_address(); !address.empty())
    replica.addresses = {address};
}

void ReplicaGroup::stop() {
  for (Replica& replica : replicas_) stop(replica);
}

void ReplicaGroup::stop(Replica& replica) {
  replica.broker.reset();
  // A real storage syncs its log when it is closed.
  if (replica.storage) findings_.add_synced(replica.storage->bounds().end);
}

ReplicaGroup::Replica& ReplicaGroup::leader() {
  auto found = replicas_.end();
  const auto leads = [](const Replica& one) { return one.broker && one.replication->epoch() != 0; };
  if (eventually(patience_, [&] {
        found = std::ranges::find_if(replicas_, leads);
        return found != replicas_.end();
      }))
    return *found;
  if (const std::string breach = first_breach(); !breach.empty()) throw std::runtime_error(breach);
  throw std::runtime_error(fmt::format(
      "no broker was told to lead within {} ms. Give it settings under which one is, with --set.",
      patience_.count()));
}

Status ReplicaGroup::send(const std::string& body) {
  Status outcome;
  // A leader may refuse sends until its follower has caught up. One that is alone has none to wait
  // for.
  eventually(replicas_.size() == 1 ? Patience{} : patience_, [&] {
    const std::optional<Result<Receipt>> receipt = leader().broker->send(body, patience_);
    if (!receipt) {
      throw std::runtime_error(
          fmt::format("a send got no answer within {} ms. Call committed, or give admit an error.",
                      patience_.count()));
    }
    if (!*receipt) {
      outcome = receipt->error();
    } else {
      outcome =
          (*receipt)->is_confirmed ? Status{} : Error{Cause::unconfirmed, "it is unconfirmed"};
    }
    return outcome.ok();
  });
  return outcome;
}

}  // namespace keel::check
