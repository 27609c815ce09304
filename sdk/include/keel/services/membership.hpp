// Who is connected, which groups they belong to, and what they subscribe to.
#pragma once

#include <cstdint>
#include <keel/function_ref.hpp>
#include <keel/message.hpp>
#include <keel/result.hpp>
#include <keel/services/caller.hpp>
#include <memory>
#include <optional>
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
  /// It pops when its application asks, as a simple consumer does.
  bool receives_by_hand = false;
  /// As RocketMQ's metrics name it.
  std::string protocol = "remoting";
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

  /// Whether it may see and decide this topic's half messages. The core answers this from the
  /// rights of the session's caller, so a transport need not.
  virtual bool may_decide(std::string_view /*topic*/) const { return true; }

  /// Asks the producer to decide. The message's offset and position name the transaction.
  virtual void check_transaction(const Message& half) = 0;

  /// The answer to a request that the client sent as a message.
  virtual void reply(const Message& message) = 0;

  /// Another member of its exclusive group has taken this lite topic from it.
  virtual void unsubscribe_lite(std::string_view /*name*/) {}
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
  /// Whether it reads the lite topics of its one topic. Unset if it has not said.
  std::optional<bool> is_lite = {};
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
  /// For a producer: the time since its last heartbeat.
  TimeMs silent_ms = 0;
};

/// Why an operator contacts a member. The second takes the right to manage its group.
enum class Contact : std::uint8_t { to_inspect, to_command };

/// A client id belongs to the user of the heartbeat that gives it. Two users who give the same id
/// are two clients. Where they must be told apart, the id is written "USER/ID".
///
/// Threading: any thread.
class Membership {
 public:
  /// The session is asked only about the transactions of topics to which `caller` may send.
  virtual Result<SessionId> open_session(const Caller& caller,
                                         std::shared_ptr<ClientLink> link) = 0;
  virtual void close_session(SessionId session) = 0;

  /// Joins the groups or renews the membership, which lapses 120 s after the last heartbeat.
  /// Unless the caller lacks a right, one refused group does not keep it out of the others.
  virtual Status heartbeat(const Caller& caller, SessionId session, const Heartbeat& heartbeat) = 0;

  /// As a heartbeat would. Call it for a half message, whose check can fall due before the first.
  virtual Status join_producer_group(const Caller& caller, SessionId session,
                                     std::string_view group) = 0;

  /// Either name may be empty.
  virtual Status leave(const Caller& caller, SessionId session, std::string_view consumer_group,
                       std::string_view producer_group) = 0;

  /// The client ids of the group's consumers: distinct, and sorted as Java sorts strings.
  virtual Result<std::vector<std::string>> members(const Caller& caller,
                                                   std::string_view group) const = 0;

  /// One entry for each session, so an id can be repeated.
  virtual Result<std::vector<Member>> describe(const Caller& caller,
                                               std::string_view group) const = 0;
  /// With no group named, it covers them all.
  virtual Result<std::vector<Member>> describe_producers(const Caller& caller,
                                                         std::string_view group) const = 0;

  /// Lends the link of the member with this id, under ClientLink's rules. Does nothing if there is
  /// no such member.
  virtual Status reach(const Caller& caller, Contact purpose, std::string_view group,
                       std::string_view client_id, FunctionRef<void(ClientLink&)> use) = 0;

  /// Hands a reply to the client that its REPLY_TO_CLIENT property names. Stores nothing. The
  /// core has put the user into that property when it stored the request.
  virtual Status pass_reply(const Caller& caller, const Message& reply) = 0;

  /// Whether a subscription with this filter could be served.
  virtual void check_filter(const Caller& caller, const FilterExpression& filter,
                            Done<Status> done) = 0;

 protected:
  ~Membership() = default;
};

}  // namespace keel
