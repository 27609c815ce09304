#include "client_link.hpp"

#include <string>

namespace keel::remoting {
namespace {

class RemotingLink final : public ClientLink {
 public:
  explicit RemotingLink(Peer& peer) : peer_(peer) {}

  void rebalance(std::string_view group) override {
    peer_.post([group = std::string{group}](Peer& peer) {
      // Notices must not pile up for a client that does not read. It also rebalances on a timer.
      if (peer.is_congested()) return;
      FrameWriter{peer.output(), one_way_header(RequestCode::members_changed, 0)}
          .field("consumerGroup", group)
          .finish();
    });
  }

 private:
  Peer& peer_;
};

}  // namespace

std::shared_ptr<ClientLink> link_to(Peer& peer) { return std::make_shared<RemotingLink>(peer); }

}  // namespace keel::remoting
