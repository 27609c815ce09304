// How busy the broker is.

#include <fmt/core.h>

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

/// The caller must be allowed to observe the node.
void add_traffic(RuntimeTable& table, const Caller& caller, const Metering& metering, TimeMs now) {
  for (const Direction direction : {Direction::in, Direction::out}) {
    const auto since = [&](TimeMs time) { return *metering.rate(caller, direction, {}, {}, time); };
    const bool is_in = direction == Direction::in;
    const std::string rates =
        fmt::format("{:.2f} {:.2f} {:.2f}", since(now - 10'000).per_second,
                    since(now - minute_ms).per_second, since(now - 10 * minute_ms).per_second);
    // Release 4.9 and the dashboard each have their own name for what is read.
    for (const char* key :
         is_in ? std::vector{"putTps"}
               : std::vector{"getTransferredTps", "getTransferedTps", "getTotalTps"}) {
      table[key] = rates;
    }
    const TimeMs midnight = now / day_ms * day_ms;
    const std::uint64_t today = since(midnight).messages;
    const std::uint64_t two_days = since(midnight - day_ms).messages;
    const std::uint64_t total = *metering.total(caller, direction);
    const std::string prefix = is_in ? "msgPutTotal" : "msgGetTotal";
    table[prefix + "TodayNow"] = std::to_string(total);
    table[prefix + "TodayMorning"] = std::to_string(total - today);
    table[prefix + "YesterdayMorning"] = std::to_string(total - two_days);
  }
}

void add_vitals(RuntimeTable& table, const Vitals& vitals) {
  table["commitLogMinOffset"] = std::to_string(vitals.log.start);
  table["commitLogMaxOffset"] = std::to_string(vitals.log.end);
  table["timerCongestNum"] = std::to_string(vitals.timers);
  if (!vitals.admission) table["keelRefusal"] = vitals.admission.error().message;
  if (!vitals.space || vitals.space->total == 0) return;
  const auto [total, free, reserve] = *vitals.space;
  table["commitLogDiskRatio"] =
      fmt::format("{:.4f}", 1 - static_cast<double>(free) / static_cast<double>(total));
  table["keelDiskTotal"] = std::to_string(total);
  table["keelDiskFree"] = std::to_string(free);
  table["keelDiskReserve"] = std::to_string(reserve);
}

Status runtime_info(Call& call, const requests::RuntimeInfo& request) {
  const BrokerServices& broker = call.broker();
  const Result<Vitals> vitals = broker.inspecting.vitals(call.caller());
  if (!vitals) return vitals.error();
  const std::optional<OwnRole> role = call.context.routing.own_role();
  RuntimeTable table{{"brokerVersion", std::to_string(protocol_version)},
                     {"brokerVersionDesc", std::string{protocol_version_name}},
                     {"keelVersion", KEEL_VERSION},
                     {"bootTimestamp", std::to_string(call.context.started)},
                     {"brokerActive", role && role->id == master_id ? "true" : "false"},
                     {"pageCacheLockTimeMills", "0"}};
  // These requests run on the thread that read them, so they never wait in a pool's queue.
  for (const std::string pool : {"send", "pull", "ack"}) {
    table[pool + "ThreadPoolQueueSize"] = table[pool + "ThreadPoolQueueHeadWaitTimeMills"] = "0";
  }
  add_traffic(table, call.caller(), broker.metering, call.context.host.now_ms());
  add_vitals(table, *vitals);
  const auto answer = [table](const Responder& to, std::optional<TimeMs> oldest) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.key("table").begin_object();
      for (const auto& [key, value] : table) json.member(key, value);
      if (oldest) json.member("earliestMessageTimeStamp", std::to_string(*oldest));
      json.end_object();
    });
  };
  if (request.is_brief) return answer(call, std::nullopt);
  broker.inspecting.oldest_time(call.caller(), call.on_value(answer));
  return {};
}

Status traffic_stats(Call& call) {
  const std::string_view name = call.read.text("statsName");
  std::string_view group = call.read.text("statsKey");
  if (!call.read.ok()) return call.read.error();
  const bool is_whole = name == "BROKER_PUT_NUMS" || name == "BROKER_GET_NUMS";
  if (is_whole) group = {};
  const std::string_view topic = take_until(group, '@');
  const Direction direction = name.ends_with("PUT_NUMS") ? Direction::in : Direction::out;
  const auto over = [&](TimeMs time) {
    return call.broker().metering.rate(call.caller(), direction, topic, group,
                                       call.context.host.now_ms() - time);
  };
  const Result<Rate> latest = over(0);
  if (!latest && latest.error().cause == Cause::forbidden) return latest.error();
  if (!(is_whole || name == "TOPIC_PUT_NUMS" || name == "GROUP_GET_NUMS") || !latest) {
    return Error{Cause::internal, fmt::format("there are no statistics {:.64} for \"{:.300}\"",
                                              name, call.read.text("statsKey"))};
  }
  return reply_with_object(call, [&](JsonWriter& json) {
    for (const auto& [key, time] : {std::pair{"statsMinute", minute_ms},
                                    {"statsHour", 60 * minute_ms},
                                    {"statsDay", day_ms}}) {
      const Result<Rate> known = over(time);
      const Rate rate = known ? *known : Rate{};
      json.key(key).begin_object().member("sum", rate.messages).member("tps", rate.per_second);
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
