#pragma once

#include "broker/deferred/parked_messages.hpp"
#include "broker/deferred/transactions.hpp"
#include "common/services/backlogs.hpp"

namespace keel::broker {

/// Lists timers and open transactions for operators, and ends them by their messages' ids.
///
/// Threading: any thread that may wait. It reads messages, and passes over whole tables, a few rows
/// at a time under the read lock.
class PendingMessages {
 public:
  PendingMessages(BrokerLog& log, const MessageReader& messages,
                  const ParkedMessages& parked_messages, Transactions& transactions)
      : log_(log), messages_(messages), parked_(parked_messages), transactions_(transactions) {}

  Result<PendingPage> list(const PendingQuery& query) const;

  /// Gives how many it has ended.
  Result<std::int64_t> change(const PendingChange& change);

 private:
  /// The rows of a table whose messages have this id and topic.
  template <typename Table>
  Result<std::vector<typename Table::Key>> find(Table State::* table,
                                                const PendingChange& change) const;
  Result<std::int64_t> cancel_timers(const PendingChange& change);
  Result<std::int64_t> decide(const PendingChange& change);

  BrokerLog& log_;
  const MessageReader& messages_;
  const ParkedMessages& parked_;
  Transactions& transactions_;
};

}  // namespace keel::broker
