#include "cluster/remote_master.hpp"

#include <fmt/core.h>

#include "cluster/replies.hpp"
#include "remoting/json_writer.hpp"
#include "remoting/replies.hpp"

namespace keel::rpc {
namespace {

using remoting::FrameWriter;
using remoting::JsonWriter;
using remoting::read_acked;
using remoting::read_status;
using remoting::RequestCode;

/// Brokers tell producers apart by their connections, so all proxies can share it.
constexpr std::string_view proxy_client_id = "keel-proxy";

std::string_view type_name(const FilterExpression& filter) {
  return filter.kind == FilterKind::sql92 ? "SQL92" : "TAG";
}

void write_message(FrameWriter& frame, const Message& message) {
  const bool is_half = !find_property(message.properties, property::transactional).empty();
  frame
      .field("a", message.topic)  // The producer group.
      .field("b", message.topic)
      .field("c", "")  // No model, so that a send creates no topic.
      .field("d", 0)
      .field("e", message.queue_id)
      .field("f", message.system_flags | (is_half ? system_flag::transaction_prepared : 0))
      .field("g", message.born_time)
      .field("h", message.flag)
      .field("i", message.properties);
  frame.body() += message.body;
}

void ignore_outcome(const Status& /*outcome*/) {}

}  // namespace

RemoteMaster::RemoteMaster(const Origin& origin, Loop& loop, Host host, const Guard& guard,
                           OnCheck on_check)
    : Master(origin), host_(host) {
  const auto on_request = [origin, on_check = std::move(on_check)](const remoting::Command& asked) {
    if (std::optional<KeptMessage> half = read_check(asked)) on_check({origin, std::move(*half)});
  };
  link_ =
      Link::open(loop, host,
                 {.name = fmt::format("broker group \"{}\" at {}", origin.broker, origin.address),
                  .address = origin.address,
                  .longest_silence_ms = host.number("broker_timeout"),
                  .on_request = on_request,
                  .credentials = guard.has_cluster_secret() ? &guard.node_credentials() : nullptr});
}

// The request keeps this object alive, so `done` may use `this`.
void RemoteMaster::ask(RequestCode code, Link::Write write, auto read, auto done, TimeMs hold_ms) {
  link_->ask(
      code, write,
      [alive = shared_from_this(), read,
       done = std::move(done)](const Result<const remoting::Command*>& reply) {
        done(reply ? read(**reply) : reply.error());
      },
      hold_ms);
}

void RemoteMaster::describe_topic(const std::string& topic, Done<Result<TopicConfig>> done) {
  if (auto known = topics_.find(topic, host_.now_ms())) return done(std::move(*known));
  ask(
      RequestCode::topic_config, [&](FrameWriter& frame) { frame.field("topic", topic); },
      read_topic,
      [this, topic, done = std::move(done)](Result<TopicConfig> config) {
        if (config) topics_.put(topic, *config, host_.now_ms());
        done(std::move(config));
      });
}

void RemoteMaster::describe_group(const std::string& group, Done<Result<GroupRules>> done) {
  if (auto known = groups_.find(group, host_.now_ms())) return done(std::move(*known));
  ask(
      RequestCode::group_config, [&](FrameWriter& frame) { frame.field("group", group); },
      read_group,
      [this, group, done = std::move(done)](Result<GroupRules> rules) {
        if (rules) groups_.put(group, *rules, host_.now_ms());
        done(std::move(rules));
      });
}

void RemoteMaster::provide_topic(const std::string& topic, const TopicConfig& config,
                                 Done<Status> done) {
  describe_topic(
      topic, [this, topic, config, done = std::move(done)](const Result<TopicConfig>& found) {
        if (found) return done({});
        if (found.error().cause != Cause::no_such_topic) return done(found.error());
        std::string attributes;
        for (const auto& [key, value] : config.attributes) {
          attributes += fmt::format("{}+{}={}", attributes.empty() ? "" : ",", key, value);
        }
        const auto write = [&](FrameWriter& frame) {
          frame.field("topic", topic)
              .field("defaultTopic", "")
              .field("readQueueNums", config.read_queues)
              .field("writeQueueNums", config.write_queues)
              .field("perm", config.permissions)
              .field("topicFilterType", "SINGLE_TAG")
              .field("order", config.ordered)
              .field("attributes", attributes);
        };
        ask(RequestCode::update_topic, write, read_status, done);
      });
}

void RemoteMaster::check_filter(const Reader& reader, const FilterExpression& filter,
                                Done<Status> done) {
  const auto write = [&](FrameWriter& frame) {
    JsonWriter json{frame.body()};
    json.begin_object().member("clientId", proxy_client_id).member("group", reader.group);
    json.key("subscriptionData").begin_object().member("topic", reader.topic);
    json.member("expressionType", type_name(filter)).member("subString", filter.text);
    json.end_object().end_object();
  };
  ask(RequestCode::check_client_config, write, read_status, std::move(done));
}

// One request for each, because a Remoting batch goes to one queue and cannot be delayed.
void RemoteMaster::send(std::span<const Outgoing> messages, SendDone done) {
  const auto receipts = std::make_shared<std::vector<Result<Receipt>>>(messages.size(), Error{});
  const Countdown answered{messages.size(),
                           [receipts, done = std::move(done)] { done(std::move(*receipts)); }};
  for (std::size_t i = 0; i < messages.size(); ++i) {
    ask(
        RequestCode::send_v2,
        [&](FrameWriter& frame) { write_message(frame, messages[i].message); }, read_receipt,
        [receipts, i, answered](Result<Receipt> receipt) {
          (*receipts)[i] = std::move(receipt);
          answered();
        });
  }
}

void RemoteMaster::decide(const TransactionId& id, Decision decision, Done<Status> done) {
  const auto write = [&](FrameWriter& frame) {
    frame.field("producerGroup", id.producer_group)
        .field("tranStateTableOffset", id.offset)
        .field("commitLogOffset", id.position)
        .field("onlyForTopic", id.topic)
        .field("commitOrRollback", decision == Decision::commit
                                       ? system_flag::transaction_committed
                                       : system_flag::transaction_rolled_back)
        .field("msgId", "");
  };
  ask(RequestCode::end_transaction, write, read_status, std::move(done));
}

void RemoteMaster::recall(const std::string& topic, const std::string& handle,
                          Done<Result<std::string>> done) {
  ask(
      RequestCode::recall,
      [&](FrameWriter& frame) { frame.field("topic", topic).field("recallHandle", handle); },
      read_recalled, std::move(done));
}

void RemoteMaster::join_producers(const std::string& topic) {
  const auto write = [&](FrameWriter& frame) {
    JsonWriter json{frame.body()};
    json.begin_object().member("clientID", proxy_client_id).key("producerDataSet").begin_array();
    json.begin_object().member("groupName", topic).end_object().end_array().end_object();
  };
  ask(RequestCode::heartbeat, write, read_status, ignore_outcome);
}

void RemoteMaster::leave_producers(const std::string& topic) {
  const auto write = [&](FrameWriter& frame) {
    frame.field("clientID", proxy_client_id).field("producerGroup", topic);
  };
  ask(RequestCode::unregister_client, write, read_status, ignore_outcome);
}

// Remoting cannot call a pop off, so `stop` is of no use.
void RemoteMaster::take(const Wanted& wanted, TimeMs wait_ms, const std::stop_token& /*stop*/,
                        Done<Result<std::vector<Taken>>> done) {
  describe_group(wanted.reader.group,
                 [this, &wanted, wait_ms, done = std::move(done)](const Result<GroupRules>& rules) {
                   if (!rules) return done(rules.error());
                   pop(wanted, *rules, wait_ms, done);
                 });
}

void RemoteMaster::pop(const Wanted& wanted, const GroupRules& rules, TimeMs wait_ms,
                       Done<Result<std::vector<Taken>>> done) {
  const PopRequest request = wanted.request(rules.is_fifo);
  const auto write = [&](FrameWriter& frame) {
    constexpr std::int32_t start_by_the_usual_rule = 1;
    frame.field("consumerGroup", request.group)
        .field("topic", request.queue.topic)
        .field("queueId", request.queue.id)
        .field("maxMsgNums", request.max_messages)
        .field("invisibleTime", request.invisible_ms)
        .field("pollTime", wait_ms)
        .field("bornTime", host_.now_ms())
        .field("initMode", start_by_the_usual_rule)
        .field("expType", type_name(wanted.filter))
        .field("exp", wanted.filter.text)
        .field("order", rules.is_fifo)
        .field("orderBy",
               request.order == Order::one_message_group ? "oneMessageGroup" : "messageGroup");
    if (!request.attempt_id.empty()) frame.field("attemptId", request.attempt_id);
  };
  // Apache's brokers retry for ever, and leave dead-lettering to their proxy.
  const auto drop_if_spent = [this, &wanted, max_retries = rules.max_retries](const Taken& one) {
    const bool is_spent =
        one.lease.retry_mark != 0 && one.message.numbers.reconsume_times > max_retries;
    if (is_spent) dead_letter(wanted.reader, one.lease, ignore_outcome);
    return is_spent;
  };
  ask(
      RequestCode::pop, write, read_taken,
      [drop_if_spent, done = std::move(done)](Result<std::vector<Taken>> taken) {
        if (taken) std::erase_if(*taken, drop_if_spent);
        done(std::move(taken));
      },
      wait_ms);
}

void RemoteMaster::write_lease(FrameWriter& frame, const Reader& reader, const Lease& lease) const {
  remoting::write_lease(frame, reader.group, reader.topic, origin().broker, lease);
}

void RemoteMaster::ack_one(const Reader& reader, const Lease& lease, Done<Status> done) {
  ask(
      RequestCode::ack, [&](FrameWriter& frame) { write_lease(frame, reader, lease); }, read_acked,
      std::move(done));
}

void RemoteMaster::ack(const Reader& reader, std::span<const Lease> leases,
                       Done<std::vector<Status>> done) {
  const auto outcomes = std::make_shared<std::vector<Status>>(leases.size());
  const Countdown answered{leases.size(),
                           [outcomes, done = std::move(done)] { done(std::move(*outcomes)); }};
  for (std::size_t i = 0; i < leases.size(); ++i) {
    ack_one(reader, leases[i], [outcomes, i, answered](Status outcome) {
      (*outcomes)[i] = std::move(outcome);
      answered();
    });
  }
}

void RemoteMaster::hide(const Reader& reader, const Lease& lease, TimeMs invisible_ms,
                        Hiding hiding, Done<Result<Lease>> done) {
  const auto write = [&](FrameWriter& frame) {
    write_lease(frame, reader, lease);
    frame.field("invisibleTime", invisible_ms)
        .field("keepHandle", hiding == Hiding::under_same_lease);
  };
  ask(
      RequestCode::change_invisible_time, write,
      [lease](const remoting::Command& reply) { return read_hidden(reply, lease); },
      std::move(done));
}

// Remoting has no one request for it. So make sure of the lease, copy the message, and acknowledge.
void RemoteMaster::dead_letter(const Reader& reader, const Lease& lease, Done<Status> done) {
  constexpr TimeMs time_to_copy_ms = 30'000;
  hide(reader, lease, time_to_copy_ms, Hiding::under_same_lease,
       [this, reader, done = std::move(done)](const Result<Lease>& held) {
         if (!held) return done(held.error().cause == Cause::too_late ? Status{} : held.error());
         const auto write = [&](FrameWriter& frame) {
           frame.field("group", reader.group)
               .field("offset", held->position)
               .field("onlyForTopic", reader.topic)
               .field("delayLevel", -1);
         };
         ask(RequestCode::send_back, write, read_status,
             [this, reader, current = *held, done](const Status& copied) {
               copied ? ack_one(reader, current, done) : done(copied);
             });
       });
}

}  // namespace keel::rpc
