#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "remoting/command.hpp"

namespace keel::remoting {

class Peer;

/// The operators' requests that were passed on to one client, and that it has yet to answer. A
/// requester has its own time limit, so there is none here.
///
/// Threading: the client's connection's thread.
class Relays {
 public:
  /// The opaques above this are for the requests that a ProxySession passes to the same client.
  static constexpr std::int32_t max_opaque = 1'000'000'000;

  /// Returns the opaque to ask the client with.
  std::int32_t add(std::weak_ptr<Peer> requester, const Header& request);

  /// Hands the client's reply to whoever asked, if anyone did.
  void pass_on(const Command& reply);

  /// The client has gone.
  void fail_all();

 private:
  struct Pending {
    std::weak_ptr<Peer> requester;
    Header request;
  };

  void fail_oldest();

  std::map<std::int32_t, Pending> pending_;
  std::int32_t last_opaque_ = 0;
};

}  // namespace keel::remoting
