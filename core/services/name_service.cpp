#include "services/name_service.hpp"

#include <fmt/format.h>
#include "broker/log/confirmations.hpp"

namespace keel::services {

// Nodes send signed requests to whatever is registered, so either users or a secret restrict this.
Status NameService::may_register(const Caller& caller) const {
  if (!users_.has_cluster_secret() && !users_.has_users()) return {};
  return users_.authorize_always(caller, {Action::manage});
}

Result<MasterAddresses> NameService::register_broker(const Caller& caller,
                                                     const Registration& registration) {
  if (Status allowed = may_register(caller); !allowed) return allowed.error();
  return routes_.register_broker(registration);
}

Status NameService::register_topic(const Caller& caller, std::string_view topic,
                                   const std::vector<RoutePart>& parts) {
  Status outcome = may_register(caller);
  for (const RoutePart& part : parts) {
    if (outcome) outcome = routes_.register_topic(topic, part);
  }
  return outcome;
}

Status NameService::unregister_topic(const Caller& caller, std::string_view topic,
                                     std::string_view cluster) {
  Status allowed = users_.decide(caller, {Action::manage, topic, {}, verb::remove});
  if (allowed) routes_.unregister_topic(topic, cluster);
  users_.audit(caller, "delete route", topic, allowed);
  return allowed;
}

Result<bool> NameService::renew(const Caller& caller, const RemoteBroker& broker,
                                std::string_view version) {
  if (Status allowed = may_register(caller); !allowed) return allowed.error();
  return routes_.renew(broker, version);
}

Status NameService::unregister_broker(const Caller& caller, const RemoteBroker& broker) {
  Status allowed = may_register(caller);
  if (allowed) routes_.unregister_broker(broker);
  return allowed;
}

Result<bool> NameService::forget_master(const Caller& caller, std::string_view broker) {
  const Status allowed = users_.decide(caller, {Action::manage});
  users_.audit(caller, "forget master", broker, allowed);
  if (!allowed) return allowed.error();
  return routes_.forget_master(broker);
}

Result<std::size_t> NameService::set_writable(const Caller& caller, std::string_view broker,
                                              bool is_writable) {
  const Status allowed = users_.decide(caller, {Action::manage});
  users_.audit(caller, is_writable ? "add write permission" : "wipe write permission", broker,
               allowed);
  if (!allowed) return allowed.error();
  return routes_.set_writable(broker, is_writable);
}

void NameService::put_setting(const Caller& caller, std::string_view section, std::string_view key,
                              std::string_view value, Done<Status> done) {
  done = access::audited(users_, caller, value.empty() ? "delete setting" : "put setting",
                         fmt::format("{} {}", section, key), std::move(done));
  if (Status allowed = users_.decide(caller, {Action::manage}); !allowed)
    return done(std::move(allowed));
  const auto put = [&] { return routes_.put_setting(section, key, value); };
  // Only a leader writes its settings to the log. Any other name server has them in memory alone.
  if (confirmations_ == nullptr || !confirmations_->leads()) return done(put());
  confirmations_->run(put, std::move(done));
}

}  // namespace keel::services
