// Keel's own requests that list and end timers and transactions, purge a topic, and measure what a
// broker group has left.

#include "common/services/backlogs.hpp"
#include "handlers/common.hpp"
#include "remoting/requests/backlogs.hpp"

namespace keel::remoting {
namespace {

template <PendingKind kind>
Status list_pending(Call& call, const requests::ListPending& request) {
  const auto answer = [](const Responder& to, const PendingPage& page) {
    requests::ListPending::Reply reply{page.total, {}, page.has_more};
    for (const PendingMessage& one : page.messages) {
      reply.entries.push_back({one.place.time, one.place.number, one.topic, one.id, one.tag,
                               one.keys, one.stored_at, one.producer_group, one.checks});
    }
    if (page.examined_to) {
      reply.examined_time = page.examined_to->time;
      reply.examined_number = page.examined_to->number;
    }
    return reply_with_json(to, reply);
  };
  const PendingQuery query{.kind = kind,
                           .topic = std::string{request.topic},
                           .from = {request.from_time, request.from_number},
                           .count = request.count,
                           .descending = request.descending,
                           .filter = std::string{request.filter}};
  call.broker().backlogs.list_pending(call.caller(), query, call.on_value(answer));
  return {};
}

template <PendingChange::Action action>
Status change_pending(Call& call, const requests::ChangePending& request) {
  const auto answer = [](const Responder& to, const std::int64_t& changed) {
    return to.reply_with(requests::ChangePending::Reply{changed});
  };
  call.broker().backlogs.change_pending(
      call.caller(), {action, std::string{request.topic}, std::string{request.id}},
      call.on_value(answer));
  return {};
}

Status purge_topic(Call& call, const requests::PurgeTopic& request) {
  const auto answer = [](const Responder& to, const PurgeCounts& gone) {
    return to.reply_with(
        requests::PurgeTopic::Reply{gone.messages, gone.timers, gone.transactions});
  };
  call.broker().backlogs.purge_topic(call.caller(), std::string{request.topic},
                                     call.on_value(answer));
  return {};
}

Status measure_backlog(Call& call) {
  const auto answer = [](const Responder& to, const Backlog& backlog) {
    requests::BacklogReply reply{backlog.permissions, backlog.quiet_ms, {}, backlog.has_more};
    for (const BacklogEntry& one : backlog.entries)
      reply.entries.push_back({one.topic, one.group, one.messages, one.timers, one.transactions});
    return reply_with_json(to, reply);
  };
  call.broker().backlogs.measure(call.caller(), call.on_value(answer));
  return {};
}

}  // namespace

void add_backlog_handlers(Dispatcher& dispatcher) {
  using enum PendingChange::Action;
  dispatcher.on<list_pending<PendingKind::timer>>(RequestCode::keel_list_timers);
  dispatcher.on<list_pending<PendingKind::transaction>>(RequestCode::keel_list_transactions);
  dispatcher.on<change_pending<cancel_timer>>(RequestCode::keel_cancel_timer);
  dispatcher.on<change_pending<commit>>(RequestCode::keel_commit_transaction);
  dispatcher.on<change_pending<roll_back>>(RequestCode::keel_roll_back_transaction);
  dispatcher.on<purge_topic>();
  dispatcher.on(RequestCode::keel_backlog, measure_backlog);
}

}  // namespace keel::remoting
