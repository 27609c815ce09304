#pragma once

#include <cstdint>
#include <functional>
#include <keel/host.hpp>
#include <keel/services/routing.hpp>
#include <map>
#include <mutex>
#include <string>

#include "routing/name_settings.hpp"

namespace keel::routing {

/// The name server's tables. Registrations expire when the tables are next used, so it needs no
/// thread.
class RouteTable final : public Routing {
 public:
  explicit RouteTable(Host host) : host_(host) {}

  /// Lists the node's own broker, and then its topics.
  void add_own_broker(const BrokerIdentity& identity);
  void put_own_topic(std::string_view name, const TopicConfig& config);
  void clear_own_topics();
  /// Nothing unlists it, here and on every name server. It starts as the master, in epoch 0.
  void set_own_role(std::optional<OwnRole> role);

  std::vector<RoutePart> route(std::string_view topic) override;
  std::vector<BrokerSet> brokers() override;
  void find_route(std::string_view topic,
                  std::function<void(Result<std::vector<RoutePart>>)> done) override;
  std::optional<OwnRole> own_role() override;
  NameSettingsTable& settings() override { return settings_; }
  void announce(std::string_view address) override;
  Result<MasterAddresses> register_broker(const Registration& registration) override;
  bool renew(const RemoteBroker& broker, std::string_view version) override;
  void unregister_broker(const RemoteBroker& broker) override;
  void disconnected(std::uint64_t connection) override;

 private:
  struct Member {
    std::string address;
    std::string replication_address = {};
    std::string version = {};
    std::int64_t lifetime_ms = 0;
    TimeMs renewed = 0;
    std::uint64_t connection = 0;
    bool is_own = false;
  };
  struct Queues {
    std::int32_t read;
    std::int32_t write;
    std::int32_t permissions;
  };
  struct Set {
    std::string cluster;
    std::map<std::int64_t, Member> members;
    std::map<std::string, Queues, std::less<>> topics;
  };
  using Doomed = std::function<bool(const std::string& name, const Member&)>;

  static BrokerSet describe(const std::string& name, const Set& set);
  Status admit(const Registration& registration) const;
  void drop_members(const Doomed& doomed, std::string_view reason);
  void drop_expired();

  Host host_;
  NameSettingsTable settings_;
  std::mutex mutex_;
  std::map<std::string, Set> sets_;
  std::string own_name_;
  std::optional<OwnRole> own_role_ = OwnRole{};
};

}  // namespace keel::routing
