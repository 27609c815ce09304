#pragma once

#include <keel/services/locking.hpp>

#include "broker/catalog/catalog_manager.hpp"
#include "broker/log/broker_log.hpp"

namespace keel::broker {

class QueueLocks {
 public:
  QueueLocks(BrokerLog& log, CatalogManager& catalog) : log_(log), catalog_(catalog) {}

  /// True of a group that consumes in order.
  static bool holds_any(const State& state, GroupId group, TimeMs now);

  Result<std::vector<bool>> lock(std::string_view group, std::string_view client_id,
                                 std::span<const QueueName> queues);
  Status unlock(std::string_view group, std::string_view client_id,
                std::span<const QueueName> queues);

 private:
  BrokerLog& log_;
  CatalogManager& catalog_;
};

}  // namespace keel::broker
