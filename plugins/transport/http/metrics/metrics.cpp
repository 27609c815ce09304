#include "http/metrics/metrics.hpp"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <chrono>
#include <keel/services/inspecting.hpp>
#include <keel/services/inventory.hpp>
#include <keel/services/membership.hpp>
#include <keel/services/routing.hpp>
#include <set>

#include "common/system_topics.hpp"
#include "http/metrics/cluster_metrics.hpp"
#include "http/metrics/traffic_metrics.hpp"

namespace keel::http {
namespace {

constexpr std::size_t every_entry = std::numeric_limits<std::size_t>::max();

/// For a name or a label that a plugin or a client chose.
std::string plain(std::string text) {
  std::ranges::replace_if(text, [](char c) { return !absl::ascii_isalnum(c); }, '_');
  return text;
}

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

void add_lag(Exposition& out, const BrokerServices& broker, const Lag& lag) {
  const TimeMs now =
      std::chrono::system_clock::now().time_since_epoch() / std::chrono::milliseconds{1};
  const auto& [group, topic, in_flight, ready, oldest_unfinished, oldest_ready] = lag;
  if (group == tools_group || topic == dead_letter_topic(group)) return;
  const auto age = [now](std::optional<TimeMs> time) {
    return now - std::min(now, time.value_or(now));
  };
  const Labels labels = topic_labels(broker.catalog.identity(), topic, group);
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

Labels client_labels(const ClientInfo& client) {
  // From 4.0.0 to 5.9.9, RocketMQ gives every possible release two numbers: a snapshot's, and then
  // its own.
  constexpr std::int32_t first_of_4 = 212;
  constexpr std::int32_t last_of_5 = 611;
  const bool is_known = client.version >= first_of_4 && client.version <= last_of_5;
  const std::int32_t digits = is_known ? 400 + ((client.version - first_of_4) / 2) : 0;
  return {
      {"language", absl::AsciiStrToLower(plain(client.language))},
      {"version",
       is_known ? fmt::format("v{}_{}_{}", digits / 100, digits / 10 % 10, digits % 10) : "other"},
      {"protocol_type", client.protocol}};
}

Status add_members(Exposition& out, const BrokerServices& broker, const Caller& caller,
                   const std::string& group) {
  const Result<std::vector<Member>> members = broker.membership.describe(caller, group);
  if (!members) return members.error();
  for (const Member& member : *members) {
    constexpr std::array modes{"push", "pull", "pop"};
    Labels labels = client_labels(member.client);
    labels.insert(labels.end(),
                  {{"consumer_group", group},
                   {"consume_mode", modes.at(static_cast<std::size_t>(member.role.style))},
                   {"is_system", is_system_group(group) ? "true" : "false"}});
    out.add("rocketmq_consumer_connections", "Members of a group.", labels, 1);
  }
  return {};
}

Status add_producers(Exposition& out, const BrokerServices& broker, const Caller& caller) {
  const Result<std::vector<Member>> producers = broker.membership.describe_producers(caller, {});
  if (!producers) return producers.error();
  std::set<std::string_view> addresses;
  for (const Member& producer : *producers) {
    if (addresses.insert(producer.client.address).second)
      out.add("rocketmq_producer_connections", "Connections that have a producer.",
              client_labels(producer.client), 1);
  }
  return {};
}

Status add_contents(Exposition& out, const BrokerServices& broker, const Caller& caller,
                    bool is_master) {
  const auto contents =
      await<StoreContents>([&](auto done) { broker.inspecting.contents(caller, std::move(done)); });
  if (!contents) return contents.error();
  if (const std::optional<TimeMs> age = contents->log_age_ms)
    out.add("rocketmq_storage_message_reserve_time_milliseconds", "Age of the log's start.",
            on_store(), *age);
  if (!is_master) return {};
  for (const auto& [topic, timers, open_transactions] : contents->pending) {
    out.add("rocketmq_timing_messages", "Delayed messages and retries that wait.",
            on_store({{"topic", topic}}), timers);
    out.add("rocketmq_half_messages", "Open transactions.", {{"topic", topic}}, open_transactions);
  }
  const auto& due = contents->timers_due;
  out.add("rocketmq_timer_dequeue_lag", "Timers that are overdue.", on_store(), due.front());
  for (std::size_t i = 1; i < due.size(); ++i) {
    // As in RocketMQ, each counts from the bound before it.
    out.add("rocketmq_timer_message_snapshot", "Timers that fall due within so many seconds.",
            on_store({{"timer_bound_s", std::to_string(StoreContents::timer_bounds_s.at(i))}}),
            due.at(i));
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

void add_archive(Exposition& out, const ArchiveState& archive) {
  const auto seconds = [](TimeMs time) { return static_cast<double>(time) / 1'000; };
  out.add("keel_archive_up", "1 while this replica can use its archive.", {},
          archive.fault.empty());
  out.add("keel_archive_objects", "Objects in the archive.", {}, archive.objects);
  out.add("keel_archive_size_bytes", "Their size.", {}, archive.bytes);
  out.add("keel_archive_inherited_bytes",
          "Those that belong to the broker whose backup was restored here.", {},
          archive.inherited_bytes);
  out.add("keel_archive_waiting_bytes", "Log that is due for deletion, but not archived yet.", {},
          archive.waiting_bytes);
  out.add("keel_archive_waiting_seconds", "For how long some of it has waited.", {},
          seconds(archive.waiting_ms));
  out.add("keel_archive_longest_call_seconds",
          "For how long the oldest call to the archive has had no answer.", {},
          seconds(archive.longest_call_ms));
  out.add("keel_archive_damaged_objects",
          "Objects that were found damaged or missing. Only the first few are counted.", {},
          archive.damage.size());
}

void add_vitals(Exposition& out, const Vitals& vitals) {
  out.add("rocketmq_storage_size_bytes", "Bytes of log.", on_store(),
          vitals.log.end - vitals.log.start);
  out.add("rocketmq_storage_flush_behind_bytes", "Those that are not synced yet.", on_store(),
          vitals.unsynced_bytes);
  out.add("rocketmq_timer_dequeue_latency_milliseconds", "For how long a timer has been overdue.",
          on_store(), vitals.timer_delay_ms);
  out.add("keel_refusing_sends", "1 while too few replicas are in sync.", {}, !vitals.admission);
  if (vitals.space)
    out.add("keel_disk_free_bytes", "Free space on the log's disk.", {}, vitals.space->free);
  if (vitals.archive) add_archive(out, *vitals.archive);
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
  const Result<std::int32_t> permissions = broker.catalog.permissions(caller);
  if (!permissions) return permissions.error();
  const Result<Vitals> vitals = broker.inspecting.vitals(caller);
  if (!vitals) return vitals.error();

  out.add("rocketmq_topic_number", "Topics.", {}, topics->total);
  out.add("rocketmq_consumer_group_number", "Consumer groups.", {}, groups->total);
  out.add("rocketmq_broker_permission", "6, unless an operator has changed brokerPermission.", {},
          *permissions);
  add_vitals(out, *vitals);
  Status added = add_traffic(out, broker, caller);
  if (added) added = add_contents(out, broker, caller, is_master);
  if (added) added = add_producers(out, broker, caller);
  for (const auto& [name, config] : groups->entries) {
    if (added && name != tools_group) added = add_members(out, broker, caller, name);
  }
  if (!added || !is_master) return added;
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
    out.add("keel_ready", "1 while /readyz answers with 200.", {},
            context.clustering.readiness().ok());
    const Result<ClusterView> view = context.clustering.view(caller);
    if (!view) return view.error();
    add_cluster(out, *view, is_master);
    if (Status added = add_broker(out, *context.broker, caller, is_master); !added)
      return added.error();
  }
  const auto certificates = context.inventory.certificates(caller);
  if (!certificates) return certificates.error();
  for (const CertificateExpiry& certificate : *certificates) {
    out.add("keel_certificate_expiry_timestamp_seconds",
            "When the first of the certificates in use from this file expires.",
            {{"file", certificate.file}}, certificate.expires / 1'000);
  }
  out.add("keel_memory_budget_bytes", "The node's memory budget.", {}, context.memory.limit());
  out.add("keel_memory_used_bytes", "How much of it is taken.", {}, context.memory.used());
  add_counters(out, *counts);
  return out.text();
}

}  // namespace keel::http
