// Sends: single, batched and replies, under either set of field names.

#include <keel/bytes.hpp>
#include <vector>

#include "client_link.hpp"
#include "handlers/common.hpp"
#include "send_batch.hpp"

namespace keel::remoting {
namespace {

/// Each part of a batch's body brings its own flag, body and properties; the rest is the header's.
Result<std::vector<Outgoing>> split_batch(const Outgoing& whole) {
  constexpr std::size_t unused_bytes = 12;  // Its size, and room for a magic number and a checksum.
  for (const std::string_view name :
       {property::delay_level, property::delay_seconds, property::delay_ms, property::deliver_at,
        property::transactional}) {
    const std::string_view value = find_property(whole.message.properties, name);
    if (value.empty() || value == "0" || value == "false") continue;
    return Error{Cause::invalid_message,
                 "a batch cannot be delayed or transactional. Send its messages one by one."};
  }
  std::vector<Outgoing> parts;
  ByteReader in{whole.message.body};
  while (!in.at_end() && parts.size() <= max_batch_messages) {
    Outgoing& part = parts.emplace_back(whole);
    part.continues_batch = parts.size() > 1;
    in.bytes(unused_bytes);
    part.message.flag = in.number<std::int32_t>();
    part.message.body = in.sized<std::uint32_t>();
    part.message.properties = in.sized<std::uint16_t>();
  }
  if (!in.ok() || parts.empty()) {
    return Error{
        Cause::invalid_message,
        "the batch's body is empty or ends inside a message. Encode it as Apache's clients "
        "do."};
  }
  return parts;
}

Outgoing to_outgoing(const Call& call, const auto& request) {
  return {.message = {.topic = request.topic,
                      .queue_id = request.queue_id,
                      .flag = request.flag,
                      .system_flags = request.system_flags,
                      .reconsume_times = request.reconsume_times,
                      .born_time = request.born_time,
                      .born_host = call.peer.address(),
                      .body = request.body,
                      .properties = request.properties},
          .model_topic = request.model_topic,
          .model_queues = request.model_queues,
          .max_retries = max_retries_of(call, request.max_retries),
          .forwarded_for = request.forwarded_for};
}

template <typename Request>
Status send(Call& call, const Request& request) {
  const Outgoing outgoing = to_outgoing(call, request);
  if ((outgoing.message.system_flags & system_flag::transaction_prepared) != 0) {
    const Result<SessionId> session = session_of(call);
    if (!session) return session.error();
    Status joined = call.broker().membership.join_producer_group(call.caller(), *session,
                                                                 request.producer_group);
    if (!joined) return joined;
  }
  if (!request.is_batch) {
    call.peer.sends().add(call.peer, call.request, {&outgoing, 1});
    return {};
  }
  const Result<std::vector<Outgoing>> parts = split_batch(outgoing);
  if (!parts) return parts.error();
  call.peer.sends().add(call.peer, call.request, *parts);
  return {};
}

template <typename Request>
Status send_reply(Call& call, const Request& request) {
  const Outgoing outgoing = to_outgoing(call, request);
  if (Status passed = call.broker().membership.pass_reply(call.caller(), outgoing.message); !passed)
    return passed;
  call.peer.sends().add(call.peer, call.request, {&outgoing, 1});
  return {};
}

}  // namespace

void add_send_handlers(Dispatcher& dispatcher) {
  dispatcher.on<send<requests::SendWithLongNames>>(RequestCode::send);
  dispatcher.on<send<requests::Send>>(RequestCode::send_v2);
  dispatcher.on<send<requests::Send>>(RequestCode::send_batch);
  dispatcher.on<send_reply<requests::SendWithLongNames>>(RequestCode::send_reply);
  dispatcher.on<send_reply<requests::Send>>(RequestCode::send_reply_v2);
}

}  // namespace keel::remoting
