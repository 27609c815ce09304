// Ending transactions, sending messages back for a retry, and recalling delayed ones.

#include <keel/services/deferring.hpp>

#include "handlers/common.hpp"
#include "handlers/send_fields.hpp"
#include "message_id.hpp"

namespace keel::remoting {
namespace {

Status end_transaction(Call& call) {
  const TransactionId id{
      call.read.text("producerGroup"), call.read.required<QueueOffset>("tranStateTableOffset"),
      call.read.required<Position>("commitLogOffset"), call.read.text_or("onlyForTopic")};
  const auto resolution = call.read.required<std::int32_t>("commitOrRollback");
  if (!call.read.ok()) return call.read.error();

  const bool commits = resolution == system_flag::transaction_committed;
  if (!commits && resolution != system_flag::transaction_rolled_back) {
    return call.acknowledge();  // The producer does not know yet.
  }
  const auto answer = [](const Responder& to, const Status& decided) {
    // The request is one-way, so nobody else will hear. A check that crosses a decision is routine.
    if (!decided && decided.error().cause != Cause::too_late) {
      to.site.host.warn(fmt::format("cannot end a transaction: {}", decided.error().message));
    }
    return to.acknowledge(decided);
  };
  call.broker().deferring.decide(
      call.caller(), id, commits ? Decision::commit : Decision::roll_back, call.on_outcome(answer));
  return {};
}

Status send_back(Call& call) {
  RetryRequest request{.group = call.read.text("group"),
                       .position = call.read.required<Position>("offset"),
                       .delay_level = call.read.required<std::int32_t>("delayLevel"),
                       .max_retries = read_max_retries(call, "maxReconsumeTimes"),
                       .topic = call.read.text_or("onlyForTopic")};
  if (!call.read.ok()) return call.read.error();
  std::string id;
  append_message_id(id, call.site.store_host, request.position);
  request.origin_id = id;
  // It waits for a commit, which must not hold up the consumer's pulls.
  call.broker().deferring.retry(call.caller(), request, call.acknowledge_later(Ordering::none));
  return {};
}

Status recall(Call& call) {
  const std::string_view topic = call.read.text("topic");
  const std::string_view handle = call.read.text("recallHandle");
  if (!call.read.ok()) return call.read.error();
  const auto answer = [](const Responder& to, const std::string& unique_key) {
    to.reply().field("msgId", unique_key).finish();
    return Status{};
  };
  call.broker().deferring.recall(call.caller(), topic, handle, call.on_value(answer));
  return {};
}

}  // namespace

void add_deferred_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::end_transaction, end_transaction);
  dispatcher.on(RequestCode::send_back, send_back);
  dispatcher.on(RequestCode::recall, recall);
}

}  // namespace keel::remoting
