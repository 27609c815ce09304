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
  std::vector<std::pair<std::string, std::int32_t>> names;
  names.reserve(queues.size());
  for (const QueueName& queue : queues) names.emplace_back(queue.topic, queue.id);
  auto answer = [names = std::move(names)](const Responder& to, const std::vector<bool>& held) {
    return reply_with_object(to, [&](JsonWriter& json) {
      json.key("lockOKMQSet").begin_array();
      for (std::size_t i = 0; i < names.size(); ++i) {
        if (held[i])
          write_queue(json, to.broker().catalog.identity().name, {names[i].first, names[i].second});
      }
      json.end_array();
    });
  };
  call.broker().locking.lock(call.caller(), body["consumerGroup"].text(), body["clientId"].text(),
                             queues, call.on_value(std::move(answer)));
  return {};
}

Status unlock_queues(Call& call, JsonValue body) {
  call.broker().locking.unlock(call.caller(), body["consumerGroup"].text(), body["clientId"].text(),
                               read_queues(body), call.acknowledge_later());
  return {};
}

}  // namespace

void add_lock_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::lock_queues, with_body<lock_queues>);
  dispatcher.on(RequestCode::unlock_queues, with_body<unlock_queues>);
}

}  // namespace keel::remoting
