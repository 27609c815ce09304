#pragma once

#include <functional>
#include <keel/services/producing.hpp>
#include <mutex>
#include <utility>
#include <vector>

#include <keel/owned_message.hpp>

namespace keel::gateway {

/// Gathers single messages until the executor's next turn, so that they share one append. A
/// transport may hand over one call at a time, and a write for each would be a fifth of its cost.
/// All are stored in the order in which they came.
///
/// Threading: any thread. It must outlive what it has posted. A `done` must not send.
class SendQueue {
 public:
  /// Past this, the caller appends them itself, so a slow disk slows the clients.
  static constexpr std::size_t max_queued_bytes = std::size_t{1} << 20;

  /// Runs a task later, on the executor.
  using Post = std::function<void(std::function<void()>)>;

  /// As Producing::send.
  using Send = std::function<void(std::span<const Outgoing>, SendDone)>;

  SendQueue(Send send, Post post) : send_(std::move(send)), post_(std::move(post)) {}

  /// The messages' callers must last until `done`.
  void send(std::span<const Outgoing> messages, SendDone done);

 private:
  struct Queued {
    OwnedMessage message;
    const Caller* caller = nullptr;
    SendDone done;
  };

  void submit();

  const Send send_;
  const Post post_;
  /// Held from taking the messages until they are appended.
  std::mutex submitting_;

  std::mutex mutex_;
  std::vector<Queued> queued_;
  std::size_t bytes_ = 0;
};

}  // namespace keel::gateway
