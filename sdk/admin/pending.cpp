#include "admin/pending.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include <fmt/ranges.h>
#include "client/validation.hpp"
#include "common/text.hpp"
#include "remoting/requests/backlogs.hpp"

namespace keel::admin {
namespace {

/// The order of a list that spans broker groups. As a text it is "time:number:broker".
struct PageMark {
  TimeMs time = 0;
  std::int64_t number = 0;
  std::string broker = {};

  bool operator<(const PageMark& other) const {
    return std::tie(time, number, broker) < std::tie(other.time, other.number, other.broker);
  }
};

Result<PageMark> read_page_mark(std::string_view text) {
  if (text.empty()) return PageMark{};
  std::string_view rest = text;
  const auto time = parse_number<TimeMs>(take_until(rest, ':'));
  const auto number = parse_number<std::int64_t>(take_until(rest, ':'));
  if (time && number && *number >= 0 && *number < INT64_MAX && !rest.empty())
    return PageMark{*time, *number, std::string{rest}};
  return Error{
      Cause::invalid_argument,
      fmt::format(R"("{:.200}" does not mark a page. Give the "next" of the page before.)", text)};
}

/// Asks for what comes after the mark. The result borrows from `list`.
requests::ListPending pending_request(const PendingList& list, const PageMark& after,
                                      const Broker& broker) {
  PendingPlace from{after.time, after.number};
  if (list.after.empty()) {
    from = list.descending ? PendingPlace::last() : PendingPlace{};
  } else if (list.descending ? broker.name >= after.broker : broker.name <= after.broker) {
    from.number += list.descending ? -1 : 1;
  }
  return {list.kind == PendingKind::timer ? RequestCode::keel_list_timers
                                          : RequestCode::keel_list_transactions,
          list.topic,
          from.time,
          from.number,
          list.count,
          list.descending,
          list.filter};
}

Json pending_row(PendingKind kind, const Broker& broker,
                 const requests::ListPending::Entry& entry) {
  const auto time_of = [](TimeMs ms) { return time_json(client::Time{client::Duration{ms}}); };
  Json row{{"id", std::string{entry.id}},
           {"topic", std::string{entry.topic}},
           {"broker", broker.name},
           {"stored_at", time_of(entry.stored_at)}};
  if (kind == PendingKind::timer) {
    row["due_at"] = time_of(entry.time);
  } else {
    row["producer_group"] = std::string{entry.producer_group};
    row["checks"] = std::int32_t{entry.checks};
  }
  row["tag"] = std::string{entry.tag};
  row["keys"] = Json::array();
  for (std::string_view rest = entry.keys; !rest.empty();) {
    if (const std::string_view key = take_until(rest, ' '); !key.empty())
      row["keys"].push_back(std::string{key});
  }
  return row;
}

RequestCode request_code_of(PendingChange::Action action) {
  if (action == PendingChange::Action::cancel_timer) return RequestCode::keel_cancel_timer;
  return action == PendingChange::Action::commit ? RequestCode::keel_commit_transaction
                                                 : RequestCode::keel_roll_back_transaction;
}

}  // namespace

Result<Json> list_pending(Cluster& cluster, const PendingList& list) {
  const Result<PageMark> after = read_page_mark(list.after);
  if (!after) return after.error();
  const auto brokers = list.topic.empty()
                           ? cluster.brokers(Replica::master_or_slave)
                           : cluster.brokers_of(list.topic, Replica::master_or_slave);
  if (!brokers) return brokers.error();

  const auto precedes = [&](const PageMark& a, const PageMark& b) {
    return list.descending ? b < a : a < b;
  };
  std::map<PageMark, Json, decltype(precedes)> rows{precedes};
  // The first place at which a broker group stopped filtering. The page must end there.
  std::optional<PageMark> examined_to;
  std::int64_t total = 0;
  bool has_more = false;
  for (const Broker& broker : *brokers) {
    const auto page = cluster.read(broker, pending_request(list, *after, broker));
    if (!page) return page.error();
    const auto reply = remoting::from_json<requests::ListPending::Reply>(page->root());
    total += reply.total;
    has_more = has_more || reply.has_more;
    for (const auto& entry : reply.entries)
      rows.emplace(PageMark{entry.time, entry.number, broker.name},
                   pending_row(list.kind, broker, entry));
    const PageMark stop{reply.examined_time, reply.examined_number, broker.name};
    if (stop.number >= 0 && (!examined_to || precedes(stop, *examined_to))) examined_to = stop;
  }
  if (examined_to) rows.erase(rows.upper_bound(*examined_to), rows.end());

  std::optional<PageMark> last = examined_to;
  Json shown = Json::array();
  for (auto& [mark, row] : rows) {
    shown.push_back(std::move(row));
    if (std::ssize(shown) < list.count) continue;
    if (has_more || shown.size() < rows.size()) last = mark;
    break;
  }
  return Json{{"total", total},
              {list.kind == PendingKind::timer ? "timers" : "transactions", shown},
              {"next", last ? Json(fmt::format("{}:{}:{}", last->time, last->number, last->broker))
                            : Json{}},
              {"absent_brokers", cluster.absent_broker_groups()}};
}

Result<Json> change_pending(Cluster& cluster, const PendingChange& change) {
  if (change.topic.empty() || change.id.empty())
    return Error{Cause::invalid_argument, "give the message's topic and its id."};
  const Result<client::RoutePtr> route = cluster.routes().fetch(change.topic);
  if (!route) return route.error();
  std::int64_t count = 0;
  Json names = Json::array();
  // A broker group that fails must not keep another from ending a message that it holds.
  Status asked_all;
  for (const RoutePart& part : (*route)->parts) {
    const Result<std::string> master = client::address_of(part.brokers, Replica::master);
    const auto reply =
        master ? cluster.session().call(*master,
                                        requests::ChangePending{request_code_of(change.action),
                                                                change.topic, change.id},
                                        remoting::read_reply<requests::ChangePending::Reply>)
               : master.error();
    if (!reply) {
      asked_all = client::all_of({asked_all, reply.error()});
    } else if (reply->changed > 0) {
      count += reply->changed;
      names.push_back(part.brokers.identity.name);
    }
  }
  if (count > 0)
    return Json{{"topic", change.topic}, {"id", change.id}, {"count", count}, {"brokers", names}};
  if (!asked_all) return asked_all.error();
  if (const std::set<std::string> absent = cluster.absent_broker_groups(); !absent.empty()) {
    return Error{
        Cause::unavailable,
        fmt::format(
            "no running broker group has id \"{:.200}\", but {} may. Start that, and try again.",
            change.id, fmt::join(absent, " or "))};
  }
  const bool is_timer = change.action == PendingChange::Action::cancel_timer;
  return Error{Cause::not_found,
               fmt::format("topic \"{0}\" has no {1} with id \"{2:.200}\". It may have been {3} "
                           "already. See `keel {4} list {0}`.",
                           change.topic, is_timer ? "pending timer" : "open transaction", change.id,
                           is_timer ? "delivered or cancelled" : "decided",
                           is_timer ? "timer" : "transaction")};
}

}  // namespace keel::admin
