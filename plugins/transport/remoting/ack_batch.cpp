#include "ack_batch.hpp"

#include <algorithm>

#include "remoting/requests/consuming.hpp"

namespace keel::remoting {
namespace {

// As in RocketMQ, a stale acknowledgement succeeds and changes nothing.
void answer_acks(Peer& peer, const Header& request, std::span<const Result<LeaseState>> outcomes) {
  const auto failed = std::ranges::find_if_not(outcomes, &Result<LeaseState>::ok);
  if (failed != outcomes.end()) return peer.refuse(request, failed->error());
  const bool is_replaced =
      request.request_code() == RequestCode::ack && *outcomes.front() == LeaseState::replaced;
  write_frame(peer.reply(request), requests::Ack::Reply{is_replaced});
}

}  // namespace

void AckBatch::add(Peer& peer, const Header& request, std::span<const Acknowledgement> acks) {
  for (const Acknowledgement& ack : acks) acks_.emplace_back(ack).caller = peer.caller.get();
  requests_.push_back({peer.shared_from_this(), peer.caller, request, acks.size()});
  if (acks_.size() >= max_acks) submit();
}

void AckBatch::submit() {
  if (!requests_.empty()) {
    const std::vector<Result<LeaseState>> outcomes = context_.broker->popping.ack(acks_);
    std::span rest{outcomes};
    for (const Request& request : requests_) {
      answer_acks(*request.peer, request.header, rest.first(request.acks));
      rest = rest.subspan(request.acks);
    }
  }
  acks_.clear();
  requests_.clear();
  texts_.clear();
}

}  // namespace keel::remoting
