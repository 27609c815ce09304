// The name server's tables: which brokers exist, and which of them hold each topic.
#pragma once

#include <cstdint>
#include <functional>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <keel/services/catalog.hpp>
#include <keel/types.hpp>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace keel {

class Uplinks;

inline constexpr std::int64_t master_id = 0;

/// A master and its slaves.
struct BrokerSet {
  BrokerIdentity identity;
  /// By id; 0 is the master.
  std::map<std::int64_t, std::string> addresses = {};
};

/// One broker's share of a topic.
struct RoutePart {
  BrokerSet brokers;
  std::int32_t read_queues = 0;
  std::int32_t write_queues = 0;
  std::int32_t permissions = 0;
};

/// The place of the node's own broker in its set.
struct OwnRole {
  /// 0 is the master.
  std::int64_t id = 0;
  /// The epoch, or else the rank, of Leadership.
  Epoch epoch = 0;
  bool is_elected = true;
  std::uint64_t lineage = 0;

  bool operator==(const OwnRole&) const = default;
};

struct RemoteBroker {
  BrokerIdentity identity;
  std::int64_t id = 0;
  std::string address;
};

/// The name server's setting that gives an ordered topic its queues. Brokers keep a copy, so that a
/// name server with no storage gets it back. Of two copies the later one counts.
struct OrderSetting {
  std::string topic;
  /// Empty if it has been deleted.
  std::string queues;
  TimeMs changed_at = 0;
};

/// The section of NameSettings that holds them.
inline constexpr std::string_view ordered_topics_section = "ORDER_TOPIC_CONFIG";

struct Registration {
  RemoteBroker broker;
  std::string replication_address = {};
  /// Any text that changes whenever the broker's topics do.
  std::string version = {};
  /// A master is refused while one with a higher epoch is listed at another address.
  Epoch epoch = 0;
  /// Added or updated. A registration removes no topic.
  std::vector<std::pair<std::string, TopicConfig>> topics = {};
  std::int64_t lifetime_ms = 120'000;
  /// The transport's number for the connection that it came on.
  std::uint64_t connection = 0;
  /// As in Leadership. A master is also refused after one with this lineage and a higher epoch has
  /// left, since clients have written to that one.
  std::uint64_t lineage = 0;
  std::vector<OrderSetting> order_settings = {};
};

/// Where a replica that is not the master forwards what it cannot serve.
struct OtherMaster {
  std::string address;
  /// This replica is copying that master's log. If not, the address is from a route, and may be
  /// old.
  bool is_followed = false;
};

/// Where a slave finds its master. Both are empty for a master, and while there is none.
struct MasterAddresses {
  std::string address;
  std::string replication_address;
};

/// Texts that operators keep on the name server, by section and key. A node with a storage keeps
/// them across restarts.
///
/// Threading: any thread.
class NameSettings {
 public:
  virtual std::optional<std::string> find(std::string_view section, std::string_view key) const = 0;
  virtual std::map<std::string, std::string> list(std::string_view section) const = 0;

  /// Nothing if the topic has never had one.
  virtual std::optional<OrderSetting> order_of(std::string_view topic) const = 0;

 protected:
  ~NameSettings() = default;
};

/// Look-ups are open to everyone, as on Apache's name server, so they name no caller. The node's
/// own broker is listed while it has a role, and never expires.
///
/// Threading: any thread.
class Routing {
 public:
  /// Sorted by broker name; empty for an unknown topic.
  virtual std::vector<RoutePart> route(std::string_view topic) = 0;
  virtual std::vector<BrokerSet> brokers() = 0;
  /// Sorted.
  virtual std::vector<std::string> topics() = 0;

  /// The topic's route in the whole cluster: these tables joined with those of the name servers
  /// in `broker.nameservers`, as last heard. It never blocks: `done` runs once, on any thread,
  /// perhaps inside this call. Empty for an unknown topic, and Cause::unavailable if no name server
  /// has answered for it.
  virtual void find_route(std::string_view topic,
                          std::function<void(Result<std::vector<RoutePart>>)> done) = 0;

  /// The same at once, or nothing if the name servers' part is not known. Call `find_route` first.
  virtual std::optional<std::vector<RoutePart>> whole_route(std::string_view topic) = 0;

  /// Nothing if the node has no broker, or one that has nothing to serve.
  virtual std::optional<OwnRole> own_role() = 0;

  /// Nothing if the node's own broker is the master, or if its broker group has none.
  virtual std::optional<OtherMaster> other_master() = 0;

  /// Gives null while requests wait for a new master. Otherwise, keep the result until the sends
  /// that are begun with it have been answered: a planned change of master waits for that.
  [[nodiscard]] virtual std::shared_ptr<void> admit_requests() = 0;

  /// Runs `go_on` once, when requests need wait no longer: on any thread, perhaps inside this call.
  virtual void after_hold(std::function<void()> go_on) = 0;

  virtual const NameSettings& settings() = 0;
  virtual Uplinks& uplinks() = 0;

  /// Gives the Remoting address at which clients reach the node's own broker.
  virtual void announce(std::string_view address) = 0;

  /// Drops the brokers whose latest registration came on this connection.
  virtual void disconnected(std::uint64_t connection) = 0;

 protected:
  ~Routing() = default;
};

/// Changes to the name server's tables.
///
/// Threading: any thread.
class Registering {
 public:
  /// Whether the caller may register brokers. Ask before unpacking a registration, which is costly.
  virtual Status may_register(const Caller& caller) const = 0;

  /// A master is refused with `too_late` if its log has been superseded, and with `busy` if another
  /// master has its name.
  virtual Result<MasterAddresses> register_broker(const Caller& caller,
                                                  const Registration& registration) = 0;

  /// Adds or updates one topic of registered brokers, of which each part need only give the name.
  virtual Status register_topic(const Caller& caller, std::string_view topic,
                                const std::vector<RoutePart>& parts) = 0;

  /// Forgets that registered brokers have the topic: those of `cluster`, or all if that is empty.
  /// Delete it on the brokers first, or they register it again.
  virtual Status unregister_topic(const Caller& caller, std::string_view topic,
                                  std::string_view cluster) = 0;

  /// Renews a registration. False if it is unknown or of another version: register in full.
  virtual Result<bool> renew(const Caller& caller, const RemoteBroker& broker,
                             std::string_view version) = 0;

  virtual Status unregister_broker(const Caller& caller, const RemoteBroker& broker) = 0;

  /// Lets any master register under this name again. Gives whether an earlier one was remembered.
  virtual Result<bool> forget_master(const Caller& caller, std::string_view broker) = 0;

  /// Takes the write permission out of a broker group's routes, or puts it back. It also comes back
  /// when the group's master has left the routes and registers again. Gives the number of topics.
  virtual Result<std::size_t> set_writable(const Caller& caller, std::string_view broker,
                                           bool is_writable) = 0;

  /// Changes one of the NameSettings. An empty value erases the key.
  virtual void put_setting(const Caller& caller, std::string_view section, std::string_view key,
                           std::string_view value, Done<Status> done) = 0;

 protected:
  ~Registering() = default;
};

}  // namespace keel
