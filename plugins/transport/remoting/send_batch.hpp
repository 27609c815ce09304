#pragma once

#include <functional>
#include <keel/services/producing.hpp>
#include <memory>
#include <span>
#include <vector>

#include <keel/services/routing.hpp>
#include "context.hpp"
#include "peer.hpp"

namespace keel::remoting {

/// Gathers the sends of one turn of an event loop, so that they share one append.
///
/// Threading: its loop's thread.
class SendBatch {
 public:
  /// [any thread] Runs a task on the loop's thread.
  using Post = std::function<void(std::function<void()>)>;

  SendBatch(const RemotingContext& context, Post post)
      : context_(context), post_(std::move(post)) {}

  /// Call it before each request. False while requests must wait for a new master.
  bool admit_requests() {
    if (!admission_) admission_ = context_.routing.admit_requests();
    return admission_ != nullptr;
  }

  /// One request's messages. What they point to must last until `submit`.
  void add(Peer& peer, const Header& request, std::span<const Outgoing> messages);

  /// Hands all that was added to the broker. The replies follow once it is committed.
  void submit();

 private:
  /// What the answers need, once the messages themselves are gone.
  struct Unanswered {
    struct Request {
      Peer* peer = nullptr;
      Header header;
      std::size_t messages = 0;
      std::size_t key_bytes = 0;
    };

    std::vector<Request> requests;
    /// Keeps alive the peers that `requests` point to.
    std::vector<std::shared_ptr<Peer>> peers;
    /// The unique key of each request, one after another.
    std::string keys;
  };

  void answer_all(const Unanswered& unanswered, std::span<const Result<Receipt>> outcomes);
  void answer(const Unanswered::Request& request, std::string_view unique_key,
              std::span<const Result<Receipt>> outcomes);

  const RemotingContext& context_;
  Post post_;
  std::shared_ptr<void> admission_;
  std::vector<Outgoing> messages_;
  /// Keeps alive the callers that `messages_` point to.
  std::vector<std::shared_ptr<const Caller>> callers_;
  Unanswered unanswered_;
  std::string ids_;
};

}  // namespace keel::remoting
