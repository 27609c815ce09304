#pragma once

#include <optional>
#include <string_view>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Decides where a group starts on a queue for which it has no offset.
class StartRule {
 public:
  StartRule(BrokerLog& log, const MessageReader& messages);

  /// A group that starts at the last message gets its offsets for the whole topic at once, so that
  /// it reads the queues added later from their first. Call it before `choose`.
  Status pin_if_last(const Group& group, std::string_view topic) const;

  /// Nothing leaves the choice to the client.
  std::optional<QueueOffset> choose(GroupStart start, QueueKey queue) const;

 private:
  BrokerLog& log_;
  const MessageReader& messages_;
  const std::uint64_t young_bytes_;
};

}  // namespace keel::broker
