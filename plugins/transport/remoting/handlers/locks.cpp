// Queue locks.

#include <keel/services/catalog.hpp>
#include <keel/services/locking.hpp>
#include <vector>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

std::vector<QueueName> queues_of(const requests::LockQueues& request) {
  std::vector<QueueName> queues;
  for (const requests::MessageQueue& queue : request.queues)
    queues.push_back({queue.topic, queue.id});
  return queues;
}

/// Waiting for a commit must not hold up the consumer's pulls. Only a long request does hold them
/// up, so that its reply cannot pile up with thousands like it.
Ordering ordering_of(const requests::LockQueues& request) {
  constexpr std::size_t most_queues_unordered = 256;
  return request.queues.size() > most_queues_unordered ? Ordering::strict : Ordering::none;
}

Status lock_queues(Call& call, const requests::LockQueues& request) {
  const std::vector<QueueName> queues = queues_of(request);
  std::vector<std::pair<std::string, std::int32_t>> names;
  names.reserve(queues.size());
  for (const QueueName& queue : queues) names.emplace_back(queue.topic, queue.id);
  auto answer = [names = std::move(names)](const Responder& to, const std::vector<bool>& held) {
    const std::string& broker = to.broker().catalog.identity().name;
    requests::LockQueues::Reply reply;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (held[i]) reply.granted.push_back({broker, names[i].second, names[i].first});
    }
    return reply_with_json(to, reply);
  };
  call.broker().locking.lock(call.caller(), request.group, request.client_id, queues,
                             call.on_value(std::move(answer), ordering_of(request)));
  return {};
}

Status unlock_queues(Call& call, const requests::LockQueues& request) {
  call.broker().locking.unlock(call.caller(), request.group, request.client_id, queues_of(request),
                               call.acknowledge_later(Ordering::none));
  return {};
}

}  // namespace

void add_lock_handlers(Dispatcher& dispatcher) {
  dispatcher.on<lock_queues>();
  dispatcher.on<unlock_queues>(RequestCode::unlock_queues);
}

}  // namespace keel::remoting
