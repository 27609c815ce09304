#include "http/metrics.hpp"

#include <absl/strings/ascii.h>
#include <prometheus/metric_family.h>
#include <prometheus/text_serializer.h>

#include <chrono>
#include <future>
#include <keel/services/inspecting.hpp>
#include <keel/services/inventory.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/metering.hpp>
#include <keel/services/routing.hpp>
#include <sstream>

#include "common/system_topics.hpp"

namespace keel::http {
namespace {

using Labels = std::vector<prometheus::ClientMetric::Label>;

constexpr std::size_t every_entry = std::numeric_limits<std::size_t>::max();

/// Waits for the answer of a service call, which is fine on a connection's own thread.
template <typename T>
Result<T> await(FunctionRef<void(Done<Result<T>>)> call) {
  const auto promise = std::make_shared<std::promise<Result<T>>>();
  std::future<Result<T>> answer = promise->get_future();
  call([promise](Result<T> outcome) { promise->set_value(std::move(outcome)); });
  return answer.get();
}

/// For a name or a label that a plugin or a client chose.
std::string plain(std::string text) {
  std::ranges::replace_if(text, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return text;
}

class Exposition {
 public:
  /// On every sample.
  Labels common;

  /// A name that ends in "_total" is a counter's. Samples with the same labels add up.
  void add(const std::string& name, std::string_view help, Labels labels, auto value) {
    Family& family = families_[name];
    family.help = help;
    family.samples[std::move(labels)] += static_cast<double>(value);
  }

  /// It takes one family at a time, because the library's samples are many times their text.
  std::string text() const {
    std::ostringstream out;
    for (const auto& [name, family] : families_) {
      const bool counts = name.ends_with("_total");
      std::vector<prometheus::MetricFamily> one{
          {name, family.help,
           counts ? prometheus::MetricType::Counter : prometheus::MetricType::Gauge}};
      one.front().metric.reserve(family.samples.size());
      for (const auto& [labels, value] : family.samples) {
        Labels all = labels;
        all.insert(all.end(), common.begin(), common.end());
        one.front().metric.push_back(
            {.label = std::move(all), .counter = {value}, .gauge = {value}});
      }
      prometheus::TextSerializer{}.Serialize(out, one);
    }
    return std::move(out).str();
  }

 private:
  struct Family {
    std::string help;
    std::map<Labels, double> samples;
  };

  std::map<std::string, Family> families_;
};

void add_counters(Exposition& out, const std::vector<Count>& counts) {
  for (const Count& count : counts) {
    // Apart, so that a counter which the broker gains cannot clash with a plugin's.
    const bool is_own = count.owner == "broker";
    std::string name = (is_own ? "keel_" : "keel_plugin_") + plain(count.name);
    auto value = static_cast<double>(count.value);
    if (constexpr std::string_view unit = "nanoseconds"; name.ends_with(unit)) {
      name.replace(name.size() - unit.size(), unit.size(), "seconds");
      value /= 1e9;
    }
    std::string help = count.help;
    std::ranges::replace_if(help, [](char c) { return c == '\\' || !absl::ascii_isprint(c); }, ' ');
    out.add(name + "_total", help, is_own ? Labels{} : Labels{{"plugin", count.owner}}, value);
  }
}

Labels topic_labels(const BrokerServices& broker, const std::string& topic,
                    const std::string& group = {}) {
  Labels labels{
      {"topic", topic},
      {"is_system", is_system_topic(topic, broker.catalog.identity()) ? "true" : "false"}};
  if (group.empty()) return labels;
  labels.insert(labels.end(), {{"consumer_group", group},
                               {"is_retry", topic.starts_with(retry_prefix) ? "true" : "false"}});
  return labels;
}

void add_flows(Exposition& out, const BrokerServices& broker, const std::vector<Flow>& flows) {
  for (const Flow& flow : flows) {
    Labels labels = topic_labels(broker, flow.topic, flow.group);
    if (flow.group.empty()) {
      labels.push_back({"message_type", std::string{flow.type}});
      out.add("rocketmq_messages_in_total", "Messages stored.", labels, flow.messages);
      out.add("rocketmq_throughput_in_total", "Bytes of their bodies.", labels, flow.body_bytes);
    } else {
      out.add("rocketmq_messages_out_total", "Messages delivered.", labels, flow.messages);
      out.add("rocketmq_throughput_out_total", "Bytes of their bodies.", labels, flow.body_bytes);
    }
  }
}

void add_lag(Exposition& out, const BrokerServices& broker, const Lag& lag) {
  const TimeMs now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds{1};
  const auto& [group, topic, in_flight, ready, oldest_unfinished, oldest_ready] = lag;
  if (group == tools_group || topic == dead_letter_topic(group)) return;
  const auto age = [now](std::optional<TimeMs> time) {
    return now - std::min(now, time.value_or(now));
  };
  const Labels labels = topic_labels(broker, topic, group);
  out.add("rocketmq_consumer_lag_messages", "Messages that the group has yet to finish.", labels,
          in_flight + ready);
  out.add("rocketmq_consumer_inflight_messages", "Those that have been delivered.", labels,
          in_flight);
  out.add("rocketmq_consumer_ready_messages", "Those that have not.", labels, ready);
  out.add("rocketmq_consumer_lag_latency_milliseconds", "Age of the oldest unfinished message.",
          labels, age(oldest_unfinished));
  out.add("rocketmq_consumer_queueing_latency_milliseconds", "Age of the oldest ready message.",
          labels, age(oldest_ready));
}

Status add_group(Exposition& out, const BrokerServices& broker, const Caller& caller,
                 const std::string& group, bool is_master) {
  const std::string dead_letters = dead_letter_topic(group);
  const Result<QueueBounds> dead = broker.offsets.bounds(caller, {dead_letters, 0});
  if (!dead) return dead.error();
  const Result<std::vector<Member>> members = broker.membership.describe(caller, group);
  if (!members) return members.error();

  if (is_master) {
    out.add("rocketmq_send_to_dlq_messages_total", "Dead letters.", {{"consumer_group", group}},
            dead->end);
  }
  for (const Member& member : *members) {
    constexpr std::array modes{"push", "pull", "pop"};
    out.add("rocketmq_consumer_connections", "Members of a group.",
            {{"consumer_group", group},
             {"consume_mode", modes.at(static_cast<std::size_t>(member.role.style))},
             {"language", absl::AsciiStrToLower(plain(member.client.language))}},
            1);
  }
  return {};
}

Status add_losses(Exposition& out, const BrokerServices& broker, const Caller& caller) {
  const auto reports = await<std::vector<RetentionReport>>(
      [&](auto done) { broker.inspecting.retention(caller, {}, std::move(done)); });
  if (!reports) return reports.error();
  for (const RetentionReport& report : *reports) {
    out.add("keel_expired_unread_messages_total",
            "Messages that retention deleted before the group had finished them.",
            {{"topic", report.topic}, {"consumer_group", report.group}}, report.expired_unread);
  }
  return {};
}

void add_vitals(Exposition& out, const Vitals& vitals) {
  out.add("rocketmq_storage_size_bytes", "Bytes of log.",
          {{"storage_type", "local"}, {"storage_medium", "disk"}},
          vitals.log.end - vitals.log.start);
  out.add("rocketmq_timing_messages", "Delayed messages and retries that wait.", {}, vitals.timers);
  out.add("rocketmq_half_messages", "Open transactions.", {}, vitals.open_transactions);
  out.add("keel_refusing_sends", "1 while too few replicas are in sync.", {}, !vitals.admission);
  if (vitals.space)
    out.add("keel_disk_free_bytes", "Free space on the log's disk.", {}, vitals.space->free);
}

/// Only a master reports what each replica knows of a group, so that a sum over nodes is right.
Status add_broker(Exposition& out, const BrokerServices& broker, const Caller& caller,
                  bool is_master) {
  const auto topics = await<Page<TopicConfig>>(
      [&](auto done) { broker.inspecting.topics(caller, 0, 0, std::move(done)); });
  if (!topics) return topics.error();
  const auto groups = await<Page<GroupConfig>>(
      [&](auto done) { broker.inspecting.groups(caller, 0, every_entry, std::move(done)); });
  if (!groups) return groups.error();
  const auto flows =
      await<std::vector<Flow>>([&](auto done) { broker.metering.flows(caller, std::move(done)); });
  if (!flows) return flows.error();
  const Result<std::int32_t> permissions = broker.catalog.permissions(caller);
  if (!permissions) return permissions.error();
  const Result<Vitals> vitals = broker.inspecting.vitals(caller);
  if (!vitals) return vitals.error();

  out.add("rocketmq_topic_number", "Topics.", {}, topics->total);
  out.add("rocketmq_consumer_group_number", "Consumer groups.", {}, groups->total);
  out.add("rocketmq_broker_permission", "6, unless an operator has changed brokerPermission.", {},
          *permissions);
  add_vitals(out, *vitals);
  add_flows(out, broker, *flows);
  for (const auto& [name, config] : groups->entries) {
    if (name == tools_group) continue;
    if (Status added = add_group(out, broker, caller, name, is_master); !added) return added;
  }
  if (!is_master) return {};
  const auto lags =
      await<std::vector<Lag>>([&](auto done) { broker.inspecting.lag(caller, std::move(done)); });
  if (!lags) return lags.error();
  for (const Lag& lag : *lags) add_lag(out, broker, lag);
  return add_losses(out, broker, caller);
}

}  // namespace

Result<std::string> metrics_text(const TransportContext& context, const Caller& caller) {
  const Result<std::vector<Count>> counts = context.inventory.counts(caller);
  if (!counts) return counts.error();
  Exposition out;
  if (context.broker != nullptr) {
    const BrokerIdentity& identity = context.broker->catalog.identity();
    out.common = {
        {"cluster", identity.cluster}, {"node_type", "broker"}, {"node_id", identity.name}};
    const std::optional<OwnRole> role = context.routing.own_role();
    const bool is_master = role && role->id == master_id;
    out.add("keel_master", "1 while this replica is the master.", {}, is_master);
    if (Status added = add_broker(out, *context.broker, caller, is_master); !added)
      return added.error();
  }
  out.add("keel_memory_budget_bytes", "The node's memory budget.", {}, context.memory.limit());
  out.add("keel_memory_used_bytes", "How much of it is taken.", {}, context.memory.used());
  add_counters(out, *counts);
  return out.text();
}

}  // namespace keel::http
