#pragma once

#include <functional>
#include <keel/services/producing.hpp>
#include <mutex>
#include <utility>
#include <vector>

#include "cluster/kept_message.hpp"

namespace keel::rpc {

/// gRPC hands over one call at a time, and a write for each is a fifth of its cost. So lone
/// messages gather here until the loop's next turn, and share one. All are stored in the order in
/// which they came.
///
/// Threading: any thread. It must outlive what it has posted. A `done` must not send.
class SendQueue {
 public:
  /// Past this, the caller appends them itself, so a slow disk slows the clients.
  static constexpr std::size_t max_queued_bytes = std::size_t{1} << 20;

  /// Runs a task later, on the loop.
  using Post = std::function<void(std::function<void()>)>;

  /// As Producing::send.
  using Send = std::function<void(std::span<const Outgoing>, SendDone)>;

  SendQueue(Send send, Post post) : send_(std::move(send)), post_(std::move(post)) {}

  void send(std::span<const Outgoing> messages, SendDone done);

 private:
  void submit();

  const Send send_;
  const Post post_;
  /// Held from taking the messages until they are appended.
  std::mutex submitting_;

  std::mutex mutex_;
  std::vector<KeptMessage> messages_;
  /// One for each message.
  std::vector<SendDone> callers_;
  std::size_t bytes_ = 0;
};

}  // namespace keel::rpc
