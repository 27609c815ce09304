// What a Gateway asks of the master of a broker group. A transport that forwards requests
// implements this for the masters on other nodes.
#pragma once

#include <algorithm>
#include <keel/owned_message.hpp>
#include <keel/services/catalog.hpp>
#include <keel/services/deferring.hpp>
#include <keel/services/lease.hpp>
#include <keel/services/lite_topics.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/permits.hpp>
#include <keel/services/producing.hpp>
#include <stop_token>
#include <string>
#include <vector>

namespace keel {

struct ReceiveRequest {
  ReadPermit permit;
  FilterExpression filter = {};
  std::string attempt_id = {};
  TimeMs invisible_ms = 0;
  std::int32_t max_messages = 0;
  // These two apply if the consumer group is FIFO.
  std::int32_t max_fifo_messages = 0;
  Order fifo_order = Order::by_message_group;
  /// This applies instead if it is a lite group.
  std::int32_t max_lite_messages = max_messages;

  PopRequest to_pop(bool is_fifo, bool is_lite) const {
    const std::int32_t limit = is_fifo ? max_fifo_messages : max_messages;
    return {.group = permit.group(),
            .queue = {permit.topic(), any_queue},
            .max_messages = std::min(max_messages, is_lite ? max_lite_messages : limit),
            .invisible_ms = invisible_ms,
            .filter = &filter,
            .order = is_fifo ? fifo_order : Order::none,
            .attempt_id = attempt_id,
            .client_id = is_lite ? std::string_view{permit.caller().client_id} : ""};
  }
};

struct Delivery {
  OwnedMessage message;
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
  /// As in RetryPolicy.
  std::int32_t multiplier = 0;
  /// Empty unless it is a lite group.
  std::string lite_parent = {};
  std::int32_t lite_quota = default_lite_quota;

  /// How long a message waits once it has had so many retries, by the rule of RocketMQ's proxy.
  TimeMs delay_after(std::int32_t retries) const {
    if (multiplier == 0) {
      return delays_ms[std::min(static_cast<std::size_t>(retries) + 2, delays_ms.size() - 1)];
    }
    TimeMs delay = delays_ms.front();
    for (; retries > 0 && multiplier > 1 && delay > 0 && delay < delays_ms.back(); --retries) {
      delay *= multiplier;
    }
    return std::min(delay, delays_ms.back());
  }

  void follow(const RetryPolicy& policy) {
    if (policy.delays_ms.empty()) return;
    delays_ms = policy.delays_ms;
    multiplier = policy.multiplier;
  }
};

/// A broker group, and the address of its master.
struct MasterAddress {
  std::string broker;
  std::string address;
};

/// A master's question about a half message, whose offset and position name the transaction.
struct TransactionCheck {
  MasterAddress origin;
  OwnedMessage half;
};

/// [any thread, with locks held]
using OnCheck = std::function<void(TransactionCheck)>;

/// The master of one broker group. A stale lease is Cause::too_late, and a master that cannot be
/// reached, or is one no longer, Cause::unavailable. The calls with no permit are the node's own.
///
/// Ownership: arguments are borrowed for the call, except that a ReceiveRequest, and the callers of
/// messages, last until `done`.
/// Threading: any thread. No call blocks.
class Master {
 public:
  explicit Master(MasterAddress origin) : origin_(std::move(origin)) {}
  virtual ~Master() = default;

  const MasterAddress& origin() const { return origin_; }
  /// False while calls fail at once because it has stopped answering.
  virtual bool is_up() const = 0;
  /// Fails the calls that are being forwarded. No check follows.
  virtual void close() = 0;

  virtual void describe_topic(const std::string& topic, Done<Result<TopicConfig>> done) = 0;
  virtual void describe_group(const std::string& group, Done<Result<GroupRules>> done) = 0;
  /// Leaves a topic that exists as it is.
  virtual void create_topic(const std::string& topic, const TopicConfig& config,
                            Done<Status> done) = 0;
  virtual void check_filter(const std::string& group, const Subscription& subscription,
                            Done<Status> done) = 0;

  /// `done` must not call a master.
  virtual void send(std::span<const Outgoing> messages, SendDone done) = 0;
  virtual void decide(const SendPermit& permit, const TransactionId& id, Decision decision,
                      Done<Status> done) = 0;
  virtual void recall(const SendPermit& permit, const std::string& handle,
                      Done<Result<std::string>> done) = 0;

  /// Asks for the checks of the topic's transactions. Repeat it, because the master forgets.
  virtual void join_producers(const std::string& topic) = 0;
  virtual void leave_producers(const std::string& topic) = 0;

  /// Takes from all of the topic's queues. It gives nothing after `wait_ms`, and may do so sooner
  /// once `stop` is requested.
  virtual void receive(const ReceiveRequest& request, TimeMs wait_ms, const std::stop_token& stop,
                       Done<Result<std::vector<Delivery>>> done) = 0;
  /// Gives one outcome for each lease, of which there is at least one.
  virtual void ack(const ReadPermit& permit, std::span<const Lease> leases,
                   Done<std::vector<Status>> done) = 0;
  /// Hides the message for so long from now, and gives the lease that then holds it.
  virtual void hide(const ReadPermit& permit, const Lease& lease, TimeMs invisible_ms,
                    LeaseChange change, Done<Result<Lease>> done) = 0;
  /// Succeeds, and does nothing, if the lease is stale.
  virtual void dead_letter(const ReadPermit& permit, const Lease& lease, Done<Status> done) = 0;

  /// Does what `Popping::provide_group` and `Popping::subscribe` do, if the master can.
  virtual void subscribe(const std::string& /*group*/, const Subscription& /*subscription*/,
                         std::optional<bool> /*is_fifo*/, const Done<Status>& done) {
    done({});
  }

  virtual void change_lite(const ReadPermit& /*permit*/, const LiteChange& /*change*/,
                           const Done<Status>& done) {
    done(Error{Cause::unsupported, "this transport does not forward lite subscriptions."});
  }

  /// For a master on another node: shows a consumer of this node among its group's members there,
  /// for two minutes. `key` names it in this gateway.
  virtual void list_member(std::uint64_t /*key*/, const Member& /*member*/) {}
  virtual void unlist_member(std::uint64_t /*key*/) {}

 private:
  MasterAddress origin_;
};

}  // namespace keel
