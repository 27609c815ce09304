// Writes a consumer group's members and offsets as RocketMQ's tools read them.
#pragma once

#include <keel/services/inspecting.hpp>
#include <span>

#include "handlers/common.hpp"

namespace keel::remoting {

// These two add members to an object that has been begun.
JsonWriter& write_connection(JsonWriter& json, const Member& member);
JsonWriter& write_subscription(JsonWriter& json, const Subscription& subscription);

/// Adds "connectionSet" and "messageModel" for a group that has members. `is_popped` tells whether
/// the broker has the group pop a topic.
void write_members(JsonWriter& json, std::span<const Member> members,
                   FunctionRef<bool(const std::string&)> is_popped);

/// Adds the topic's queues to an "offsetTable".
void write_progress(JsonWriter& json, std::string_view broker, const TopicProgress& topic);

}  // namespace keel::remoting
