#pragma once

#include <keel/services/membership.hpp>
#include <vector>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/log/worker_pool.hpp"
#include "broker/pop/lease_survey.hpp"

namespace keel::broker {

/// Gives pulling members what pops have left unfinished in their group's retry topic.
///
/// A pull knows nothing of leases. So each message whose lease has run out is copied to the end of
/// its queue, in the append that ends the lease.
///
/// Threading: any thread.
class RetryHandover {
 public:
  RetryHandover(BrokerLog& log, const MessageReader& messages, WorkerPool& workers)
      : log_(log), messages_(messages), workers_(workers) {}

  /// For any member's heartbeat. A worker does what there is to do.
  void note_member(const ConsumerRole& role);

 private:
  struct DueLeases {
    GroupQueue reader;
    std::vector<LeasedOffset> leases;
  };

  /// Some of those of one queue.
  DueLeases find_due(const std::string& group) const;
  Status hand_over(const DueLeases& due);

  BrokerLog& log_;
  const MessageReader& messages_;
  WorkerPool& workers_;
};

}  // namespace keel::broker
