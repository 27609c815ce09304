#pragma once

#include <boost/asio/io_context.hpp>
#include <boost/asio/steady_timer.hpp>
#include <chrono>

#include <unordered_map>

#include "common/memory_share.hpp"
#include "context.hpp"
#include "peer.hpp"

namespace keel::remoting {

/// One connection's long polls, and its reads that wait for a worker.
///
/// Threading: the connection's thread.
class HeldRequests {
 public:
  /// `memory` counts the polls of all the thread's connections.
  HeldRequests(Peer& peer, boost::asio::io_context& io, const RemotingContext& context,
               MemoryShare& memory)
      : peer_(peer), io_(io), context_(context), memory_(memory) {}

  Status add(const WaitPoint& point, std::chrono::milliseconds time, std::size_t bytes,
             Peer::Attempt attempt);
  bool empty() const { return held_.empty(); }
  void clear();

 private:
  using Id = std::uint64_t;

  struct Held {
    Peer::Attempt attempt;
    boost::asio::steady_timer timer;
    std::size_t bytes = 0;
    /// Until then it waits for a worker, even if its long poll is over.
    std::chrono::steady_clock::time_point worker_deadline;
    MayWait may_wait = MayWait::for_messages;
    WaitPoint point = {};
    WaitId wait = 0;
    /// Counts its waits, so that a late wake-up from an earlier one is ignored.
    std::uint64_t round = 0;
  };

  void wait(Id id, Held& held, const WaitPoint& point);
  void start_timer(Id id, Held& held, std::chrono::steady_clock::time_point deadline);
  void time_is_up(Id id);
  void retry_when_clear(Id id);
  void retry(Id id);
  bool is_in_round(Id id, decltype(Held::round) round) const;

  Peer& peer_;
  boost::asio::io_context& io_;
  const RemotingContext& context_;
  MemoryShare& memory_;
  Id last_id_ = 0;
  std::unordered_map<Id, Held> held_;
  std::size_t bytes_ = 0;
};

}  // namespace keel::remoting
