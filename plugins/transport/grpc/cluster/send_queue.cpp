#include "cluster/send_queue.hpp"

#include <utility>

namespace keel::rpc {
namespace {

constexpr std::size_t max_copied_bytes = std::size_t{16} << 10;

std::size_t copied_bytes(const Message& message) {
  return sizeof(KeptMessage) + message.body.size() + message.properties.size();
}

}  // namespace

void SendQueue::send(std::span<const Outgoing> messages, SendDone done) {
  if (messages.size() != 1 || copied_bytes(messages.front().message) > max_copied_bytes) {
    submit();
    return send_(messages, std::move(done));
  }
  KeptMessage kept{messages.front().message};
  std::unique_lock lock{mutex_};
  messages_.push_back(std::move(kept));
  callers_.push_back(std::move(done));
  bytes_ += copied_bytes(messages.front().message);
  const bool is_first = messages_.size() == 1;
  const bool is_full = bytes_ > max_queued_bytes;
  lock.unlock();
  if (is_first) post_([this] { submit(); });
  if (is_full) submit();
}

void SendQueue::submit() {
  const std::scoped_lock in_order{submitting_};
  std::unique_lock lock{mutex_};
  const std::vector<KeptMessage> kept = std::exchange(messages_, {});
  std::vector<SendDone> callers = std::exchange(callers_, {});
  bytes_ = 0;
  lock.unlock();
  if (kept.empty()) return;

  std::vector<Outgoing> messages;
  messages.reserve(kept.size());
  for (const KeptMessage& one : kept) messages.push_back({one.view()});
  send_(messages, [callers = std::move(callers)](std::vector<Result<Receipt>> outcomes) {
    for (std::size_t i = 0; i < callers.size(); ++i) callers[i]({std::move(outcomes[i])});
  });
}

}  // namespace keel::rpc
