// Telling members which queues are theirs, and whether to pull or pop.

#include <keel/services/assigning.hpp>

#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

Status answer_assignment(const Responder& to, std::string_view topic, const Assignment& queues) {
  requests::QueryAssignment::Reply reply;
  if (!queues) return to.reply_with(reply);
  reply.queues.emplace();
  for (const AssignedQueue& queue : *queues) {
    reply.queues->push_back(
        {requests::MessageQueue{queue.broker, queue.queue_id, topic}, queue.pop ? "POP" : "PULL"});
  }
  return to.reply_with(reply);
}

Status query_assignment(Call& call, const requests::QueryAssignment& request) {
  constexpr std::size_t max_query_bytes = 4'096;
  if (call.request.body.size() > max_query_bytes) {
    return Error{Cause::invalid_argument,
                 fmt::format("a query for queues may have {} bytes, but this one has {}. Shorten "
                             "the client's id.",
                             max_query_bytes, call.request.body.size())};
  }
  const AssignmentRequest asked{.group = request.group,
                                .topic = request.topic,
                                .client_id = request.client_id,
                                .allocator = request.allocator,
                                .broadcasting = is_broadcasting(request.message_model)};
  const auto answer = [topic = std::string{request.topic}](const Responder& to,
                                                           const Assignment& queues) {
    return answer_assignment(to, topic, queues);
  };
  // An allocator may be slow, which must not hold up the client's other requests.
  call.broker().assigning.assign(call.caller(), asked, call.on_value(answer, Ordering::none));
  return {};
}

Status set_request_mode(Call& call, JsonValue body) {
  const std::string_view mode = body["mode"].text();
  if (mode != "POP" && mode != "PULL") {
    return Error{Cause::invalid_argument,
                 fmt::format("mode \"{}\" is unknown. Use PULL or POP.", mode)};
  }
  call.broker().assigning.set_mode(
      call.caller(), body["consumerGroup"].text(), body["topic"].text(),
      {mode == "POP", body["popShareQueueNum"].as<std::int32_t>().value_or(0)},
      call.acknowledge_later());
  return {};
}

}  // namespace

void add_assignment_handlers(Dispatcher& dispatcher) {
  dispatcher.on<query_assignment>();
  dispatcher.on(RequestCode::set_request_mode, with_body<set_request_mode>);
}

}  // namespace keel::remoting
