#include "admin/retention.hpp"

namespace keel::admin {

Result<std::vector<RetentionEntry>> retention_on(Cluster& cluster,
                                                 const std::vector<Broker>& brokers,
                                                 const std::string& group) {
  constexpr std::int64_t recent_ms = 72 * std::int64_t{3'600'000};
  std::vector<RetentionEntry> entries;
  for (const Broker& broker : brokers) {
    const auto answer = cluster.read(broker, requests::RetentionReports{group});
    if (!answer && answer.error().cause == Cause::unsupported) continue;
    if (!answer) return answer.error();
    const std::int64_t now = (*answer)["now"].as<std::int64_t>().value_or(0);
    for (const JsonValue entry : (*answer)["entries"].items()) {
      const auto number = [&](const char* name) {
        return entry[name].as<std::int64_t>().value_or(0);
      };
      entries.push_back(
          {.broker = broker.name,
           .group = std::string{entry["group"].text()},
           .topic = std::string{entry["topic"].text()},
           .expired_unread = number("expiredUnread"),
           .last_expired_at = client::Time{client::Duration{number("lastExpiredAt")}},
           .is_recent = number("expiredUnread") > 0 && number("lastExpiredAt") > now - recent_ms,
           .held = number("held"),
           .held_until = client::Time{client::Duration{number("heldUntil")}}});
    }
  }
  return entries;
}

Status describe_retention(Cluster& cluster, const std::vector<Broker>& brokers,
                          const std::string& group, Json& report) {
  const auto entries = retention_on(cluster, brokers, group);
  if (!entries) return entries.error();
  std::int64_t expired_unread = 0;
  Json rows = Json::array();
  for (const RetentionEntry& entry : *entries) {
    expired_unread += entry.expired_unread;
    rows.push_back({{"topic", entry.topic},
                    {"broker", entry.broker},
                    {"expired_unread", entry.expired_unread},
                    {"last_expired_at", time_json(entry.last_expired_at)},
                    {"held", entry.held},
                    {"held_until", time_json(entry.held_until)}});
  }
  report["expired_unread"] = expired_unread;
  report["retention"] = std::move(rows);
  return {};
}

}  // namespace keel::admin
