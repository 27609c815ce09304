// The client's side of POP: reading what was popped, and naming it again in an ack.
#pragma once

#include <keel/function_ref.hpp>
#include <keel/message.hpp>
#include <keel/services/lease.hpp>
#include <string>
#include <string_view>

#include "remoting/requests/consuming.hpp"

namespace keel::remoting {

/// "firstOffset popTime invisibleTime reviveQueue retryMark broker queue offset"
std::string write_handle(const Lease& lease, std::string_view broker);

/// Takes all but the queue and the offset, which come with the message.
void adopt_handle(std::string_view handle, Lease& lease);

/// Owns the texts by which an ack, or a change of the invisible time, names a leased message.
class LeasedMessage {
 public:
  /// `group` is borrowed.
  LeasedMessage(std::string_view group, std::string_view topic, std::string_view broker,
                const Lease& lease);

  requests::Ack ack() const { return {{topic_, id_.queue_id}, handle_, group_, id_.offset}; }

 private:
  std::string_view group_;
  std::string topic_;
  std::string handle_;
  LeaseId id_;
};

// Each of these gives a refusal as its error.
Status read_popped(const Command& reply, FunctionRef<void(const Message&, const Lease&)> take);
Status read_acked(const Command& reply);
Result<Lease> read_hidden(const Command& reply, Lease lease);

}  // namespace keel::remoting
