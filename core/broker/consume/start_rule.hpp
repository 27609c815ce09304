#pragma once

#include <optional>
#include <string_view>

#include "broker/consume/known_readers.hpp"
#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Decides where a group starts on a queue for which it has no offset.
class StartRule {
 public:
  StartRule(BrokerLog& log, const MessageReader& messages, KnownReaders& known_readers);

  /// Records that the group reads the topic. One that starts at the last message gets its offsets
  /// for the whole topic at once, and so does a lite group. `reader` names the highest queue that
  /// it is about to read.
  Status begin(const ReaderNameView& name, GroupStart start, GroupQueue reader,
               bool is_lite = false) const;

  /// Nothing leaves the choice to the client.
  std::optional<QueueOffset> choose(GroupStart start, GroupQueue reader) const;

 private:
  BrokerLog& log_;
  const MessageReader& messages_;
  KnownReaders& known_readers_;
  const std::uint64_t young_bytes_;
};

}  // namespace keel::broker
