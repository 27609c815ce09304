// Acknowledging popped messages, dead-lettering them, and changing how long they stay invisible.

#include <absl/strings/escaping.h>

#include <keel/services/popping.hpp>
#include <vector>

#include "ack_batch.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

/// A bitmap has one bit for each offset, so one entry of a batch spans at most 8 Mi offsets.
constexpr std::size_t max_bitmap_bytes = std::size_t{1} << 20;

/// A handle reads "startOffset popTime invisibleTime reviveQid ...". Its other words repeat fields.
std::string_view word(std::string_view handle, int index) {
  for (; index > 0; --index)
    handle.remove_prefix(std::min(handle.find(' '), handle.size() - 1) + 1);
  return handle.substr(0, handle.find(' '));
}

Result<Acknowledgement> to_acknowledgement(const requests::Ack& request) {
  const std::string_view handle = request.handle;
  if (const std::optional<TimeMs> taken_at = parse_scalar<TimeMs>(word(handle, 1))) {
    return Acknowledgement{
        request.group, request.queue.topic, {request.queue.id, request.offset, *taken_at}};
  }
  return Error{Cause::invalid_argument,
               fmt::format("\"{}\" is no receipt handle. Send the message's POP_CK.", handle)};
}

Status ack(Call& call, const requests::Ack& request) {
  const Result<Acknowledgement> acked = to_acknowledgement(request);
  if (!acked) return acked.error();
  call.peer.acks().add(call.peer, call.request, {&*acked, 1});
  return {};
}

/// Bit i of the entry's bitmap, low bit first, stands for its start offset plus i.
Result<std::vector<LeaseId>> read_leases(JsonValue entry, std::size_t max_count) {
  const auto start = entry["so"].as<std::uint64_t>();
  const auto queue_id = entry["q"].as<std::int32_t>();
  const auto taken_at = entry["pt"].as<TimeMs>();
  std::string bitmap;
  if (!start || !queue_id || !taken_at ||
      !absl::Base64Unescape(std::string{entry["b"].text()}, &bitmap) ||
      bitmap.size() > max_bitmap_bytes) {
    return Error{
        Cause::invalid_argument,
        "each entry of a batch needs the numbers so, q and pt, and in b a Base64 bitmap of "
        "at most 1 MiB."};
  }
  std::vector<LeaseId> leases;
  for (std::size_t bit = 0; bit < bitmap.size() * 8; ++bit) {
    if ((bitmap[bit / 8] >> (bit % 8) & 1) == 0) continue;
    if (leases.size() == max_count) {
      return Error{Cause::limit_reached,
                   fmt::format("acknowledge at most {} messages at a time", AckBatch::max_acks)};
    }
    leases.push_back({*queue_id, static_cast<QueueOffset>(*start + bit), *taken_at});
  }
  return leases;
}

Status batch_ack(Call& call, JsonValue body) {
  AckBatch& batch = call.peer.acks();
  std::vector<Acknowledgement> acks;
  for (const JsonValue entry : body["acks"].items()) {
    const auto leases = read_leases(entry, AckBatch::max_acks - acks.size());
    if (!leases) return leases.error();
    if (leases->empty()) continue;
    const std::string_view group = batch.keep(entry["c"].text());
    const std::string_view topic = batch.keep(entry["t"].text());
    for (const LeaseId& lease : *leases) acks.push_back({group, topic, lease});
  }
  batch.add(call.peer, call.request, acks);
  return {};
}

LeaseChange change_of(const requests::ChangeInvisibleTime& request) {
  if (request.is_undelivered) return LeaseChange::give_back;
  if (request.keeps_handle) return LeaseChange::extend;
  return request.suspends ? LeaseChange::suspend : LeaseChange::replace;
}

Status change_invisible_time(Call& call, const requests::ChangeInvisibleTime& request) {
  const Result<Acknowledgement> acked = to_acknowledgement(request.message);
  if (!acked) return acked.error();
  call.peer.acks().submit();  // An earlier acknowledgement may end this lease.
  const Result<LeaseId> renewed =
      call.broker().popping.hide(call.caller(), acked->group, acked->topic, acked->lease,
                                 request.invisible_ms, change_of(request));
  if (!renewed) return renewed.error();
  const auto revive_queue = parse_scalar<std::int32_t>(word(request.message.handle, 3));
  return call.reply_with(
      requests::LeaseTimes{renewed->taken_at, request.invisible_ms, revive_queue.value_or(0)});
}

Status dead_letter(Call& call, const requests::DeadLetter& request) {
  const Result<Acknowledgement> acked = to_acknowledgement(request.message);
  if (!acked) return acked.error();
  call.peer.acks().submit();  // An earlier acknowledgement may end this lease.
  call.broker().popping.dead_letter(call.caller(), acked->group, acked->topic, acked->lease,
                                    call.acknowledge_later(Ordering::none));
  return {};
}

}  // namespace

void add_ack_handlers(Dispatcher& dispatcher) {
  dispatcher.on<ack>();
  dispatcher.on(RequestCode::batch_ack, with_body<batch_ack>);
  dispatcher.on<change_invisible_time>();
  dispatcher.on<dead_letter>();
}

}  // namespace keel::remoting
