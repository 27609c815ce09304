// Sends: single, batched and replies, under either set of field names.

#include <keel/bytes.hpp>
#include <vector>

#include "client_link.hpp"
#include "dispatcher.hpp"
#include "handlers/send_fields.hpp"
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

template <const SendFields& names>
Status send(Call& call) {
  const Outgoing outgoing = read_outgoing(call, names);
  const bool is_batch = call.read.optional<bool>(names.batch).value_or(false);
  if (!call.read.ok()) return call.read.error();

  if ((outgoing.message.system_flags & system_flag::transaction_prepared) != 0) {
    const std::string_view group = call.read.text_or(names.producer_group);
    const Result<SessionId> session = session_of(call);
    if (!session) return session.error();
    Status joined = call.broker().membership.join_producer_group(call.caller(), *session, group);
    if (!joined) return joined;
  }
  if (!is_batch) {
    call.peer.sends().add(call.peer, call.request, {&outgoing, 1});
    return {};
  }
  const Result<std::vector<Outgoing>> parts = split_batch(outgoing);
  if (!parts) return parts.error();
  call.peer.sends().add(call.peer, call.request, *parts);
  return {};
}

template <const SendFields& names>
Status send_reply(Call& call) {
  const Outgoing outgoing = read_outgoing(call, names);
  if (!call.read.ok()) return call.read.error();
  if (Status passed = call.broker().membership.pass_reply(call.caller(), outgoing.message); !passed)
    return passed;
  call.peer.sends().add(call.peer, call.request, {&outgoing, 1});
  return {};
}

}  // namespace

void add_send_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::send, send<long_send_fields>);
  dispatcher.on(RequestCode::send_v2, send<short_send_fields>);
  dispatcher.on(RequestCode::send_batch, send<short_send_fields>);
  dispatcher.on(RequestCode::send_reply, send_reply<long_send_fields>);
  dispatcher.on(RequestCode::send_reply_v2, send_reply<short_send_fields>);
}

}  // namespace keel::remoting
