#include "routing/registry.hpp"

#include <fmt/core.h>

#include "routing/promotions.hpp"

namespace keel::routing {
namespace {

constexpr std::size_t max_broker_sets = 4'096;
constexpr std::size_t max_members_per_set = 64;
constexpr std::size_t max_topics_per_set = 1'000'000;

Error no_room_for(std::string_view name) {
  return {Cause::limit_reached,
          fmt::format("cannot register \"{}\": a name server holds at most {} broker names, each "
                      "with {} replicas and {} topics. Split the cluster.",
                      name, max_broker_sets, max_members_per_set, max_topics_per_set)};
}

}  // namespace

Error name_taken_by(std::string_view name, std::string_view address, bool is_running) {
  return {is_running ? Cause::too_late : Cause::busy,
          fmt::format("the master of \"{}\" is at {}. Unless this broker was just deposed, or "
                      "replaces that one, give it another name under [broker].",
                      name, address)};
}

const Registry::Sets& Registry::live_sets() {
  drop_expired();
  return sets_;
}

const Registry::Member* Registry::master_of(std::string_view name) {
  const auto set = live_sets().find(name);
  if (set == sets_.end()) return nullptr;
  const auto master = set->second.members.find(master_id);
  return master == set->second.members.end() ? nullptr : &master->second;
}

Status Registry::admit_master(const Registration& registration) {
  const std::string& name = registration.broker.identity.name;
  const auto last = last_masters_.find(name);
  const bool is_related =
      last != last_masters_.end() && last->second.lineage == registration.lineage;
  const std::string_view promotions = promotions_in(registration.version);
  if (is_related && last->second.epoch > registration.epoch) {
    return superseded_by(name, last->second.address, last->second.promotions, registration.epoch,
                         promotions);
  }
  if (master_of(name) == nullptr) return {};
  Member& listed = sets_.at(name).members.at(master_id);
  // Apache's brokers have no epoch.
  if (listed.address == registration.broker.address || listed.epoch == 0 ||
      listed.epoch < registration.epoch)
    return {};

  // The newcomer may be the replacement of a master that has frozen. A renewal shows that it is
  // not.
  const TimeMs now = host_.steady_ms();
  if (!listed.contested_at || now - *listed.contested_at > listed.lifetime_ms * 2)
    listed.contested_at = now;
  const bool is_running = listed.renewed > listed.contested_at;
  if (is_running && is_related && listed.epoch == registration.epoch && listed.epoch > 1)
    return rivalled_by(name, listed.address, last->second.promotions, listed.epoch, promotions);
  return name_taken_by(name, listed.address, is_running);
}

Status Registry::admit(const Registration& registration) {
  const RemoteBroker& broker = registration.broker;
  const std::string& name = broker.identity.name;
  if (name.empty() || broker.address.empty()) {
    return Error{Cause::invalid_argument, "a broker must register with a name and an address"};
  }
  if (Status may_lead = broker.id == master_id ? admit_master(registration) : Status{}; !may_lead)
    return may_lead;
  const auto known = sets_.find(name);
  const bool full = known == sets_.end()
                        ? sets_.size() >= max_broker_sets
                        : known->second.topics.size() >= max_topics_per_set ||
                              (known->second.members.size() >= max_members_per_set &&
                               !known->second.members.contains(broker.id));
  return full ? no_room_for(name) : Status{};
}

Result<MasterAddresses> Registry::add(const Registration& registration) {
  if (Status admitted = admit(registration); !admitted) return admitted.error();

  const RemoteBroker& broker = registration.broker;
  Set& set = sets_[broker.identity.name];
  set.cluster = broker.identity.cluster;
  const auto listed = set.members.find(broker.id);
  const bool is_new = listed == set.members.end() || listed->second.address != broker.address;
  if (is_new) {
    host_.info(fmt::format("broker \"{}\" (id {}) registered from {}", broker.identity.name,
                           broker.id, broker.address));
  }
  // A broker that changes its id, as a promoted slave does, must not be listed twice.
  std::erase_if(set.members,
                [&](const auto& entry) { return entry.second.address == broker.address; });
  // Apache's brokers announce a changed topic alone, under the version of their whole list. If that
  // is the first we hear of one, it must not look up to date.
  const bool is_partial = is_new && registration.topics.size() == 1;
  set.members[broker.id] = {.address = broker.address,
                            .replication_address = registration.replication_address,
                            .version = is_partial ? std::string{} : registration.version,
                            .epoch = registration.epoch,
                            .lifetime_ms = registration.lifetime_ms,
                            .renewed = host_.steady_ms(),
                            .connection = registration.connection};

  if (broker.id == master_id && registration.lineage != 0) {
    if (last_masters_.size() > max_broker_sets) last_masters_.erase(last_masters_.begin());
    last_masters_[broker.identity.name] = {broker.address, registration.epoch, registration.lineage,
                                           std::string{promotions_in(registration.version)}};
  }
  if (const auto master = set.members.find(master_id);
      broker.id != master_id && master != set.members.end()) {
    return MasterAddresses{master->second.address, master->second.replication_address};
  }
  // With no master, a slave's topics keep the set readable. They may lag, so they replace none.
  for (const auto& [name, config] : registration.topics) {
    if (broker.id == master_id || !set.topics.contains(name)) set.topics[name] = Queues::of(config);
  }
  return MasterAddresses{};
}

Status Registry::add_topic(std::string_view broker, std::string_view topic, Queues queues) {
  const auto set = sets_.find(broker);
  if (set == sets_.end()) {
    return Error{
        Cause::not_found,
        fmt::format("broker \"{}\" is not listed. Register it before its topics.", broker)};
  }
  if (set->second.topics.size() >= max_topics_per_set) return no_room_for(broker);
  set->second.topics[std::string{topic}] = queues;
  return {};
}

void Registry::drop_topic(std::string_view topic, std::string_view cluster) {
  for (auto& [name, set] : sets_) {
    if (cluster.empty() || set.cluster == cluster) set.topics.erase(std::string{topic});
  }
}

bool Registry::renew(const RemoteBroker& broker, std::string_view version) {
  drop_expired();
  const auto set = sets_.find(broker.identity.name);
  if (set == sets_.end()) return false;
  for (auto& [id, member] : set->second.members) {
    if (member.address != broker.address) continue;
    member.renewed = host_.steady_ms();
    return id == broker.id && member.version == version;
  }
  return false;
}

void Registry::outdate_all() {
  for (auto& [name, set] : sets_) {
    for (auto& [id, member] : set.members) member.version.clear();
  }
}

void Registry::drop_expired() {
  drop(
      [now = host_.steady_ms()](const std::string&, std::int64_t, const Member& member) {
        return now - member.renewed > member.lifetime_ms;
      },
      "it stopped renewing its registration");
}

void Registry::drop(const MemberPredicate& should_drop, std::string_view reason) {
  for (auto set = sets_.begin(); set != sets_.end();) {
    std::erase_if(set->second.members, [&](const auto& entry) {
      if (!should_drop(set->first, entry.first, entry.second)) return false;
      host_.info(fmt::format("broker \"{}\" at {} left the routes: {}", set->first,
                             entry.second.address, reason));
      return true;
    });
    set = set->second.members.empty() ? sets_.erase(set) : std::next(set);
  }
}

}  // namespace keel::routing
