// Timers and open transactions.

#include "admin/pending.hpp"
#include "common/services/accounts.hpp"
#include "http/api/operation.hpp"

namespace keel::http {
namespace {

const Shape timer_shape{"Timer",
                        {{"id", type::text},
                         {"topic", type::text},
                         {"broker", type::text},
                         {"stored_at", type::time.or_null()},
                         {"due_at", type::time},
                         {"tag", type::text},
                         {"keys", type::text.array()}}};

const Shape transaction_shape{
    "Transaction",
    {{"id", type::text},
     {"topic", type::text},
     {"broker", type::text},
     {"stored_at", type::time.or_null()},
     {"producer_group", type::text},
     {"checks", type::integer, "How many times the broker has asked a producer for the outcome."},
     {"tag", type::text},
     {"keys", type::text.array()}}};

Shape pending_page_shape(std::string_view name, std::string_view member, const Shape& row) {
  return {name,
          {{"total", type::integer,
            "The number of rows in all pages together. This number ignores the filter."},
           {member, type::rows(row)},
           {"next", type::text.or_null(),
            "Pass this value as `after` to get the next page. Null on the last page."},
           {"absent_brokers", type::broker_names,
            "The broker groups that are stopped. They may hold more messages."}}};
}

const Shape timer_page_shape = pending_page_shape("TimerPage", "timers", timer_shape);
const Shape transaction_page_shape =
    pending_page_shape("TransactionPage", "transactions", transaction_shape);

const Shape ended_shape{"Ended",
                        {{"topic", type::text},
                         {"id", type::text},
                         {"count", type::integer},
                         {"brokers", type::broker_names}}};

Needs reading_pending(const Arguments& given) {
  if (!given.has("topic")) return needs::manage_all(given);
  return {{Action::consume, given.text("topic"), {}, verb::subscribe | verb::get}};
}

template <PendingKind kind>
Result<Json> get_pending(Call& call) {
  admin::PendingList list{.kind = kind,
                          .topic = call.given.text("topic"),
                          .after = call.given.text("after"),
                          .filter = call.given.text("filter"),
                          .descending = call.given.text("order") == "descending"};
  list.count = call.given.find<std::int32_t>("count").value_or(list.count);
  return list_pending(call.cluster(), list);
}

template <PendingChange::Action action>
Result<Json> post_pending(Call& call) {
  return admin::change_pending(call.cluster(),
                               {action, call.given.text("topic"), call.given.text("id")});
}

Operation listing_pending(std::string_view path, std::string_view summary, const Shape& page,
                          Result<Json> (*run)(Call&)) {
  return {
      .method = "GET",
      .path = path,
      .summary = summary,
      .parameters = {takes::text("topic",
                                 "List only the messages of this topic. Default: all topics."),
                     takes::integer("count", 1, PendingQuery::max_count,
                                    "The maximum number of rows to give. Default: 100."),
                     takes::text("after", "The value of the previous page's `next` field."),
                     takes::text("filter",
                                 "Give only the messages that have exactly this id, key or tag."),
                     takes::choice("order", "ascending|descending",
                                   "The order of the rows. Default: `ascending`.")},
      .answer = type::object(page),
      .needs = reading_pending,
      .run = run};
}

Operation ending_pending(std::string_view path, std::string_view summary,
                         Result<Json> (*run)(Call&)) {
  return {.method = "POST",
          .path = path,
          .summary = summary,
          .parameters = {takes::topic, takes::text("id", "The message's id.").required()},
          .answer = type::object(ended_shape),
          .needs = needs::manage_topic<verb::update>,
          .run = run};
}

}  // namespace

std::vector<Operation> pending_operations() {
  return {
      listing_pending("/api/timers", "Gives one page of the delayed messages, sorted by due time.",
                      timer_page_shape, get_pending<PendingKind::timer>),
      ending_pending("/api/timers/cancel", "Cancels a delayed message.",
                     post_pending<PendingChange::Action::cancel_timer>),
      listing_pending("/api/transactions",
                      "Gives one page of the open transactions, sorted by age.",
                      transaction_page_shape, get_pending<PendingKind::transaction>),
      ending_pending("/api/transactions/commit", "Commits an open transaction.",
                     post_pending<PendingChange::Action::commit>),
      ending_pending("/api/transactions/rollback", "Rolls an open transaction back.",
                     post_pending<PendingChange::Action::roll_back>)};
}

}  // namespace keel::http
