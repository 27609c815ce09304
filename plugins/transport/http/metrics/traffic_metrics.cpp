#include "http/metrics/traffic_metrics.hpp"

#include <keel/services/metering.hpp>
#include <numeric>

namespace keel::http {
namespace {

void add_flow(Exposition& out, const BrokerIdentity& broker, const Flow& flow) {
  Labels labels = topic_labels(broker, flow.topic, flow.group);
  if (flow.group.empty()) {
    labels.emplace_back("message_type", flow.type);
    out.add("rocketmq_messages_in_total", "Messages stored.", labels, flow.messages);
    out.add("rocketmq_throughput_in_total", "Bytes of their bodies.", labels, flow.body_bytes);
  } else {
    out.add("rocketmq_messages_out_total", "Messages delivered.", labels, flow.messages);
    out.add("rocketmq_throughput_out_total", "Bytes of their bodies.", labels, flow.body_bytes);
  }
}

void add_event(Exposition& out, const BrokerIdentity& broker, const EventCount& counted) {
  const auto& [event, topic, group, values] = counted;
  const std::uint64_t count = std::reduce(values.counts.begin(), values.counts.end());
  const Labels by_topic{{"topic", topic}};
  Labels labels = topic_labels(broker, topic);
  switch (event) {
    case Event::timer_started:
      out.add("rocketmq_timer_enqueue_total", "Delayed messages and retries that began to wait.",
              on_store(by_topic), count);
      return out.add_histogram("rocketmq_delay_message_latency_seconds", "Their delays.",
                               on_store(by_topic), values, values.bounds);
    case Event::timer_fired:
      return out.add("rocketmq_timer_dequeue_total", "Delayed messages and retries that fell due.",
                     on_store(by_topic), count);
    case Event::committed:
    case Event::rolled_back:
      out.add(event == Event::committed ? "rocketmq_commit_messages_total"
                                        : "rocketmq_rollback_messages_total",
              "Transactions that were so decided.", by_topic, count);
      return out.add_histogram("rocketmq_finish_message_latency_milliseconds",
                               "Time from a half message to its decision.", by_topic, values,
                               values.bounds);
    case Event::dead_lettered:
      labels.emplace_back("consumer_group", group);
      return out.add("rocketmq_send_to_dlq_messages_total", "Dead letters.", labels, count);
    case Event::popped_again:
      return out.add(
          "rocketmq_pop_revive_retry_messages_total", "Popped messages that were delivered again.",
          {{"topic", topic}, {"consumer_group", group}, {"put_status", "PUT_OK"}}, count);
    default:
      constexpr std::array types{"normal", "fifo", "delay", "transaction"};
      labels.emplace_back("message_type", types.at(static_cast<std::size_t>(event)));
      out.add_histogram("rocketmq_message_size", "Bytes of each stored body.", labels, values,
                        values.bounds);
  }
}

void add_request_times(Exposition& out, const RequestKind& kind, const Histogram& times) {
  static constexpr std::array<double, 9> request_bounds{1, 3, 5, 7, 10, 100, 1'000, 2'000, 3'000};
  static constexpr std::array<double, 5> creation_bounds{10, 100, 1'000, 3'000, 5'000};
  out.add_histogram("rocketmq_rpc_latency_milliseconds",
                    "Time from reading a request to its answer.",
                    {{"protocol_type", kind.protocol},
                     {"request_code", kind.request},
                     {"response_code", kind.response},
                     {"is_long_polling", kind.is_long_poll ? "true" : "false"},
                     {"result", "success"}},
                    times, request_bounds);
  const Labels status{{"invocation_status", kind.response == "success" ? "success" : "failure"}};
  if (kind.request == "update_and_create_topic") {
    out.add_histogram("rocketmq_topic_create_execution_time_milliseconds",
                      "Time to create or change a topic.", {status.front(), {"is_system", "false"}},
                      times, creation_bounds);
  } else if (kind.request == "update_and_create_subscriptiongroup") {
    out.add_histogram("rocketmq_consumer_group_create_execution_time_milliseconds",
                      "Time to create or change a group.", status, times, creation_bounds);
  }
}

}  // namespace

Status add_traffic(Exposition& out, const BrokerServices& broker, const Caller& caller) {
  const auto flows =
      await<std::vector<Flow>>([&](auto done) { broker.metering.flows(caller, std::move(done)); });
  if (!flows) return flows.error();
  const auto events = await<std::vector<EventCount>>(
      [&](auto done) { broker.metering.events(caller, std::move(done)); });
  if (!events) return events.error();
  const auto requests = broker.metering.request_times(caller);
  if (!requests) return requests.error();

  for (const Flow& flow : *flows) add_flow(out, broker.catalog.identity(), flow);
  for (const EventCount& event : *events) add_event(out, broker.catalog.identity(), event);
  for (const auto& [kind, times] : *requests) add_request_times(out, kind, times);
  return {};
}

}  // namespace keel::http
