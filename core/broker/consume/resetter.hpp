#pragma once

#include <keel/services/resetting.hpp>
#include <optional>

#include "broker/groups/members.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

class Resetter {
 public:
  Resetter(BrokerLog& log, const MessageReader& messages, Members& members, LongPolls& long_polls)
      : log_(log), messages_(messages), members_(members), long_polls_(long_polls) {}

  /// Where a pull must go instead, if a reset is waiting for it.
  std::optional<QueueOffset> redirect(GroupQueue reader, QueueOffset wanted, QueueBounds bounds);

  Result<OffsetsByQueue> reset(const ResetRequest& request);

 private:
  Result<QueueOffset> target(const ResetRequest& request, QueueKey queue) const;

  BrokerLog& log_;
  const MessageReader& messages_;
  Members& members_;
  LongPolls& long_polls_;
};

}  // namespace keel::broker
