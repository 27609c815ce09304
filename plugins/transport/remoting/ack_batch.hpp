#pragma once

#include <algorithm>
#include <deque>
#include <keel/services/popping.hpp>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "context.hpp"
#include "peer.hpp"

namespace keel::remoting {

/// Gathers the acknowledgements of one turn of an event loop, so that they share one append.
///
/// Threading: its loop's thread.
class AckBatch {
 public:
  /// The most that one request may hold. A batch that reaches it is submitted at once.
  static constexpr std::size_t max_acks = 65'536;

  explicit AckBatch(const RemotingContext& context) : context_(context) {}

  /// Adds one request's acknowledgements. Their texts must last until `submit`.
  void add(Peer& peer, const Header& request, std::span<const Acknowledgement> acks);

  /// Copies a text, and keeps the copy until `submit`.
  std::string_view keep(std::string_view text) { return texts_.emplace_back(text); }

  bool has_any_from(const Peer& peer) const {
    return std::ranges::any_of(requests_,
                               [&](const Request& one) { return one.peer.get() == &peer; });
  }

  /// Hands all that was added to the broker, and writes the replies.
  void submit();

 private:
  struct Request {
    std::shared_ptr<Peer> peer;
    std::shared_ptr<const Caller> caller;
    Header header;
    std::size_t acks = 0;
  };

  const RemotingContext& context_;
  std::vector<Acknowledgement> acks_;
  std::vector<Request> requests_;
  std::deque<std::string> texts_;
};

}  // namespace keel::remoting
