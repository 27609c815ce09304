#pragma once

#include <keel/services/finding.hpp>

#include "broker/log/broker_log.hpp"
#include "broker/log/message_reader.hpp"

namespace keel::broker {

/// Lists the messages that have a key, in steps. A position marks where a step ended, since any
/// number of messages can share a millisecond.
///
/// Threading: any thread that may wait for the disk.
class KeyLister {
 public:
  using MayRead = FunctionRef<bool(std::string_view topic)>;

  KeyLister(const BrokerLog& log, const MessageReader& messages) : log_(log), messages_(messages) {}

  /// As `Finding::list_by_key`. It leaves out the topics that `may_read` refuses.
  Result<ListingPart> list(const KeyListing& listing, MayRead may_read) const;

 private:
  const BrokerLog& log_;
  const MessageReader& messages_;
};

}  // namespace keel::broker
