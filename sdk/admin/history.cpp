#include "admin/history.hpp"

#include <algorithm>
#include <cmath>

#include "remoting/requests/summaries.hpp"

namespace keel::admin {
namespace {

using Minutes = std::vector<requests::LastHour::Entry>;
using MinutesAnswer = std::future<Result<JsonDocument>>;

struct MinuteSum {
  TimeMs at = 0;
  bool is_recorded = false;
  double sent = 0;
  double delivered = 0;
  std::int64_t lag = 0;
};

/// Adds the replicas of one broker group, the master first. Minutes are matched by their place in
/// the list, so that brokers whose clocks differ still add up.
void add_broker_group(const std::vector<Minutes>& replicas, std::vector<MinuteSum>& sums) {
  for (std::size_t i = 0; i < sums.size(); ++i) {
    MinuteSum& sum = sums[i];
    // Each replica counts its own traffic, but all have the same lag.
    bool has_lag = false;
    for (const Minutes& minutes : replicas) {
      if (i >= minutes.size()) continue;
      const requests::LastHour::Entry& minute = minutes[i];
      if (sum.at == 0) sum.at = minute.at;
      if (minute.recorded_ms <= 0) continue;
      const double seconds = std::max(static_cast<double>(TimeMs{minute.recorded_ms}) / 1'000, 1.0);
      sum.is_recorded = true;
      sum.sent += static_cast<double>(std::uint64_t{minute.sent}) / seconds;
      sum.delivered += static_cast<double>(std::uint64_t{minute.delivered}) / seconds;
      if (!std::exchange(has_lag, true)) sum.lag += minute.lag;
    }
  }
}

Json minute_json(const MinuteSum& sum, bool has_sends) {
  const auto rate = [](double per_second) { return Json(std::round(per_second * 1'000) / 1'000); };
  return {{"at", time_json(client::Time{client::Duration{sum.at}})},
          {"sent", sum.is_recorded && has_sends ? rate(sum.sent) : Json{}},
          {"delivered", sum.is_recorded ? rate(sum.delivered) : Json{}},
          {"lag", sum.is_recorded ? Json(sum.lag) : Json{}}};
}

}  // namespace

Result<Json> last_hour(Cluster& cluster, const std::string& topic, const std::string& group) {
  if (const auto any = cluster.brokers(Replica::master_or_slave); !any) return any.error();
  const Result<std::vector<BrokerSet>> sets = cluster.session().brokers();
  if (!sets) return sets.error();
  // All at once, so that those which are down cost one timeout between them.
  std::vector<std::vector<MinutesAnswer>> answers;
  answers.reserve(sets->size());
  for (const BrokerSet& set : *sets) {
    answers.emplace_back().reserve(set.addresses.size());
    for (const auto& [id, address] : set.addresses) {
      answers.back().push_back(
          cluster.session().begin(address, requests::LastHour{topic, group}, remoting::read_body));
    }
  }

  std::vector<MinuteSum> sums;
  Error failure;
  for (std::vector<MinutesAnswer>& of_broker_group : answers) {
    std::vector<Minutes> replicas;
    for (MinutesAnswer& answer : of_broker_group) {
      const Result<JsonDocument> body = answer.get();
      if (body) {
        replicas.push_back(remoting::from_json<requests::LastHour::Reply>(body->root()).minutes);
        sums.resize(std::max(sums.size(), replicas.back().size()));
      } else if (failure.cause != Cause::unavailable) {
        // The replica that is down may be the one that has the topic or the group.
        failure = body.error();
      }
    }
    add_broker_group(replicas, sums);
  }
  if (sums.empty()) return failure;
  Json rows = Json::array();
  for (const MinuteSum& sum : sums) rows.push_back(minute_json(sum, group.empty()));
  return rows;
}

}  // namespace keel::admin
