// The client's side of POP: reading what was popped, and naming it again in an ack.
#pragma once

#include <keel/function_ref.hpp>
#include <keel/message.hpp>
#include <keel/services/popping.hpp>
#include <string>
#include <string_view>

#include "remoting/command.hpp"
#include "remoting/frame_writer.hpp"

namespace keel::remoting {

/// One delivery of one message. It holds at any master of its broker group.
struct Lease {
  LeaseId id;
  Position position = 0;

  // Only Apache's brokers need these back.
  QueueOffset first_offset = 0;
  TimeMs invisible_ms = 0;
  std::int32_t revive_queue = 0;
  std::int32_t retry_mark = 0;
};

/// "firstOffset popTime invisibleTime reviveQueue retryMark broker queue offset"
std::string write_handle(const Lease& lease, std::string_view broker);

/// Takes all but the queue and the offset, which come with the message.
void adopt_handle(std::string_view handle, Lease& lease);

/// The fields of an ack, which a change of the invisible time starts with.
void write_lease(FrameWriter& frame, std::string_view group, std::string_view topic,
                 std::string_view broker, const Lease& lease);

// Each of these gives a refusal as its error.
Status read_popped(const Command& reply, FunctionRef<void(const Message&, const Lease&)> take);
Status read_acked(const Command& reply);
Result<Lease> read_hidden(const Command& reply, Lease lease);

}  // namespace keel::remoting
