// Converts a queue to and from the form in which requests and replies name it.
#pragma once

#include <keel/client/message.hpp>

#include "remoting/requests/membership.hpp"

namespace keel::client {

/// The result borrows from `queue`.
inline remoting::requests::MessageQueue to_wire(const Queue& queue) {
  return {queue.broker, queue.id, queue.topic};
}

inline Queue from_wire(const remoting::requests::MessageQueue& queue) {
  return {std::string{queue.topic}, std::string{queue.broker}, queue.id};
}

inline Queue queue_from_json(remoting::JsonValue queue) {
  return from_wire(remoting::from_json<remoting::requests::MessageQueue>(queue));
}

inline remoting::JsonWriter& queue_to_json(remoting::JsonWriter& json, const Queue& queue) {
  to_json(json, to_wire(queue));
  return json;
}

}  // namespace keel::client
