#include "client_link.hpp"

#include <fmt/core.h>

#include <string>

namespace keel::remoting {
namespace {

class RemotingLink final : public ClientLink {
 public:
  explicit RemotingLink(Peer& peer) : peer_(peer) {}

  void rebalance(std::string_view group) override {
    notify(fmt::format("rebalance {}", group), [group = std::string{group}](Peer& peer) {
      FrameWriter{peer.output(), one_way_header(RequestCode::members_changed, 0)}
          .field("consumerGroup", group)
          .finish();
    });
  }

 private:
  void notify(std::string subject, Peer::Task write) {
    peer_.post([subject = std::move(subject), write = std::move(write)](Peer& peer) {
      peer.when_clear(subject, write);
    });
  }

  Peer& peer_;
};

}  // namespace

std::shared_ptr<ClientLink> link_to(Peer& peer) { return std::make_shared<RemotingLink>(peer); }

}  // namespace keel::remoting
