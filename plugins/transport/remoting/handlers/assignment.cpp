// Telling members which queues are theirs, and whether to pull or pop.

#include <keel/services/assigning.hpp>

#include "handlers/common.hpp"
#include "remoting/replies.hpp"
#include "uplink/master_links.hpp"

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

/// If the other broker gives no answer, the member keeps its queues.
Result<Assignment> read_assignment(const Result<const Command*>& reply) {
  if (!reply) return Assignment{};
  const Result<JsonDocument> body = read_body(**reply);
  if (!body)
    return body.error().cause == Cause::unavailable ? Result<Assignment>{Assignment{}}
                                                    : body.error();
  const auto answer = from_json<requests::QueryAssignment::Reply>(body->root());
  if (!answer.queues) return Assignment{};
  std::vector<AssignedQueue> queues;
  for (const auto& [queue, mode] : *answer.queues) {
    queues.push_back({std::string{queue.broker}, queue.id, mode == "POP"});
  }
  return Assignment{std::move(queues)};
}

Status query_assignment(Call& call, const requests::QueryAssignment& request) {
  constexpr std::size_t max_query_bytes = 4'096;
  if (call.request.body.size() > max_query_bytes) {
    return Error{Cause::invalid_argument,
                 fmt::format("a query for queues may have {} bytes, but this one has {}. Shorten "
                             "the client's id.",
                             max_query_bytes, call.request.body.size())};
  }
  AssignmentRequest asked{.group = request.group,
                          .topic = request.topic,
                          .client_id = request.client_id,
                          .allocator = request.allocator,
                          .broadcasting = is_broadcasting(request.message_model)};
  const auto answer = [topic = std::string{request.topic}](const Responder& to,
                                                           const Assignment& queues) {
    return answer_assignment(to, topic, queues);
  };
  // An allocator may be slow, which must not hold up the client's other requests.
  const Done<Result<Assignment>> done = call.on_value(answer, Ordering::none);
  asked.ask_elsewhere = [&links = call.context.master_links, done, group = std::string{asked.group},
                         topic = std::string{asked.topic}, id = std::string{asked.client_id},
                         allocator = std::string{asked.allocator}](const std::string& address) {
    const std::shared_ptr<client::Channel> channel = links.channel_to(address);
    if (!channel) return done(Assignment{});
    channel->ask(requests::QueryAssignment{topic, group, id, allocator, "CLUSTERING"},
                 [done](const Result<const Command*>& reply) { done(read_assignment(reply)); });
  };
  call.broker().assigning.assign(call.caller(), asked, done);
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
