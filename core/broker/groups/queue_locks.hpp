#pragma once

#include <keel/services/locking.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/confirmations.hpp"

namespace keel::broker {

/// Keeps two orderly consumers of one group off the same queue.
///
/// A grant is answered once it is confirmed. A renewal is answered at once, so a failover can lose
/// it. Each new leader therefore extends every lock by its full term.
///
/// A lock belongs to a client id of one `user`, which is empty for a node or where there are none.
class QueueLocks {
 public:
  QueueLocks(BrokerLog& log, const Commits& commits, Confirmations& confirmations,
             CatalogManager& catalog)
      : log_(log), commits_(commits), confirmations_(confirmations), catalog_(catalog) {}

  /// For the append that opens an epoch.
  static void extend_all(Writer& writer);
  static bool is_held(const State& state, const QueueLock& lock, TimeMs now);
  /// True of a group that consumes in order.
  static bool holds_any(const State& state, GroupId group, TimeMs now);

  /// Stores the grants and renewals, and does not wait. With too few replicas it only renews.
  Result<std::vector<bool>> lock(std::string_view group, std::string_view client_id,
                                 std::span<const QueueName> queues, std::string_view user = {});
  /// As `lock`, but it answers once the grants are confirmed. If they cannot be, it still reports
  /// the renewals.
  void lock_confirmed(std::string_view group, std::string_view client_id,
                      std::span<const QueueName> queues, Done<Result<std::vector<bool>>> done,
                      std::string_view user = {});
  Status unlock(std::string_view group, std::string_view client_id,
                std::span<const QueueName> queues, std::string_view user = {});

 private:
  /// Each list has an entry for each queue of the request.
  struct Taken {
    std::vector<bool> held;
    /// Those whose grant is committed.
    std::vector<bool> renewed;
  };

  Result<Taken> take(std::string_view group, std::string_view client_id,
                     std::span<const QueueName> queues, std::string_view user);

  BrokerLog& log_;
  const Commits& commits_;
  Confirmations& confirmations_;
  CatalogManager& catalog_;
};

}  // namespace keel::broker
