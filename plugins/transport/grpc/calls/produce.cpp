#include <keel/services/deferring.hpp>
#include <keel/services/producing.hpp>
#include <vector>

#include "calls/calls.hpp"
#include "fields.hpp"
#include "inbound.hpp"

namespace keel::rpc {
namespace {

Verdict check_one_topic(const v2::SendMessageRequest& request) {
  const auto& messages = request.messages();
  const auto differs = [&](const v2::Message& message) {
    return message.topic().name() != messages[0].topic().name();
  };
  if (messages.empty() || std::cmp_greater(messages.size(), max_batch_messages) ||
      std::ranges::any_of(messages, differs)) {
    return {v2::MESSAGE_CORRUPTED, "a request needs 1 to {} messages, all of one topic",
            max_batch_messages};
  }
  return check_topic(messages[0].topic());
}

void add_entry(const v2::Message& sent, const Result<Receipt>& receipt,
               v2::SendMessageResponse& response) {
  v2::SendResultEntry& entry = *response.add_entries();
  entry.set_message_id(sent.system_properties().message_id());
  (receipt ? Verdict{} : receipt.error()).write_to(entry.mutable_status());
  if (!receipt) return;
  entry.set_offset(receipt->offset);
  entry.set_recall_handle(receipt->recall_handle);
  if (sent.system_properties().message_type() == v2::TRANSACTION) {
    entry.set_transaction_id(transaction_id(receipt->offset, receipt->position));
  }
}

Verdict unknown_topic(const std::string& name) {
  return {v2::TOPIC_NOT_FOUND, "topic \"{}\" does not exist. Create it first.", name};
}

}  // namespace

Verdict send_message(const Caller& caller, const v2::SendMessageRequest& request,
                     v2::SendMessageResponse& response, std::function<void()> done) {
  if (Verdict checked = check_one_topic(request); !checked) return checked;
  const BrokerServices& broker = caller.site.broker;
  const std::string& name = request.messages(0).topic().name();
  const std::optional<TopicConfig> topic = broker.catalog.find_topic(name);
  if (!topic) return unknown_topic(name);

  std::vector<InboundTexts> texts(request.messages_size());
  std::vector<Outgoing> outgoing(texts.size());
  bool has_transaction = false;
  for (int i = 0; i < request.messages_size(); ++i) {
    const v2::Message& sent = request.messages(i);
    Verdict verdict =
        check_message(sent, *topic, broker.producing.max_body_bytes(), caller.site.host.now_ms());
    if (verdict) verdict = convert_inbound(sent, texts[i], outgoing[i].message);
    if (!verdict) return verdict;
    has_transaction = has_transaction || type_of(sent.system_properties()) == v2::TRANSACTION;
  }
  if (has_transaction) note_transaction(caller, name);

  broker.producing.send(outgoing, [&request, &response, done = std::move(done)](
                                      const std::vector<Result<Receipt>>& receipts) {
    for (int i = 0; i < request.messages_size(); ++i)
      add_entry(request.messages(i), receipts[i], response);
    summarize(response);
    done();
  });
  return {};
}

Verdict end_transaction(const Caller& caller, const v2::EndTransactionRequest& request,
                        v2::EndTransactionResponse& /*response*/) {
  if (Verdict named = check_topic(request.topic()); !named) return named;
  const auto numbers = read_numbers<2>(request.transaction_id());
  if (!numbers) {
    return {v2::INVALID_TRANSACTION_ID, "\"{:.200}\" is no transaction id. Use the receipt's.",
            request.transaction_id()};
  }
  const bool commits = request.resolution() == v2::COMMIT;
  if (!commits && request.resolution() != v2::ROLLBACK) return {};  // It does not know yet.
  const auto [offset, position] = *numbers;
  return caller.site.broker.transacting.decide(
      {request.topic().name(), offset, static_cast<Position>(position)},
      commits ? Decision::commit : Decision::roll_back);
}

Verdict recall_message(const Caller& caller, const v2::RecallMessageRequest& request,
                       v2::RecallMessageResponse& response) {
  if (Verdict named = check_topic(request.topic()); !named) return named;
  const std::string& name = request.topic().name();
  const std::optional<TopicConfig> topic = caller.site.broker.catalog.find_topic(name);
  if (!topic) return unknown_topic(name);
  if (!accepts(*topic, v2::DELAY)) {
    return {v2::MESSAGE_PROPERTY_CONFLICT_WITH_TYPE,
            "topic \"{}\" takes no delayed messages, so it has none to recall", name};
  }
  const auto id = caller.site.broker.recalling.recall(name, request.recall_handle());
  if (!id) return id.error();
  response.set_message_id(to_utf8(*id));
  return {};
}

}  // namespace keel::rpc
