#pragma once

#include <keel/services/routing.hpp>

#include "access/users.hpp"
#include "routing/route_table.hpp"

namespace keel::broker {
class Confirmations;
}

namespace keel::services {

/// Serves the changes to the name server's tables. A node with no broker has it too.
class NameService final : public Registering {
 public:
  NameService(routing::RouteTable& routes, const access::Users& users)
      : routes_(routes), users_(users) {}

  /// For a node with a broker, whose log keeps the settings. Call it before any request.
  void confirm_with(broker::Confirmations& confirmations) { confirmations_ = &confirmations; }

  Status may_register(const Caller& caller) const override;
  Result<MasterAddresses> register_broker(const Caller& caller,
                                          const Registration& registration) override;
  Status register_topic(const Caller& caller, std::string_view topic,
                        const std::vector<RoutePart>& parts) override;
  Status unregister_topic(const Caller& caller, std::string_view topic,
                          std::string_view cluster) override;
  Result<bool> renew(const Caller& caller, const RemoteBroker& broker,
                     std::string_view version) override;
  Status unregister_broker(const Caller& caller, const RemoteBroker& broker) override;
  Result<bool> forget_master(const Caller& caller, std::string_view broker) override;
  Result<std::size_t> set_writable(const Caller& caller, std::string_view broker,
                                   bool is_writable) override;
  void put_setting(const Caller& caller, std::string_view section, std::string_view key,
                   std::string_view value, Done<Status> done) override;

 private:
  routing::RouteTable& routes_;
  const access::Users& users_;
  broker::Confirmations* confirmations_ = nullptr;
};

}  // namespace keel::services
