#include "gateway/send_queue.hpp"

#include <utility>

namespace keel::gateway {
namespace {

constexpr std::size_t max_copied_bytes = std::size_t{16} << 10;

std::size_t copied_bytes(const Message& message) {
  return sizeof(OwnedMessage) + message.body.size() + message.properties.size();
}

}  // namespace

void SendQueue::send(std::span<const Outgoing> messages, SendDone done) {
  if (messages.size() != 1 || copied_bytes(messages.front().message) > max_copied_bytes) {
    submit();
    return send_(messages, std::move(done));
  }
  Queued one{OwnedMessage{messages.front().message}, messages.front().caller, std::move(done)};
  std::unique_lock lock{mutex_};
  queued_.push_back(std::move(one));
  bytes_ += copied_bytes(messages.front().message);
  const bool is_first = queued_.size() == 1;
  const bool is_full = bytes_ > max_queued_bytes;
  lock.unlock();
  if (is_first) post_([this] { submit(); });
  if (is_full) submit();
}

void SendQueue::submit() {
  const std::scoped_lock in_order{submitting_};
  std::unique_lock lock{mutex_};
  std::vector<Queued> queued = std::exchange(queued_, {});
  bytes_ = 0;
  lock.unlock();
  if (queued.empty()) return;

  std::vector<Outgoing> messages;
  std::vector<SendDone> answers;
  messages.reserve(queued.size());
  answers.reserve(queued.size());
  for (Queued& one : queued) {
    messages.push_back({.message = one.message.view(), .caller = one.caller});
    answers.push_back(std::move(one.done));
  }
  send_(messages, [answers = std::move(answers)](std::vector<Result<Receipt>> outcomes) {
    for (std::size_t i = 0; i < answers.size(); ++i) answers[i]({std::move(outcomes[i])});
  });
}

}  // namespace keel::gateway
