#pragma once

#include <keel/services/master.hpp>
#include <map>
#include <memory>
#include <vector>

#include "peer.hpp"
#include "proxy/upstream.hpp"

namespace keel::remoting {

/// Carries the frames between one client of the proxy and the masters.
///
/// Threading: call it on the client's connection's thread. It works on the proxy's loop.
class ProxySession : public std::enable_shared_from_this<ProxySession> {
 public:
  ProxySession(const RemotingContext& context, Peer& client)
      : context_(context),
        client_(client.weak_from_this()),
        identity_{client.address(), client.is_encrypted(), client.certificate_name} {}

  /// The client's session, which is made at its first use.
  static ProxySession& of(const RemotingContext& context, Peer& client);

  /// Of several masters, the client gets the first success, or else the last refusal.
  Status forward(Peer& client, std::shared_ptr<const OwnedFrame> request,
                 std::vector<MasterAddress> masters);
  /// For the client's answer to a master's request.
  void pass_reply(const Command& reply);
  void close();

 private:
  struct Asker {
    std::weak_ptr<Upstream> master;
    std::int32_t opaque = 0;
  };

  /// Counts the request against the client and the node's memory, for as long as the result lives.
  std::shared_ptr<void> charge(Peer& client, std::size_t bytes) const;

  // These run on the loop.
  Upstream& upstream_to(const MasterAddress& master, const OwnedFrame& next_request);
  Upstream::OnReply answer_once(const Header& request, std::size_t masters);
  void pass_request(const std::shared_ptr<Upstream>& master, const Command& request);
  void write_to_client(const Command& frame, std::int32_t opaque);
  void pause_reading(bool is_paused);

  const RemotingContext& context_;
  const std::weak_ptr<Peer> client_;
  const Upstream::Client identity_;

  // Only the loop uses these.
  /// By broker group.
  std::map<std::string, std::shared_ptr<Upstream>> upstreams_;
  /// A new master gets it first, so that the client is a member there at once.
  std::shared_ptr<const OwnedFrame> last_heartbeat_;
  /// By the opaque that the client was given.
  std::map<std::int32_t, Asker> askers_;
  std::int32_t last_opaque_ = 0;
  /// Since the client was last known to keep up.
  std::size_t written_bytes_ = 0;
  bool is_paused_ = false;
};

}  // namespace keel::remoting
