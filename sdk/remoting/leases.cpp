#include "remoting/leases.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "common/text.hpp"
#include "remoting/replies.hpp"

namespace keel::remoting {
namespace {

/// `list` reads "key number;key number".
std::optional<std::int64_t> find_listed(std::string_view list, std::string_view key) {
  while (!list.empty()) {
    const std::string_view entry = take_until(list, ';');
    if (entry.starts_with(key)) return parse_scalar<std::int64_t>(entry.substr(key.size()));
  }
  return std::nullopt;
}

void read_lease_times(FieldReader& read, Lease& lease) {
  lease.id.taken_at = read.required<TimeMs>("popTime");
  lease.invisible_ms = read.required<TimeMs>("invisibleTime");
  lease.revive_queue = read.required<std::int32_t>("reviveQid");
}

/// Where Apache's brokers keep the message.
std::string leased_topic(std::string_view group, std::string_view topic, const Lease& lease) {
  if (lease.retry_mark == 0) return std::string{topic};
  return fmt::format("%RETRY%{}{}{}", group, lease.retry_mark == 1 ? '_' : '+', topic);
}

}  // namespace

std::string write_handle(const Lease& lease, std::string_view broker) {
  return fmt::format("{} {} {} {} {} {} {} {}", lease.first_offset, lease.id.taken_at,
                     lease.invisible_ms, lease.revive_queue, lease.retry_mark, broker,
                     lease.id.queue_id, lease.id.offset);
}

void adopt_handle(std::string_view handle, Lease& lease) {
  const auto next = [&handle]<typename T>(T& number) {
    number = parse_scalar<T>(take_until(handle, ' ')).value_or(number);
  };
  next(lease.first_offset);
  next(lease.id.taken_at);
  next(lease.invisible_ms);
  next(lease.revive_queue);
  next(lease.retry_mark);
}

void write_lease(FrameWriter& frame, std::string_view group, std::string_view topic,
                 std::string_view broker, const Lease& lease) {
  frame.field("consumerGroup", group)
      .field("topic", leased_topic(group, topic, lease))
      .field("queueId", lease.id.queue_id)
      .field("offset", lease.id.offset)
      .field("extraInfo", write_handle(lease, broker));
}

Status read_popped(const Command& reply, FunctionRef<void(const Message&, const Lease&)> take) {
  if (reply.response_code() == ResponseCode::poll_timeout ||
      reply.response_code() == ResponseCode::pull_nothing_new) {
    return {};
  }
  if (const Status status = read_status(reply); !status) return status.error();
  FieldReader read{reply.fields};
  Lease lease;
  read_lease_times(read, lease);
  if (!read.ok()) return unreadable_reply(read.error().message);

  for (std::string_view rest = reply.body; !rest.empty();) {
    std::optional<Message> message = next_record(rest);
    if (!message) return unreadable_reply("it holds a malformed message");
    const auto [queue, offset] = std::pair{message->queue_id, message->offset};
    lease.id = {queue, offset, lease.id.taken_at};
    lease.position = message->position;
    lease.first_offset =
        find_listed(read.text_or("startOffsetInfo"), fmt::format("0 {} ", queue)).value_or(offset);
    // Apache's brokers count the deliveries of an ordered message beside it.
    message->reconsume_times = static_cast<std::int32_t>(
        find_listed(read.text_or("orderCountInfo"), fmt::format("0 qo{}%{} ", queue, offset))
            .value_or(message->reconsume_times));
    // They also write the handle of a retried message themselves.
    Lease own = lease;
    adopt_handle(find_property(message->properties, "POP_CK"), own);
    take(*message, own);
  }
  return {};
}

Status read_acked(const Command& reply) {
  if (reply.fields.find("replaced")) return Error{Cause::too_late, "the message has a newer lease"};
  return read_status(reply);
}

Result<Lease> read_hidden(const Command& reply, Lease lease) {
  if (const Status status = read_status(reply); !status) return status.error();
  FieldReader read{reply.fields};
  read_lease_times(read, lease);
  lease.first_offset = lease.id.offset;
  if (!read.ok()) return unreadable_reply(read.error().message);
  return lease;
}

}  // namespace keel::remoting
