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
  const auto verdict = call.read.required<std::int32_t>("commitOrRollback");
  if (!call.read.ok()) return call.read.error();

  const bool commits = verdict == system_flag::transaction_committed;
  if (!commits && verdict != system_flag::transaction_rolled_back) {
    return call.acknowledge();  // The producer does not know yet.
  }
  const Status decided =
      call.broker().transacting.decide(id, commits ? Decision::commit : Decision::roll_back);
  // The request is one-way, so nobody else will hear. A check that crosses a decision is routine.
  if (!decided && decided.error().cause != Cause::too_late) {
    call.site.host.warn(fmt::format("cannot end a transaction: {}", decided.error().message));
  }
  return call.acknowledge(decided);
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
  ++call.peer.unanswered_sends;
  call.broker().retrying.retry(
      request, [peer = call.peer.shared_from_this(), header = Header{call.request}](Status stored) {
        peer->post([header, stored = std::move(stored)](Peer& client) {
          --client.unanswered_sends;
          if (!stored) return client.refuse(header, stored.error());
          client.reply(header).finish();
        });
      });
  return {};
}

Status recall(Call& call) {
  const std::string_view topic = call.read.text("topic");
  const std::string_view handle = call.read.text("recallHandle");
  if (!call.read.ok()) return call.read.error();
  const Result<std::string> unique_key = call.broker().recalling.recall(topic, handle);
  if (!unique_key) return unique_key.error();
  call.reply().field("msgId", *unique_key).finish();
  return {};
}

}  // namespace

void add_deferred_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::end_transaction, end_transaction);
  dispatcher.on(RequestCode::send_back, send_back);
  dispatcher.on(RequestCode::recall, recall);
}

}  // namespace keel::remoting
