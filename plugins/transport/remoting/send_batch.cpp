#include "send_batch.hpp"

#include <utility>

#include "common/property_scan.hpp"
#include "message_id.hpp"
#include "remoting/requests/producing.hpp"

namespace keel::remoting {

void SendBatch::add(Peer& peer, const Header& request, std::span<const Outgoing> messages) {
  if (callers_.empty() || callers_.back() != peer.caller) callers_.push_back(peer.caller);
  for (const Outgoing& message : messages)
    messages_.emplace_back(message).caller = peer.caller.get();
  std::string_view key;
  for_each_property(messages.front().message.properties, [&](const Property& next) {
    if (next.name == property::unique_key) key = next.value;
  });
  auto& [requests, peers, keys] = unanswered_;
  if (peers.empty() || peers.back().get() != &peer) peers.push_back(peer.shared_from_this());
  requests.push_back({&peer, request, messages.size(), key.size()});
  keys += key;
  ++peer.unanswered_sends;
}

void SendBatch::submit() {
  std::shared_ptr<void> admission = std::move(admission_);
  if (messages_.empty()) return;
  Unanswered sent = std::exchange(unanswered_, {});
  unanswered_.requests.reserve(sent.requests.size());
  unanswered_.keys.reserve(sent.keys.size());

  context_.broker->producing.send(
      messages_, [this, admission = std::move(admission),
                  sent = std::move(sent)](std::vector<Result<Receipt>> outcomes) mutable {
        admission = nullptr;
        post_([this, sent = std::move(sent), outcomes = std::move(outcomes)] {
          answer_all(sent, outcomes);
        });
      });
  messages_.clear();
  callers_.clear();
}

void SendBatch::answer_all(const Unanswered& unanswered,
                           std::span<const Result<Receipt>> outcomes) {
  std::string_view keys = unanswered.keys;
  for (const Unanswered::Request& request : unanswered.requests) {
    answer(request, keys.substr(0, request.key_bytes), outcomes.first(request.messages));
    keys.remove_prefix(request.key_bytes);
    outcomes = outcomes.subspan(request.messages);
  }
}

void SendBatch::answer(const Unanswered::Request& request, std::string_view unique_key,
                       std::span<const Result<Receipt>> outcomes) {
  Peer& peer = *request.peer;
  --peer.unanswered_sends;
  const Result<Receipt>& first = outcomes.front();
  if (!first) {
    peer.refuse(request.header, first.error());
    return;
  }
  ids_.clear();
  for (const Result<Receipt>& receipt : outcomes) {
    if (!ids_.empty()) ids_ += ',';
    append_message_id(ids_, context_.store_host, receipt->position);
  }
  const auto code = first->is_confirmed ? ResponseCode::success : ResponseCode::replica_timeout;
  const requests::Send::Reply reply{first->recall_handle, ids_, first->queue_id, first->offset,
                                    unique_key};
  write_frame(peer.reply(request.header, code), reply);
}

}  // namespace keel::remoting
