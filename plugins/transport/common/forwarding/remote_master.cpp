#include "common/forwarding/remote_master.hpp"

#include <fmt/core.h>

#include "common/countdown.hpp"
#include "common/forwarding/replies.hpp"
#include "remoting/leases.hpp"
#include "remoting/replies.hpp"
#include "remoting/requests/admin.hpp"
#include "remoting/requests/lite.hpp"
#include "remoting/requests/membership.hpp"
#include "remoting/requests/nodes.hpp"
#include "remoting/requests/producing.hpp"

namespace keel::transport {
namespace {

namespace requests = remoting::requests;
using remoting::LeasedMessage;
using remoting::read_acked;
using remoting::read_status;

/// Brokers tell producers apart by their connections, so all proxies can share it.
constexpr std::string_view proxy_client_id = "keel-proxy";
/// For a broker that answers other requests. It exceeds the time that one waits for its replicas.
constexpr std::chrono::seconds time_to_answer{8};

std::string_view type_name(const FilterExpression& filter) {
  return filter.kind == FilterKind::sql92 ? "SQL92" : "TAG";
}

/// It names no model topic, so that a send creates no topic.
requests::Send to_send_request(const Outgoing& outgoing) {
  const Message& message = outgoing.message;
  const bool is_half = !find_property(message.properties, property::transactional).empty();
  return {.producer_group = message.topic,
          .topic = message.topic,
          .queue_id = message.queue_id,
          .system_flags = message.system_flags | (is_half ? system_flag::transaction_prepared : 0),
          .born_time = message.born_time,
          .flag = message.flag,
          .properties = message.properties,
          .forwarded_for = outgoing.forwarded_for,
          .body = message.body};
}

void ignore_outcome(const Status& /*outcome*/) {}

}  // namespace

RemoteMaster::RemoteMaster(const MasterAddress& origin, client::EventLoop& loop, Host host,
                           client::Duration longest_silence, const Credentials& credentials,
                           OnCheck on_check, OnUnsubscribe on_unsubscribe,
                           security::TlsProvider tls)
    : Master(origin), host_(host) {
  const auto on_request = [origin, on_check = std::move(on_check),
                           on_unsubscribe = std::move(on_unsubscribe)](
                              const remoting::Command& asked, std::string& /*out*/) {
    if (std::optional<OwnedMessage> half = read_check(asked)) on_check({origin, std::move(*half)});
    requests::UnsubscribeLite lost;
    if (asked.request_code() == requests::UnsubscribeLite::code && on_unsubscribe &&
        read_fields(asked, lost)) {
      on_unsubscribe(std::string{lost.client_id}, lost.name);
    }
  };
  const std::string name = fmt::format("broker group \"{}\" at {}", origin.broker, origin.address);
  const auto log_change = [host, name](const Status& state) {
    state ? host.info(name + " answers again") : host.warn(state.error().message);
  };
  channel_ =
      client::Channel::open(loop, {.peer = {origin.address, name, std::move(tls)},
                                   .timeout = time_to_answer,
                                   .credentials = credentials,
                                   .encoding = remoting::Encoding::binary,
                                   .on_request = on_request,
                                   .monitoring = client::Channel::Monitoring{
                                       longest_silence, std::string{proxy_client_id}, log_change}});
}

// The request keeps this object alive, so `done` may use `this`.
void RemoteMaster::ask(const auto& request, auto read, auto done, TimeMs hold_ms) {
  channel_->ask(
      request,
      [alive = shared_from_this(), read,
       done = std::move(done)](const Result<const remoting::Command*>& reply) {
        done(reply ? read(**reply) : reply.error());
      },
      client::Duration{hold_ms});
}

void RemoteMaster::describe_topic(const std::string& topic, Done<Result<TopicConfig>> done) {
  if (auto known = topics_.find(topic, host_.steady_ms())) return done(std::move(*known));
  ask(requests::GetTopicConfig{topic}, read_topic,
      [this, topic, done = std::move(done)](Result<TopicConfig> config) {
        if (config) topics_.put(topic, *config, host_.steady_ms());
        if (!config && config.error().cause == Cause::no_such_topic) topics_.forget(topic);
        done(std::move(config));
      });
}

void RemoteMaster::describe_group(const std::string& group, Done<Result<GroupRules>> done) {
  ask(requests::GetGroupConfig{group}, read_group, std::move(done));
}

void RemoteMaster::subscribe(const std::string& group, const Subscription& subscription,
                             std::optional<bool> is_fifo, const Done<Status>& done) {
  pass_on(group, subscription.topic, subscription.filter, is_fifo, done);
}

void RemoteMaster::change_lite(const ReadPermit& /*permit*/, const LiteChange& change,
                               const Done<Status>& done) {
  const std::vector<std::string_view> names{change.names.begin(), change.names.end()};
  ask(requests::ChangeLite{static_cast<std::int32_t>(change.action), change.group, change.parent,
                           change.client_id, names, static_cast<std::int32_t>(change.seek.to),
                           change.seek.value},
      read_status, done);
}

void RemoteMaster::list_member(std::uint64_t key, const Member& member) {
  if (!takes_subscriptions_) return;
  requests::ConsumerData consumer{.group = member.role.group, .start = member.role.start};
  for (const auto& [topic, filter, version] : member.role.subscriptions)
    consumer.subscriptions.push_back({topic, version, type_name(filter), filter.text});
  const ClientInfo& client = member.client;
  ask(requests::ListMember{key, member.client_id, client.address, client.language,
                           client.receives_by_hand, consumer, member.role.is_lite},
      read_status, ignore_outcome);
}

void RemoteMaster::unlist_member(std::uint64_t key) {
  if (takes_subscriptions_) ask(requests::ListMember{key}, read_status, ignore_outcome);
}

void RemoteMaster::pass_on(std::string_view group, std::string_view topic,
                           const FilterExpression& filter, std::optional<bool> is_fifo,
                           const Done<Status>& done) {
  if (!takes_subscriptions_) return done({});
  ask(requests::Subscribe{group, topic, type_name(filter), filter.text, is_fifo}, read_status,
      [this, done](const Status& passed) {
        if (!passed && passed.error().cause == Cause::unsupported) takes_subscriptions_ = false;
        done(passed);
      });
}

// Apache's brokers ignore `onlyIfAbsent`, so it first asks whether the topic exists.
void RemoteMaster::create_topic(const std::string& topic, const TopicConfig& config,
                                Done<Status> done) {
  describe_topic(topic, [this, topic, config,
                         done = std::move(done)](const Result<TopicConfig>& found) {
    if (found) return done({});
    if (found.error().cause != Cause::no_such_topic) return done(found.error());
    std::string attributes;
    for (const auto& [key, value] : config.attributes) {
      attributes += fmt::format("{}+{}={}", attributes.empty() ? "" : ",", key, value);
    }
    ask(requests::UpdateTopic{topic, config.read_queues, config.write_queues, config.permissions,
                              config.ordered, attributes, /*only_if_absent=*/true},
        read_status, done);
  });
}

void RemoteMaster::check_filter(const std::string& group, const Subscription& subscription,
                                Done<Status> done) {
  const requests::SubscriptionData data{.topic = subscription.topic,
                                        .filter_type = type_name(subscription.filter),
                                        .filter = subscription.filter.text};
  ask(requests::CheckFilter{proxy_client_id, group, data}, read_status, std::move(done));
}

// One request for each, because a Remoting batch goes to one queue and cannot be delayed.
void RemoteMaster::send(std::span<const Outgoing> messages, SendDone done) {
  const auto receipts = std::make_shared<std::vector<Result<Receipt>>>(messages.size(), Error{});
  const Countdown answered{messages.size(),
                           [receipts, done = std::move(done)] { done(std::move(*receipts)); }};
  for (std::size_t i = 0; i < messages.size(); ++i) {
    ask(to_send_request(messages[i]), read_receipt,
        [receipts, i, answered](Result<Receipt> receipt) {
          (*receipts)[i] = std::move(receipt);
          answered();
        });
  }
}

void RemoteMaster::decide(const SendPermit& /*permit*/, const TransactionId& id, Decision decision,
                          Done<Status> done) {
  const requests::EndTransaction request{.producer_group = id.producer_group,
                                         .offset = id.offset,
                                         .position = id.position,
                                         .only_for_topic = id.topic,
                                         .decision = decision == Decision::commit
                                                         ? system_flag::transaction_committed
                                                         : system_flag::transaction_rolled_back};
  ask(request, read_status, std::move(done));
}

void RemoteMaster::recall(const SendPermit& permit, const std::string& handle,
                          Done<Result<std::string>> done) {
  ask(requests::Recall{permit.topic(), handle}, read_recalled, std::move(done));
}

void RemoteMaster::join_producers(const std::string& topic) {
  ask(requests::Heartbeat{proxy_client_id, {{topic}}}, read_status, ignore_outcome);
}

void RemoteMaster::leave_producers(const std::string& topic) {
  ask(requests::UnregisterClient{.client_id = proxy_client_id, .producer_group = topic},
      read_status, ignore_outcome);
}

// Remoting cannot call a pop off, so `stop` is of no use.
void RemoteMaster::receive(const ReceiveRequest& receive, TimeMs wait_ms,
                           const std::stop_token& /*stop*/,
                           Done<Result<std::vector<Delivery>>> done) {
  const std::string& group = receive.permit.group();
  if (const auto known = groups_.find(group, host_.steady_ms())) {
    return pop(receive, *known, wait_ms, std::move(done));
  }
  // This may be the group's first use. The master handles the two requests in order.
  pass_on(group, receive.permit.topic(), receive.filter, std::nullopt, ignore_outcome);
  describe_group(
      group, [this, &receive, wait_ms, done = std::move(done)](const Result<GroupRules>& rules) {
        if (!rules) return done(rules.error());
        groups_.put(receive.permit.group(), *rules, host_.steady_ms());
        pop(receive, *rules, wait_ms, done);
      });
}

void RemoteMaster::pop(const ReceiveRequest& receive, const GroupRules& rules, TimeMs wait_ms,
                       Done<Result<std::vector<Delivery>>> done) {
  const PopRequest pop = receive.to_pop(rules.is_fifo, !rules.lite_parent.empty());
  const requests::Pop request{.queue = {pop.queue.topic, pop.queue.id},
                              .group = pop.group,
                              .max_messages = pop.max_messages,
                              .invisible_ms = pop.invisible_ms,
                              .hold_ms = wait_ms,
                              .born_time = host_.now_ms(),
                              .filter_type = type_name(receive.filter),
                              .filter = receive.filter.text,
                              .is_ordered = rules.is_fifo,
                              .order_by = pop.order == Order::one_message_group
                                              ? requests::Pop::one_message_group
                                              : requests::Pop::by_message_group,
                              .attempt_id = pop.attempt_id,
                              .takes_all_retries = true,
                              .lite_client_id = pop.client_id};
  // Apache's brokers retry for ever, and leave dead-lettering to their proxy.
  const auto drop_if_spent = [this, &receive,
                              max_retries = rules.max_retries](const Delivery& one) {
    const bool is_spent =
        one.lease.retry_mark != 0 && one.message.numbers.reconsume_times > max_retries;
    if (is_spent) dead_letter(receive.permit, one.lease, ignore_outcome);
    return is_spent;
  };
  ask(
      request, read_taken,
      [drop_if_spent, done = std::move(done)](Result<std::vector<Delivery>> taken) {
        if (taken) std::erase_if(*taken, drop_if_spent);
        done(std::move(taken));
      },
      wait_ms);
}

void RemoteMaster::ack_one(const ReadPermit& permit, const Lease& lease, Done<Status> done) {
  const LeasedMessage message{permit.group(), permit.topic(), origin().broker, lease};
  ask(message.ack(), read_acked, std::move(done));
}

void RemoteMaster::ack(const ReadPermit& permit, std::span<const Lease> leases,
                       Done<std::vector<Status>> done) {
  const auto outcomes = std::make_shared<std::vector<Status>>(leases.size());
  const Countdown answered{leases.size(),
                           [outcomes, done = std::move(done)] { done(std::move(*outcomes)); }};
  for (std::size_t i = 0; i < leases.size(); ++i) {
    ack_one(permit, leases[i], [outcomes, i, answered](Status outcome) {
      (*outcomes)[i] = std::move(outcome);
      answered();
    });
  }
}

void RemoteMaster::hide(const ReadPermit& permit, const Lease& lease, TimeMs invisible_ms,
                        LeaseChange change, Done<Result<Lease>> done) {
  const LeasedMessage message{permit.group(), permit.topic(), origin().broker, lease};
  ask(
      requests::ChangeInvisibleTime{message.ack(), invisible_ms, change == LeaseChange::extend,
                                    change == LeaseChange::suspend,
                                    change == LeaseChange::give_back},
      [lease](const remoting::Command& reply) { return read_hidden(reply, lease); },
      std::move(done));
}

void RemoteMaster::dead_letter(const ReadPermit& permit, const Lease& lease, Done<Status> done) {
  const LeasedMessage message{permit.group(), permit.topic(), origin().broker, lease};
  ask(requests::DeadLetter{message.ack()}, read_status,
      [this, permit, lease, done = std::move(done)](const Status& moved) {
        const bool is_known = moved || moved.error().cause != Cause::unsupported;
        is_known ? done(moved) : copy_and_ack(permit, lease, done);
      });
}

// Apache's brokers have no one request for it. So make sure of the lease, copy the message, and
// acknowledge it.
void RemoteMaster::copy_and_ack(const ReadPermit& permit, const Lease& lease, Done<Status> done) {
  constexpr TimeMs time_to_copy_ms = 30'000;
  hide(permit, lease, time_to_copy_ms, LeaseChange::extend,
       [this, permit, done = std::move(done)](const Result<Lease>& held) {
         if (!held) return done(held.error().cause == Cause::too_late ? Status{} : held.error());
         const requests::SendBack request{.group = permit.group(),
                                          .position = held->position,
                                          .delay_level = requests::SendBack::to_dead_letters,
                                          .only_for_topic = permit.topic()};
         ask(request, read_status, [this, permit, current = *held, done](const Status& copied) {
           copied ? ack_one(permit, current, done) : done(copied);
         });
       });
}

}  // namespace keel::transport
