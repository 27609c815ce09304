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

void adopt_times(const requests::LeaseTimes& times, Lease& lease) {
  lease.id.taken_at = times.taken_at;
  lease.invisible_ms = times.invisible_ms;
  lease.revive_queue = times.revive_queue;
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

LeasedMessage::LeasedMessage(std::string_view group, std::string_view topic,
                             std::string_view broker, const Lease& lease)
    : group_(group),
      topic_(leased_topic(group, topic, lease)),
      handle_(write_handle(lease, broker)),
      id_(lease.id) {}

Status read_popped(const Command& reply, FunctionRef<void(const Message&, const Lease&)> take) {
  if (reply.response_code() == ResponseCode::poll_timeout ||
      reply.response_code() == ResponseCode::pull_nothing_new) {
    return {};
  }
  const auto popped = read_reply<requests::Pop::Reply>(reply);
  if (!popped) return popped.error();
  Lease lease;
  adopt_times(popped->lease, lease);

  for (std::string_view rest = reply.body; !rest.empty();) {
    std::optional<Message> message = next_record(rest);
    if (!message) return unreadable_reply("it holds a malformed message");
    const auto [queue, offset] = std::pair{message->queue_id, message->offset};
    lease.id = {queue, offset, lease.id.taken_at};
    lease.position = message->position;
    lease.first_offset =
        find_listed(popped->first_offsets, fmt::format("0 {} ", queue)).value_or(offset);
    // Apache's brokers count the deliveries of an ordered message beside it.
    message->reconsume_times = static_cast<std::int32_t>(
        find_listed(popped->delivery_counts, fmt::format("0 qo{}%{} ", queue, offset))
            .value_or(message->reconsume_times));
    // They also write the handle of a retried message themselves.
    Lease own = lease;
    adopt_handle(find_property(message->properties, "POP_CK"), own);
    take(*message, own);
  }
  return {};
}

Status read_acked(const Command& reply) {
  const auto acked = read_reply<requests::Ack::Reply>(reply);
  if (!acked) return acked.error();
  return acked->is_replaced ? Error{Cause::too_late, "the message has a newer lease"} : Status{};
}

Result<Lease> read_hidden(const Command& reply, Lease lease) {
  const auto times = read_reply<requests::ChangeInvisibleTime::Reply>(reply);
  if (!times) return times.error();
  adopt_times(*times, lease);
  lease.first_offset = lease.id.offset;
  return lease;
}

}  // namespace keel::remoting
