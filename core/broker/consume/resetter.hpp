#pragma once

#include <keel/services/resetting.hpp>
#include <optional>

#include "broker/groups/members.hpp"
#include "broker/log/ledger.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

class Resetter final : public Resetting {
 public:
  Resetter(Ledger& ledger, const MessageReader& messages, Members& members, Waiters& waiters)
      : ledger_(ledger), messages_(messages), members_(members), waiters_(waiters) {}

  /// Where a pull must go instead, if a reset is waiting for it.
  std::optional<QueueOffset> redirect(GroupQueue reader, QueueOffset wanted, QueueBounds bounds);

  Result<OffsetsByQueue> reset(const ResetRequest& request) override;

 private:
  Result<QueueOffset> target(const ResetRequest& request, QueueKey queue) const;

  Ledger& ledger_;
  const MessageReader& messages_;
  Members& members_;
  Waiters& waiters_;
};

}  // namespace keel::broker
