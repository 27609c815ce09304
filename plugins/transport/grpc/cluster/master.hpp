// All that the calls ask of a broker group. They do not know whether its master is this node.
#pragma once

#include <algorithm>
#include <keel/services/catalog.hpp>
#include <keel/services/deferring.hpp>
#include <keel/services/popping.hpp>
#include <keel/services/producing.hpp>
#include <stop_token>
#include <string>
#include <vector>

#include "cluster/done.hpp"
#include "cluster/kept_message.hpp"
#include "remoting/leases.hpp"

namespace keel::rpc {

using remoting::Lease;

/// A consumer group's view of a topic.
struct Reader {
  std::string group;
  std::string topic;

  auto operator<=>(const Reader&) const = default;
};

/// What a receive asks for.
struct ReceiveRequest {
  Reader reader;
  FilterExpression filter;
  std::string attempt_id;
  TimeMs invisible_ms = 0;
  std::int32_t max_messages = 0;
  // These two hold if the consumer group is FIFO.
  std::int32_t max_fifo_messages = 0;
  Order fifo_order = Order::by_message_group;

  PopRequest request(bool is_fifo) const {
    return {.group = reader.group,
            .queue = {reader.topic, any_queue},
            .max_messages = is_fifo ? std::min(max_messages, max_fifo_messages) : max_messages,
            .invisible_ms = invisible_ms,
            .filter = &filter,
            .order = is_fifo ? fifo_order : Order::none,
            .attempt_id = attempt_id};
  }
};

struct Delivery {
  KeptMessage message;
  Lease lease;
};

/// What consumers are told about their group. The defaults are RocketMQ's.
struct GroupRules {
  bool is_fifo = false;
  std::int32_t max_retries = GroupConfig{}.max_retries;
  /// Never empty.
  std::vector<TimeMs> delays_ms = {1'000,   5'000,   10'000,    30'000,    60'000,    120'000,
                                   180'000, 240'000, 300'000,   360'000,   420'000,   480'000,
                                   540'000, 600'000, 1'200'000, 1'800'000, 3'600'000, 7'200'000};
};

/// A broker group, and the address of the master that speaks for it.
struct MasterAddress {
  std::string broker;
  std::string address;
};

/// A master's question about a half message, whose offset and position name the transaction.
struct TransactionCheck {
  MasterAddress origin;
  KeptMessage half;
};

/// [any thread, with locks held]
using OnCheck = std::function<void(TransactionCheck)>;

enum class Hiding : std::uint8_t {
  /// Its holder asks, and the old lease goes stale.
  under_new_lease,
  /// On behalf of its holder. Apache's brokers make a new lease all the same.
  under_same_lease,
};

/// The master of one broker group. A stale lease is Cause::too_late, and a master that cannot be
/// reached, or is one no longer, Cause::unavailable.
///
/// Ownership: arguments are borrowed for the call, except that `ReceiveRequest` must last until
/// `done`. Threading: any thread. No call blocks.
class Master {
 public:
  explicit Master(MasterAddress origin) : origin_(std::move(origin)) {}
  virtual ~Master() = default;

  const MasterAddress& origin() const { return origin_; }
  /// False while calls fail at once because it has stopped answering.
  virtual bool is_up() const = 0;

  virtual void describe_topic(const std::string& topic, Done<Result<TopicConfig>> done) = 0;
  virtual void describe_group(const std::string& group, Done<Result<GroupRules>> done) = 0;
  /// Leaves a topic that exists as it is.
  virtual void provide_topic(const std::string& topic, const TopicConfig& config,
                             Done<Status> done) = 0;
  virtual void check_filter(const Reader& reader, const FilterExpression& filter,
                            Done<Status> done) = 0;

  /// `done` must not call a master.
  virtual void send(std::span<const Outgoing> messages, SendDone done) = 0;
  virtual void decide(const TransactionId& id, Decision decision, Done<Status> done) = 0;
  virtual void recall(const std::string& topic, const std::string& handle,
                      Done<Result<std::string>> done) = 0;

  /// Asks for the checks of the topic's transactions. Repeat it, because the master forgets.
  virtual void join_producers(const std::string& topic) = 0;
  virtual void leave_producers(const std::string& topic) = 0;

  /// Takes from all of the topic's queues. It gives nothing after `wait_ms`, and may do so sooner
  /// once `stop` is requested.
  virtual void take(const ReceiveRequest& wanted, TimeMs wait_ms, const std::stop_token& stop,
                    Done<Result<std::vector<Delivery>>> done) = 0;
  /// One outcome for each lease, of which there is at least one.
  virtual void ack(const Reader& reader, std::span<const Lease> leases,
                   Done<std::vector<Status>> done) = 0;
  /// Hides the message for so long from now, and gives the lease that then holds it.
  virtual void hide(const Reader& reader, const Lease& lease, TimeMs invisible_ms, Hiding hiding,
                    Done<Result<Lease>> done) = 0;
  /// Succeeds, and does nothing, if the lease is stale.
  virtual void dead_letter(const Reader& reader, const Lease& lease, Done<Status> done) = 0;

 private:
  MasterAddress origin_;
};

}  // namespace keel::rpc
