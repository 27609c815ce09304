// Queue locks.

#include <keel/services/catalog.hpp>
#include <keel/services/locking.hpp>
#include <vector>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

std::vector<QueueName> read_queues(JsonValue body) {
  std::vector<QueueName> queues;
  for (const JsonValue queue : body["mqSet"].items()) {
    queues.push_back({queue["topic"].text(), queue["queueId"].as<std::int32_t>().value_or(-1)});
  }
  return queues;
}

Status lock_queues(Call& call, JsonValue body) {
  const std::vector<QueueName> queues = read_queues(body);
  const Result<std::vector<bool>> held =
      call.broker().locking.lock(body["consumerGroup"].text(), body["clientId"].text(), queues);
  if (!held) return held.error();
  return reply_with_object(call, [&](JsonWriter& json) {
    json.key("lockOKMQSet").begin_array();
    for (std::size_t i = 0; i < queues.size(); ++i) {
      if ((*held)[i]) write_queue(json, call.broker().catalog.identity().name, queues[i]);
    }
    json.end_array();
  });
}

Status unlock_queues(Call& call, JsonValue body) {
  return call.acknowledge(call.broker().locking.unlock(body["consumerGroup"].text(),
                                                       body["clientId"].text(), read_queues(body)));
}

}  // namespace

void add_lock_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::lock_queues, with_body<lock_queues>);
  dispatcher.on(RequestCode::unlock_queues, with_body<unlock_queues>);
}

}  // namespace keel::remoting
