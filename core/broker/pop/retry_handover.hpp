#pragma once

#include <keel/services/membership.hpp>
#include <optional>
#include <vector>

#include "broker/consume/scanner.hpp"
#include "broker/hosting/filters.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/worker_pool.hpp"
#include "broker/metrics/traffic.hpp"
#include "broker/pop/lease_survey.hpp"

namespace keel::broker {

/// Gives a pulling member what its group's pops have left unfinished: in the retry topic, and in
/// the member's topics. What is kept for a filter waits until nobody pops them any more.
///
/// A pull knows nothing of leases. So each message whose lease has run out is copied to the end of
/// the retry topic, in the append that ends the lease.
///
/// Threading: any thread.
class RetryHandover {
 public:
  RetryHandover(BrokerLog& log, const MessageReader& messages, const Filters& filters,
                Scanner& scanner, WorkerPool& workers, const Traffic& traffic)
      : log_(log),
        messages_(messages),
        filters_(filters),
        scanner_(scanner),
        workers_(workers),
        traffic_(traffic) {}

  /// For any member's heartbeat. A worker does what there is to do.
  void note_member(const ConsumerRole& role);

 private:
  struct DueLeases {
    GroupQueue reader;
    std::vector<LeasedOffset> leases;
  };

  /// Some of those of one of the topic's queues.
  DueLeases find_due(const std::string& group, const std::string& topic) const;
  Status hand_over(const std::string& group, const FilterExpression& filter, const DueLeases& due);
  /// Nothing if the filter refuses the message, or retention has removed it.
  Result<std::optional<EncodedMessage>> copy_of(const std::string& group,
                                                const SharedFilter& filter, GroupQueue reader,
                                                const LeasedOffset& leased);

  BrokerLog& log_;
  const MessageReader& messages_;
  const Filters& filters_;
  Scanner& scanner_;
  WorkerPool& workers_;
  const Traffic& traffic_;
};

}  // namespace keel::broker
