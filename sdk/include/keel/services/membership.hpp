// Who is connected, which groups they belong to, and what they subscribe to.
#pragma once

#include <cstdint>
#include <keel/function_ref.hpp>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace keel {

/// One client's stay on one transport. Zero is no session.
using SessionId = std::uint64_t;

/// What operators are told about a client.
struct ClientInfo {
  std::string address = {};
  /// As RocketMQ names and numbers them: "JAVA", and 479 for 5.3.3.
  std::string language = "OTHER";
  std::int32_t version = 0;
};

/// How the broker reaches a client.
///
/// Threading: any thread, with locks held. Each call only queues its notice: it must neither
/// block nor call the broker. None follows the return of `Membership::close_session`.
class ClientLink {
 public:
  virtual ~ClientLink() = default;

  virtual ClientInfo info() const { return {}; }

  /// The group's members or their topics' queues have changed.
  virtual void rebalance(std::string_view group) = 0;

  /// The offsets that this broadcasting member keeps for itself were reset.
  virtual void reset_offsets(std::string_view group, std::string_view topic,
                             const OffsetsByQueue& offsets) = 0;

  /// Whether it may see and decide this topic's half messages.
  virtual bool may_decide(std::string_view /*topic*/) const { return true; }

  /// Asks the producer to decide. The message's offset and position name the transaction.
  virtual void check_transaction(const Message& half) = 0;

  /// The answer to a request that the client sent as a message.
  virtual void reply(const Message& message) = 0;
};

enum class FilterKind : std::uint8_t {
  tag,
  /// `name: text`, which is never valid SQL92, goes to the filter plugin of that name.
  sql92,
};

struct FilterExpression {
  FilterKind kind = FilterKind::tag;
  std::string text = {};

  bool operator==(const FilterExpression&) const = default;
};

struct Subscription {
  std::string topic;
  FilterExpression filter = {};
  std::int64_t version = 0;
};

enum class ConsumerStyle : std::uint8_t {
  push,
  /// The application asks for messages itself.
  pull,
  /// It takes from any queue, so it is left out when they are shared.
  pop,
};

struct ConsumerRole {
  std::string group;
  bool broadcasting = false;
  std::vector<Subscription> subscriptions = {};
  ConsumerStyle style = ConsumerStyle::push;
  /// Only for operators, under RocketMQ's names, as in "CONSUME_FROM_LAST_OFFSET".
  std::string start = {};
};

struct Heartbeat {
  std::string client_id;
  std::vector<std::string> producer_groups = {};
  std::vector<ConsumerRole> consumers = {};
};

/// A live client. Of a producer's role, only the group is set.
struct Member {
  std::string client_id;
  ClientInfo client;
  ConsumerRole role;
  /// It has asked this broker which queues are its own.
  bool asks_for_queues = false;
};

/// Threading: any thread.
class Membership {
 public:
  virtual SessionId open_session(std::shared_ptr<ClientLink> link) = 0;
  virtual void close_session(SessionId session) = 0;

  /// Joins the groups or renews the membership, which lapses 120 s after the last heartbeat.
  /// A group that is refused does not keep the session out of the others.
  virtual Status heartbeat(SessionId session, const Heartbeat& heartbeat) = 0;

  /// As a heartbeat would. Call it for a half message, whose check can fall due before the first.
  virtual Status join_producer_group(SessionId session, std::string_view group) = 0;

  virtual void leave_consumer_group(SessionId session, std::string_view group) = 0;
  virtual void leave_producer_group(SessionId session, std::string_view group) = 0;

  /// The client ids of the group's consumers: distinct, and sorted as Java sorts strings.
  virtual std::vector<std::string> members(std::string_view group) const = 0;

  /// One entry for each session, so an id can be repeated.
  virtual std::vector<Member> describe(std::string_view group) const = 0;
  virtual std::vector<Member> describe_producers(std::string_view group) const = 0;

  /// The groups with a live member that subscribes to the topic, sorted.
  virtual std::vector<std::string> subscribed_groups(std::string_view topic) const = 0;

  /// Lends the link of the member with this id, under ClientLink's rules. False if there is none.
  virtual bool reach(std::string_view group, std::string_view client_id,
                     FunctionRef<void(ClientLink&)> use) = 0;

  /// Hands a reply to the client that its REPLY_TO_CLIENT property names. Stores nothing.
  virtual Status pass_reply(const Message& reply) = 0;

  /// Whether a subscription with this filter could be served.
  virtual Status check_filter(const FilterExpression& filter) = 0;

 protected:
  ~Membership() = default;
};

}  // namespace keel
