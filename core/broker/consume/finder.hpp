#pragma once

#include <keel/services/finding.hpp>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

class Finder {
 public:
  Finder(const BrokerLog& log, const MessageReader& messages) : log_(log), messages_(messages) {}

  Result<QueueStretch> read(QueueName queue, QueueOffset from, std::int32_t count) const;
  Status by_key(const KeyQuery& query, MessageSink sink) const;
  Status by_position(Position position, MessageSink sink) const;

 private:
  const BrokerLog& log_;
  const MessageReader& messages_;
};

}  // namespace keel::broker
