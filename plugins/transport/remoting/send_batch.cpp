#include "send_batch.hpp"

#include <utility>

#include "message_id.hpp"
#include "remoting/requests/producing.hpp"

namespace keel::remoting {

void SendBatch::add(Peer& peer, const Header& request, std::span<const Outgoing> messages) {
  if (callers_.empty() || callers_.back() != peer.caller) callers_.push_back(peer.caller);
  for (const Outgoing& message : messages)
    messages_.emplace_back(message).caller = peer.caller.get();
  const std::string_view key =
      find_property(messages.front().message.properties, property::unique_key);
  requests_.push_back({peer.shared_from_this(), request, messages.size(), std::string{key}});
  ++peer.unanswered_sends;
}

void SendBatch::submit() {
  std::shared_ptr<void> admission = std::move(admission_);
  if (requests_.empty()) return;
  std::vector<Request> requests = std::exchange(requests_, {});
  requests_.reserve(requests.size());

  context_.broker->producing.send(
      messages_, [this, admission = std::move(admission),
                  requests = std::move(requests)](std::vector<Result<Receipt>> outcomes) mutable {
        admission = nullptr;
        post_([this, requests = std::move(requests), outcomes = std::move(outcomes)] {
          std::span rest{outcomes};
          for (const Request& request : requests) {
            answer(request, rest.first(request.messages));
            rest = rest.subspan(request.messages);
          }
        });
      });
  messages_.clear();
  callers_.clear();
}

void SendBatch::answer(const Request& request, std::span<const Result<Receipt>> outcomes) {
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
                                    request.unique_key};
  write_frame(peer.reply(request.header, code), reply);
}

}  // namespace keel::remoting
