// A queue, as request and reply bodies name it.
#pragma once

#include <keel/client/message.hpp>

#include "remoting/json_reader.hpp"
#include "remoting/json_writer.hpp"

namespace keel::client {

inline Queue queue_from_json(remoting::JsonValue queue) {
  return {std::string{queue["topic"].text()}, std::string{queue["brokerName"].text()},
          queue["queueId"].as<std::int32_t>().value_or(0)};
}

inline remoting::JsonWriter& queue_to_json(remoting::JsonWriter& json, const Queue& queue) {
  json.begin_object().member("brokerName", queue.broker).member("queueId", queue.id);
  return json.member("topic", queue.topic).end_object();
}

}  // namespace keel::client
