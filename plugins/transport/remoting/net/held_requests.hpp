#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>

#include <unordered_map>
#include <vector>

#include "peer.hpp"
#include "site.hpp"

namespace keel::remoting {

/// One connection's long polls.
///
/// Threading: the connection's thread.
class HeldRequests {
 public:
  HeldRequests(Peer& peer, boost::asio::io_context& io, const Site& site)
      : peer_(peer), io_(io), site_(site) {}

  Status add(const WaitPoint& point, std::chrono::milliseconds time, Peer::Attempt attempt);
  bool empty() const { return held_.empty(); }
  void clear();

  /// Tries those that were woken while the connection was congested.
  void retry_stalled();

 private:
  using Id = std::uint64_t;

  struct Held {
    Peer::Attempt attempt;
    boost::asio::steady_timer timer;
    WaitPoint point = {};
    WaitId wait = 0;
    bool has_time = true;
  };

  void wait(Id id, Held& held, const WaitPoint& point);
  void time_is_up(Id id);
  void retry(Id id);

  Peer& peer_;
  boost::asio::io_context& io_;
  const Site& site_;
  Id last_id_ = 0;
  std::unordered_map<Id, Held> held_;
  std::vector<Id> stalled_;
};

}  // namespace keel::remoting
