// Ends a producer's transactions, and answers the brokers' checks of those that are still open.
#pragma once

#include <condition_variable>
#include <deque>
#include <keel/client/producer.hpp>
#include <mutex>
#include <thread>

#include "client/session.hpp"

namespace keel::client {

/// Tells the broker at `address`, and waits for its answer.
Status end_transaction(Session& session, const std::string& address, std::string_view group,
                       const Receipt& half, Verdict verdict, bool was_asked);

/// Threading: any thread. It has a thread of its own, on which the checker runs.
class TransactionChecker {
 public:
  TransactionChecker(Session& session, const ProducerOptions& options)
      : session_(session), options_(options) {}

  void start();
  void stop() { thread_ = {}; }

  /// Queues the request if it is a check.
  void notice(const std::string& address, const Command& request);
  /// Call it when a broker may have forgotten this producer.
  void send_heartbeats_soon();

 private:
  struct PendingCheck {
    std::string address;
    Receipt half;
    Received message;
  };

  void run(const std::stop_token& stop);
  Status send_heartbeats();
  void answer(const PendingCheck& check);

  Session& session_;
  const ProducerOptions& options_;

  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<PendingCheck> pending_checks_;
  std::size_t pending_bytes_ = 0;
  Clock::time_point next_heartbeat_;
  std::jthread thread_;
};

}  // namespace keel::client
