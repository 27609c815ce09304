#pragma once

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <keel/host.hpp>
#include <keel/services/routing.hpp>
#include <keel/services/uplinks.hpp>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "routing/name_settings.hpp"
#include "routing/own_listing.hpp"
#include "routing/registry.hpp"
#include "routing/request_gate.hpp"
#include "routing/route_cache.hpp"

namespace keel::routing {

/// A node's routes. It joins three sources: its own broker, the brokers that have registered here,
/// and what the outside name servers say.
class RouteTable final : public Routing, private Uplinks {
 public:
  /// At most `max_name_servers`.
  explicit RouteTable(Host host, std::vector<std::string> name_servers = {});

  /// Lists the node's own broker, and then its topics.
  void add_own_broker(const BrokerIdentity& identity);
  void put_own_topic(std::string_view name, const TopicConfig& config);
  void drop_own_topic(std::string_view name);
  void clear_own_topics();
  /// Takes these bits of `permission` out of all its topics, here and on every name server.
  void withhold_own(std::int32_t permissions);
  /// Nothing unlists it, here and on every name server. It starts as the master, in epoch 0.
  void set_own_role(std::optional<OwnRole> role);
  /// Before it becomes the master: its log's list, as in promotions.hpp. That is the `version` of
  /// its own registration.
  void set_own_promotions(std::string promotions);

  /// The Remoting address of the master that the own broker follows. Empty if there is none.
  void set_followed_master(std::string_view address);

  /// The node's transports have started, so `own_address` is known.
  void finish_start();
  std::optional<std::string> own_address();

  /// For a node that will stop: unlists the own broker whenever it is not the master.
  void withdraw_unless_master();

  RequestGate& gate() { return gate_; }
  OwnListing& own_listing() { return own_listing_; }

  /// Whether there are name servers that no transport has undertaken to call.
  bool has_unclaimed_name_servers();
  /// Ends the look-ups that wait. Call it before the transports stop.
  void close();

  std::vector<RoutePart> route(std::string_view topic) override;
  std::vector<BrokerSet> brokers() override;
  std::vector<std::string> topics() override;
  void find_route(std::string_view topic,
                  std::function<void(Result<std::vector<RoutePart>>)> done) override;
  std::optional<std::vector<RoutePart>> whole_route(std::string_view topic) override;
  std::optional<OwnRole> own_role() override;
  std::optional<OtherMaster> other_master() override;
  std::shared_ptr<void> admit_requests() override { return gate_.admit(); }
  void after_hold(std::function<void()> go_on) override { gate_.after_hold(std::move(go_on)); }
  NameSettingsTable& settings() override { return settings_; }
  Uplinks& uplinks() override { return *this; }
  void announce(std::string_view address) override;
  void disconnected(std::uint64_t connection) override;

  // As in Registering, with no check of rights.
  Result<MasterAddresses> register_broker(const Registration& registration);
  Status register_topic(std::string_view topic, const RoutePart& part);
  void unregister_topic(std::string_view topic, std::string_view cluster);
  bool renew(const RemoteBroker& broker, std::string_view version);
  void unregister_broker(const RemoteBroker& broker);
  std::size_t set_writable(std::string_view broker, bool is_writable);
  bool forget_master(std::string_view broker);
  Status put_setting(std::string_view section, std::string_view key, std::string_view value);

 private:
  std::vector<std::string> claim() override;
  std::optional<Registration> own_registration() override;
  std::uint64_t await_own_change(std::uint64_t seen, Deadline deadline,
                                 std::stop_token stop) override;
  void report_registration(std::size_t server, const Status& outcome) override;
  void report_order_settings(const std::vector<OrderSetting>& settings) override;
  std::vector<std::string> watched_topics() override { return cache_.watched_topics(); }
  std::vector<std::string> await_new_topics(std::size_t server, Deadline deadline,
                                            std::stop_token stop) override {
    return cache_.await_new_topics(server, deadline, stop);
  }
  void report(std::size_t server, std::string_view topic, const Result<Route>& route) override {
    cache_.report(server, topic, route);
  }

  Route join(std::string_view topic, Route outside);
  Status merge(const OrderSetting& setting);

  // These need the lock.
  /// Fails if this node stays the master of its name. Call it with the mutex held.
  Status yield_to(const Registration& rival);
  void note_own_change();
  bool is_own(const RemoteBroker& broker) const;
  bool own_is_master();
  bool own_is_listed();
  bool own_is_named_master() const;
  BrokerSet own_set();
  std::optional<Queues> own_queues(std::string_view topic);
  Route local_route(std::string_view topic);

  const Host host_;
  const std::vector<std::string> name_servers_;
  RequestGate gate_;
  OwnListing own_listing_;
  NameSettingsTable settings_;
  RouteCache cache_;

  std::mutex mutex_;
  bool are_name_servers_claimed_ = false;
  Registry registry_;
  BrokerIdentity own_;
  std::string own_address_;
  std::optional<OwnRole> own_role_;
  /// Follows `own_role_`, so that a master's requests need no lock to learn it.
  std::atomic<bool> has_master_role_ = false;
  std::string own_promotions_;
  std::string followed_master_;
  bool has_started_ = false;
  bool is_withdrawn_ = false;
  TopicQueues own_topics_;
  std::int32_t own_withheld_ = 0;
  /// The broker groups that an operator has closed to producers.
  std::set<std::string, std::less<>> unwritable_;
  std::uint64_t own_changes_ = 0;
  std::condition_variable_any own_changed_;
};

}  // namespace keel::routing
