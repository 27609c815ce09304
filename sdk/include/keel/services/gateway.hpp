// Serving a client on any node of a cluster. The gateway finds the master that a request concerns,
// and calls it in this process or through a connection that the transport supplies.
#pragma once

#include <chrono>
#include <keel/host.hpp>
#include <keel/services/master.hpp>

namespace keel {

/// A transport's event loop: one thread, on which the gateway waits and keeps time.
class Executor {
 public:
  using Task = std::function<void()>;
  /// Destroying it, on the executor's thread, cancels the task.
  using Timer = std::shared_ptr<void>;

  /// [any thread] Tasks run in the order in which they were posted.
  virtual void post(Task task) = 0;
  /// [any thread] The task is dropped if the executor stops first.
  virtual void post_after(std::chrono::milliseconds delay, Task task) = 0;
  /// [the executor's thread]
  [[nodiscard]] virtual Timer after(std::chrono::milliseconds delay, Task task) = 0;

 protected:
  ~Executor() = default;
};

/// One broker group's part of a topic.
struct BrokerQueues {
  std::string broker;
  /// For the gateway's own use. The error says why there is none.
  Result<std::shared_ptr<Master>> master;
  std::int32_t queues = 0;
  /// How many of them, from the first, may be read and written.
  std::int32_t readable = 0;
  std::int32_t writable = 0;

  bool is_up() const { return master && (*master)->is_up(); }
};

struct TopicRoute {
  /// Sorted by broker name, and never empty.
  std::vector<BrokerQueues> brokers;
  /// Only its attributes hold for every broker group.
  TopicConfig config;
};

/// As over RocketMQ's gRPC API, a topic with no type takes only NORMAL messages.
inline bool takes_type(const TopicConfig& topic, std::string_view type) {
  const auto declared = topic.attributes.find(message_type_attribute);
  if (declared == topic.attributes.end()) return type == "NORMAL";
  return declared->second == "MIXED" || declared->second == "UNSPECIFIED" ||
         declared->second == type;
}

struct RoutedReceipt {
  std::string broker;
  Result<Receipt> receipt = Error{};
};

/// Where a receive looks for messages, and for how long.
struct ReceivePlan {
  /// The broker group that is asked first, if the topic has it.
  std::string broker;
  /// If set, and the topic has that broker group, no other is asked.
  bool asks_only_there = false;
  /// The gateway keeps the messages hidden until the client settles them or falls silent. The
  /// request's invisible time must then be `renewed_lease_ms`.
  bool renews_leases = false;
  TimeMs wait_ms = 0;
};

inline constexpr TimeMs renewed_lease_ms = 60'000;

/// No messages means that the time is up.
struct Deliveries {
  MasterAddress origin = {};
  std::vector<Delivery> messages = {};
};

/// A lease as its client knows it.
struct ClientLease {
  std::string broker;
  Lease lease = {};
  /// It came from a receive that renews its leases.
  bool is_renewed = false;
};

/// A producer that can be asked about transactions.
class TransactionListener {
 public:
  /// [the executor's thread]
  virtual void ask(TransactionCheck check) = 0;

 protected:
  ~TransactionListener() = default;
};

/// Each call looks at the current route, and so follows a failover.
///
/// Ownership: close it, stop its executor, and only then destroy it.
/// Threading: any thread, unless marked. No call blocks.
class Gateway {
 public:
  virtual ~Gateway() = default;

  virtual Result<TopicPermit> permit_route(const Caller& caller, const std::string& topic) = 0;
  virtual Result<SendPermit> permit_send(const Caller& caller, const std::string& topic) = 0;
  virtual Result<ReadPermit> permit_read(const Caller& caller, const std::string& group,
                                         const std::string& topic) = 0;

  virtual void describe(const TopicPermit& permit, Done<Result<TopicRoute>> done) = 0;
  /// Creates the topic on this node and on all masters that create topics on first use, unless they
  /// have it, and waits briefly for its route. It takes no right to manage the topic.
  virtual void create(const TopicPermit& permit, const TopicConfig& config, Done<Status> done) = 0;

  /// Has a master check each filter and describe the group. If the caller lacks a right, this
  /// returns the refusal, and `done` does not run.
  virtual Status describe_group(const Caller& caller, const ConsumerRole& role,
                                Done<Result<GroupRules>> done) = 0;

  /// Shows a consumer among its group's members on the other nodes' masters of its topics, so that
  /// operators see it there. Call it after `describe_group`, and again within two minutes. `key` is
  /// a number of the transport's choice for this consumer.
  virtual void list_member(const Caller& caller, std::uint64_t key, const Member& member) = 0;
  virtual void unlist_member(std::uint64_t key) = 0;

  /// Chooses a queue of `route` for each message, of which there is at least one, and gives a
  /// receipt for each. A message group keeps its queue even while that is down.
  virtual void send(const SendPermit& permit, const TopicRoute& route,
                    std::span<const Message> messages,
                    Done<Result<std::vector<RoutedReceipt>>> done) = 0;
  /// The transaction's producer group is the topic's name.
  virtual void decide(const SendPermit& permit, const std::string& broker, QueueOffset offset,
                      Position position, Decision decision, Done<Status> done) = 0;
  virtual void recall(const SendPermit& permit, const std::string& broker,
                      const std::string& handle, Done<Result<std::string>> done) = 0;

  /// [the executor's thread] The topic's producers take turns to be asked about its transactions.
  /// Add each pair once.
  virtual void add_producer(const SendPermit& permit, TransactionListener& producer) = 0;
  virtual void remove_producer(const std::string& topic, TransactionListener& producer) = 0;

  virtual void receive(ReceiveRequest request, ReceivePlan plan, std::stop_token stop,
                       Done<Result<Deliveries>> done) = 0;
  /// For messages that never reached the client. They are delivered again in a second, and
  /// the lost delivery does not count.
  virtual void give_back(const ReadPermit& permit, const std::string& broker,
                         std::span<const Lease> leases) = 0;

  // These three end the renewal of a lease, and are otherwise as in Master.
  virtual void ack(const ReadPermit& permit, std::span<const ClientLease> leases,
                   Done<std::vector<Status>> done) = 0;
  virtual void change_invisible(const ReadPermit& permit, const ClientLease& lease,
                                TimeMs invisible_ms, LeaseChange change,
                                Done<Result<Lease>> done) = 0;
  virtual void dead_letter(const ReadPermit& permit, const ClientLease& lease,
                           Done<Status> done) = 0;

  /// Changes the client's subscriptions on every master of the parent topic. The permit gives the
  /// group, the parent and the client id.
  virtual void change_lite(const ReadPermit& permit, LiteChange change, Done<Status> done) = 0;

  /// Leases are renewed for two minutes after their client's last receive or heartbeat.
  virtual Status heartbeat(const Caller& caller) = 0;
  /// Gives back all the leases that are being renewed for the client.
  virtual Status client_left(const Caller& caller) = 0;

  /// Fails what has been forwarded, and all that would be.
  virtual void close() = 0;

 protected:
  template <typename Permit>
  static Permit grant(const Caller& caller, const std::string& topic,
                      const std::string& group = {}) {
    return Permit{std::make_shared<TopicPermit::Grant>(TopicPermit::Grant{caller, topic, group})};
  }
};

/// Makes the connection to a master on another node, without waiting for it. Null if it cannot.
/// A gateway calls it on one thread at a time, and not after `close`.
using ConnectToMaster = std::function<std::shared_ptr<Master>(const MasterAddress&, OnCheck)>;

struct GatewayOptions {
  Host host;
  Executor& executor;
  /// The address that clients are told for this node's own broker.
  std::string own_address = {};
  /// Ends the error for a topic that does not exist.
  std::string missing_topic_advice = "Create it first.";
  /// If it is unset, the gateway uses the connections of [transport.remoting].
  ConnectToMaster connect = {};
};

class Gateways {
 public:
  /// Gives a transport a gateway of its own.
  virtual std::unique_ptr<Gateway> open(GatewayOptions options) = 0;

  /// Serves the gateways that have no `connect` of their own. An empty function withdraws it.
  virtual void offer_connections(ConnectToMaster connect) = 0;

 protected:
  ~Gateways() = default;
};

}  // namespace keel
