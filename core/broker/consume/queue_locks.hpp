#pragma once

#include <keel/services/locking.hpp>

#include "broker/directory.hpp"
#include "broker/log/ledger.hpp"

namespace keel::broker {

class QueueLocks final : public Locking {
 public:
  QueueLocks(Ledger& ledger, Directory& directory) : ledger_(ledger), directory_(directory) {}

  /// True of a group that consumes in order.
  static bool holds_any(const State& state, GroupId group, TimeMs now);

  Result<std::vector<bool>> lock(std::string_view group, std::string_view client_id,
                                 std::span<const QueueName> queues) override;
  Status unlock(std::string_view group, std::string_view client_id,
                std::span<const QueueName> queues) override;

 private:
  Ledger& ledger_;
  Directory& directory_;
};

}  // namespace keel::broker
