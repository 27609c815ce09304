// How busy the broker is.

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <keel/services/inspecting.hpp>
#include <keel/services/metering.hpp>
#include <keel/services/routing.hpp>

#include "common/text.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

constexpr TimeMs minute_ms = 60'000;
constexpr TimeMs day_ms = 1'440 * minute_ms;

using RuntimeTable = std::map<std::string, std::string>;

/// As RocketMQ writes sizes, which its exporter reads back.
std::string readable_size(std::uint64_t bytes) {
  if (bytes < 1'024) return fmt::format("{} B", bytes);
  const int power = (static_cast<int>(std::bit_width(bytes)) - 1) / 10;
  return fmt::format("{:.1f} {}iB", std::ldexp(static_cast<double>(bytes), -10 * power),
                     std::string_view{"KMGTPE"}[power - 1]);
}

void add_traffic(RuntimeTable& table, const Caller& caller, const Metering& metering, TimeMs now) {
  const auto since = [&](Measure measure, TimeMs time) {
    const Result<Rate> rate = metering.rate(caller, measure, {}, {}, time);
    return rate ? *rate : Rate{};
  };
  const auto rates = [&](std::initializer_list<Measure> measures) {
    std::string text;
    for (const TimeMs time : {TimeMs{10'000}, minute_ms, 10 * minute_ms}) {
      double sum = 0;
      for (const Measure measure : measures) sum += since(measure, now - time).per_second();
      text += fmt::format("{}{:.2f}", text.empty() ? "" : " ", sum);
    }
    return text;
  };
  table["putTps"] = rates({Measure::sent});
  // Release 4.9 and the exporter have the second spelling.
  table["getTransferredTps"] = table["getTransferedTps"] = rates({Measure::delivered});
  table["getFoundTps"] = rates({Measure::reads_with_messages});
  table["getMissTps"] = rates({Measure::empty_reads});
  table["getTotalTps"] = rates({Measure::reads_with_messages, Measure::empty_reads});

  const TimeMs midnight = now / day_ms * day_ms;
  for (const Measure measure : {Measure::sent, Measure::delivered}) {
    const std::uint64_t today = since(measure, midnight).count;
    const std::uint64_t two_days = since(measure, midnight - day_ms).count;
    const Result<Rate> total = metering.total(caller, measure);
    if (!total) continue;
    const std::string prefix = measure == Measure::sent ? "msgPutTotal" : "msgGetTotal";
    table[prefix + "TodayNow"] = std::to_string(total->count);
    table[prefix + "TodayMorning"] = std::to_string(total->count - today);
    table[prefix + "YesterdayMorning"] = std::to_string(total->count - two_days);
    if (measure != Measure::sent) continue;
    table["putMessageTimesTotal"] = std::to_string(total->count);
    table["putMessageSizeTotal"] = std::to_string(total->body_bytes);
    table["putMessageAverageSize"] =
        std::to_string(total->body_bytes / std::max<std::uint64_t>(total->count, 1));
  }
}

void add_timings(RuntimeTable& table, const Timings& timings) {
  constexpr std::array ranges{"<=0ms",     "0~10ms",   "10~50ms", "50~100ms", "100~200ms",
                              "200~500ms", "500ms~1s", "1~2s",    "2~3s",     "3~4s",
                              "4~5s",      "5~10s",    "10s~"};
  std::string& text = table["putMessageDistributeTime"];
  for (std::size_t i = 0; i < ranges.size(); ++i)
    text += fmt::format("[{}]:{} ", ranges.at(i), timings.last_minute_sends.counts.at(i));
  table["putMessageEntireTimeMax"] = std::to_string(timings.longest_send_ms);
  table["getMessageEntireTimeMax"] = std::to_string(timings.longest_read_ms);
}

void add_vitals(RuntimeTable& table, const Vitals& vitals) {
  table["commitLogMinOffset"] = std::to_string(vitals.log.start);
  table["commitLogMaxOffset"] = std::to_string(vitals.log.end);
  table["remainHowManyDataToFlush"] = readable_size(vitals.unsynced_bytes);
  table["timerCongestNum"] = std::to_string(vitals.timers);
  table["timerReadBehind"] = std::to_string(vitals.timer_delay_ms / 1'000);
  if (!vitals.admission) table["keelRefusal"] = vitals.admission.error().message;

  const auto [total, free, reserve] = vitals.space.value_or(Space{});
  table["commitLogDirCapacity"] =
      fmt::format("Total : {}, Free : {}.", readable_size(total), readable_size(free));
  table["commitLogDiskRatio"] = table["consumeQueueDiskRatio"] = fmt::format(
      "{:.4f}", total == 0 ? 0 : 1 - (static_cast<double>(free) / static_cast<double>(total)));
  if (total == 0) return;
  table["keelDiskTotal"] = std::to_string(total);
  table["keelDiskFree"] = std::to_string(free);
  table["keelDiskReserve"] = std::to_string(reserve);
}

/// Requests run on the thread that read them, and a message is indexed as it is stored. So nothing
/// ever waits in these queues and buffers of RocketMQ's.
void add_absent_queues(RuntimeTable& table) {
  for (const std::string pool : {"send", "pull", "litePull", "query", "ack"}) {
    for (const char* figure : {"Size", "Capacity", "HeadWaitTimeMills"})
      table[pool + "ThreadPoolQueue" + figure] = "0";
  }
  for (const char* key :
       {"EndTransactionQueueSize", "EndTransactionThreadPoolQueueCapacity", "dispatchBehindBytes",
        "dispatchMaxBuffer", "pageCacheLockTimeMills", "remainTransientStoreBufferNumbs",
        "startAcceptSendRequestTimeStamp", "timerOffsetBehind"}) {
    table[key] = "0";
  }
}

Status runtime_info(Call& call, const requests::RuntimeInfo& request) {
  const BrokerServices& broker = call.broker();
  const Result<Vitals> vitals = broker.inspecting.vitals(call.caller());
  if (!vitals) return vitals.error();
  const Result<Timings> timings = broker.metering.timings(call.caller());
  if (!timings) return timings.error();
  const TimeMs now = call.context.host.now_ms();
  const TimeMs seconds = (now - call.context.started) / 1'000;
  const std::optional<OwnRole> role = call.context.routing.own_role();
  RuntimeTable table{
      {"brokerVersion", std::to_string(protocol_version)},
      {"brokerVersionDesc", std::string{protocol_version_name}},
      {"keelVersion", KEEL_VERSION},
      {"bootTimestamp", std::to_string(call.context.started)},
      {"brokerActive", role && role->id == master_id ? "true" : "false"},
      {"runtime", fmt::format("[ {} days, {} hours, {} minutes, {} seconds ]", seconds / 86'400,
                              seconds / 3'600 % 24, seconds / 60 % 60, seconds % 60)}};
  add_absent_queues(table);
  add_traffic(table, call.caller(), broker.metering, now);
  add_timings(table, *timings);
  const Result<std::int32_t> permissions = broker.catalog.permissions(call.caller());
  if (permissions && (*permissions & permission::write) == 0 && role && role->id == master_id)
    table["keelIsDraining"] = "true";
  add_vitals(table, *vitals);
  const auto answer = [table](const Responder& to, std::optional<TimeMs> oldest) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.key("table").begin_object();
      for (const auto& [key, value] : table) json.member(key, value);
      json.member("earliestMessageTimeStamp", std::to_string(oldest.value_or(-1)));
      json.end_object();
    });
  };
  if (request.is_brief) return answer(call, std::nullopt);
  broker.inspecting.oldest_time(call.caller(), call.on_value(answer));
  return {};
}

struct Statistic {
  std::string_view name;
  Measure measure;
  bool counts_bytes = false;
};

constexpr auto statistics = std::to_array<Statistic>({
    {"BROKER_PUT_NUMS", Measure::sent},
    {"BROKER_GET_NUMS", Measure::delivered},
    {"TOPIC_PUT_NUMS", Measure::sent},
    {"TOPIC_PUT_SIZE", Measure::sent, true},
    {"GROUP_GET_NUMS", Measure::delivered},
    {"GROUP_GET_SIZE", Measure::delivered, true},
    {"SNDBCK_PUT_NUMS", Measure::sent_back},
});

Status traffic_stats(Call& call) {
  const std::string_view name = call.read.text("statsName");
  std::string_view group = call.read.text("statsKey");
  if (!call.read.ok()) return call.read.error();
  if (name.starts_with("BROKER_")) group = {};
  const std::string_view topic = take_until(group, '@');
  const auto* asked = std::ranges::find(statistics, name, &Statistic::name);
  const bool is_known = asked != statistics.end();
  const auto over = [&](TimeMs time) {
    return call.broker().metering.rate(call.caller(), is_known ? asked->measure : Measure::sent,
                                       topic, group, call.context.host.now_ms() - time);
  };
  const Result<Rate> latest = over(0);
  if (!latest && latest.error().cause == Cause::forbidden) return latest.error();
  if (!is_known || !latest) {
    return Error{Cause::internal, fmt::format("there are no statistics {:.64} for \"{:.300}\"",
                                              name, call.read.text("statsKey"))};
  }
  return reply_with_object(call, [&](JsonWriter& json) {
    for (const auto& [key, time] : {std::pair{"statsMinute", minute_ms},
                                    {"statsHour", 60 * minute_ms},
                                    {"statsDay", day_ms}}) {
      const Result<Rate> known = over(time);
      Rate rate = known ? *known : Rate{};
      if (asked->counts_bytes) rate.count = rate.body_bytes;
      json.key(key).begin_object().member("sum", rate.count).member("tps", rate.per_second());
      json.end_object();
    }
  });
}

}  // namespace

void add_stats_handlers(Dispatcher& dispatcher) {
  dispatcher.on<runtime_info>();
  dispatcher.on(RequestCode::traffic_stats, traffic_stats);
}

}  // namespace keel::remoting
