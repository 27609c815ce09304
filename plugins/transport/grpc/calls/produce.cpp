#include <absl/strings/escaping.h>

#include <vector>

#include "calls/calls.hpp"
#include "fields.hpp"
#include "inbound.hpp"

namespace keel::rpc {
namespace {

RpcStatus check_one_topic(const v2::SendMessageRequest& request) {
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

void fill_entry(const v2::Message& sent, const std::string& broker, const Result<Receipt>& receipt,
                v2::SendResultEntry& entry) {
  entry.set_message_id(sent.system_properties().message_id());
  if (!receipt) return RpcStatus{receipt.error()}.write_to(entry.mutable_status());
  const RpcStatus outcome =
      receipt->is_confirmed
          ? RpcStatus{}
          : RpcStatus{
                v2::SLAVE_PERSISTENCE_TIMEOUT,
                "the master of \"{}\" stored the message, but its replicas did not confirm it "
                "in time. Send it again.",
                broker};
  outcome.write_to(entry.mutable_status());
  entry.set_offset(receipt->offset);
  entry.set_recall_handle(receipt->recall_handle);
  if (sent.system_properties().message_type() == v2::TRANSACTION) {
    entry.set_transaction_id(transaction_id(receipt->offset, receipt->position, broker));
  }
}

void send_to(const Call& call, const SendPermit& permit, const v2::SendMessageRequest& request,
             v2::SendMessageResponse& response, const TopicRoute& route) {
  std::vector<InboundTexts> texts(request.messages_size());
  std::vector<Message> messages(request.messages_size());
  bool has_transaction = false;
  // Clients disagree on a message group's queue, so the one that they name is ignored.
  for (int i = 0; i < request.messages_size(); ++i) {
    const v2::Message& sent = request.messages(i);
    RpcStatus outcome = check_message(sent, route.config, call.context.max_body_bytes,
                                      call.context.host.now_ms() + call.context.max_delay_ms);
    if (outcome) outcome = convert_inbound(sent, texts[i], messages[i]);
    if (!outcome) return call.finish(outcome);
    has_transaction = has_transaction || type_of(sent.system_properties()) == v2::TRANSACTION;
  }
  if (has_transaction) note_transaction(call, permit);
  const auto answer = [call, &request, &response](const std::vector<RoutedReceipt>& receipts) {
    for (int i = 0; const auto& [broker, receipt] : receipts)
      fill_entry(request.messages(i++), broker, receipt, *response.add_entries());
    call.finish(summarize(response));
  };
  call.gateway().send(permit, route, messages, call.then(answer));
}

/// Keel's handles and Apache's are URL-safe Base64 of "v1 topic broker ...". Empty if this is none.
std::string broker_of_recall(const std::string& handle) {
  std::string text;
  if (!absl::WebSafeBase64Unescape(handle, &text) || !text.starts_with("v1 ")) return {};
  text.erase(0, text.find(' ', 3) + 1);
  return text.substr(0, text.find(' '));
}

void recall_from(const Call& call, const SendPermit& permit,
                 const v2::RecallMessageRequest& request, v2::RecallMessageResponse& response,
                 const TopicRoute& topic) {
  const std::string& name = request.topic().name();
  if (!accepts(topic.config, v2::DELAY)) {
    return call.finish({v2::MESSAGE_PROPERTY_CONFLICT_WITH_TYPE,
                        "topic \"{}\" takes no delayed messages, so it has none to recall", name});
  }
  const std::string broker = broker_of_recall(request.recall_handle());
  if (broker.empty()) {
    return call.finish({v2::BAD_REQUEST, "\"{:.200}\" is no recall handle. Use the receipt's.",
                        request.recall_handle()});
  }
  const auto recalled = call.then([call, &response](const std::string& id) {
    response.set_message_id(to_utf8(id));
    call.finish();
  });
  call.gateway().recall(permit, broker, request.recall_handle(), recalled);
}

}  // namespace

void send_message(const Call& call, const Caller& caller, const v2::SendMessageRequest& request,
                  v2::SendMessageResponse& response) {
  if (request.messages().empty()) return call.finish(check_one_topic(request));
  const Result<SendPermit> permit =
      call.gateway().permit_send(caller, request.messages(0).topic().name());
  if (!permit) return call.finish(unauthorized(permit.error()));
  if (const RpcStatus checked = check_one_topic(request); !checked) return call.finish(checked);
  call.gateway().describe(
      *permit,
      call.then(std::bind_front(send_to, call, *permit, std::cref(request), std::ref(response))));
}

void end_transaction(const Call& call, const Caller& caller,
                     const v2::EndTransactionRequest& request,
                     v2::EndTransactionResponse& /*response*/) {
  const Result<SendPermit> permit = call.gateway().permit_send(caller, request.topic().name());
  if (!permit) return call.finish(unauthorized(permit.error()));
  if (const RpcStatus named = check_topic(request.topic()); !named) return call.finish(named);
  TransactionId id;
  std::string_view broker = request.transaction_id();
  if (!take_numbers(broker, id.offset, id.position)) {
    return call.finish({v2::INVALID_TRANSACTION_ID,
                        "\"{:.200}\" is no transaction id. Use the receipt's.",
                        request.transaction_id()});
  }
  const bool commits = request.resolution() == v2::COMMIT;
  if (!commits && request.resolution() != v2::ROLLBACK) return call.finish();  // Not known yet.
  const Decision decision = commits ? Decision::commit : Decision::roll_back;
  call.gateway().decide(*permit, std::string{broker}, id.offset, id.position, decision,
                        [call](const Status& decided) { call.finish(decided); });
}

void recall_message(const Call& call, const Caller& caller, const v2::RecallMessageRequest& request,
                    v2::RecallMessageResponse& response) {
  const Result<SendPermit> permit = call.gateway().permit_send(caller, request.topic().name());
  if (!permit) return call.finish(unauthorized(permit.error()));
  if (const RpcStatus named = check_topic(request.topic()); !named) return call.finish(named);
  call.gateway().describe(*permit,
                          call.then(std::bind_front(recall_from, call, *permit, std::cref(request),
                                                    std::ref(response))));
}

}  // namespace keel::rpc
