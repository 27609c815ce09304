#pragma once

#include <keel/services/resetting.hpp>

#include "broker/groups/members.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"
#include "broker/metrics/traffic.hpp"

namespace keel::broker {

class Resetter {
 public:
  Resetter(BrokerLog& log, const MessageReader& messages, Members& members, LongPolls& long_polls,
           const Traffic& traffic)
      : log_(log),
        messages_(messages),
        members_(members),
        long_polls_(long_polls),
        traffic_(traffic) {}

  Result<OffsetsByQueue> reset(const ResetRequest& request);

 private:
  Result<QueueOffset> target(const ResetRequest& request, QueueKey queue) const;
  /// `targets` are those of the parent's queues.
  Status move_lite_topics(GroupQueue reader, const OffsetsByQueue& targets, bool may_skip);
  Status redirect_broadcasters(const ResetRequest& request, GroupQueue reader,
                               const OffsetsByQueue& offsets);

  BrokerLog& log_;
  const MessageReader& messages_;
  Members& members_;
  LongPolls& long_polls_;
  const Traffic& traffic_;
};

}  // namespace keel::broker
