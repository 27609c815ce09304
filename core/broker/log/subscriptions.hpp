// Records which topics each consumer group reads, from the first sign of it.
#pragma once

#include "broker/log/broker_log.hpp"

namespace keel::broker {

/// Does nothing if the row is there, or the group or the topic is gone. Any queue names the topic.
void stage_subscription(Writer& writer, GroupQueue reader);

/// The same, but it takes the write lock only if there is something to record.
Status record_subscription(BrokerLog& log, GroupQueue reader);

/// For a message that goes to this topic. If that is a retry topic, its group is subscribed, so
/// that the message counts in the group's lag even if no member ever asks for it.
void stage_retry_subscription(Writer& writer, std::string_view topic);

/// For a queue of the group's retry topic that gets a copy which no running consumer has asked for.
/// With an offset there, no consumer starts after the copy.
void stage_retry_offset(Writer& writer, GroupQueue reader, QueueOffset queue_start);

/// For a topic that has just been created: subscribes the groups that read an earlier one of its
/// name, so that their lag and their losses show before they come back.
void stage_earlier_readers(Writer& writer, std::string_view topic);

/// Whether the group's offsets are those of a deleted topic of the same name.
bool read_earlier_topic(const State& state, const ReaderNameView& name);

}  // namespace keel::broker
