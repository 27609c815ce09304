// Acknowledging popped messages, and changing how long they stay invisible.

#include <absl/strings/escaping.h>

#include <keel/services/popping.hpp>
#include <vector>

#include "ack_batch.hpp"
#include "handlers/common.hpp"

namespace keel::remoting {
namespace {

/// The offsets in one entry of a batch lie within 8 times as many of each other.
constexpr std::size_t max_bitmap_bytes = std::size_t{1} << 20;

/// A handle reads "startOffset popTime invisibleTime reviveQid ...". Its other words repeat fields.
std::string_view word(std::string_view handle, int index) {
  for (; index > 0; --index)
    handle.remove_prefix(std::min(handle.find(' '), handle.size() - 1) + 1);
  return handle.substr(0, handle.find(' '));
}

Result<Acknowledgement> read_acked(FieldReader& read) {
  const QueueName queue = read_queue(read);
  const std::string_view handle = read.text("extraInfo");
  const std::optional<TimeMs> taken_at = parse_scalar<TimeMs>(word(handle, 1));
  const Acknowledgement acked{
      read.text("consumerGroup"),
      queue.topic,
      {queue.id, read.required<QueueOffset>("offset"), taken_at.value_or(0)}};
  if (!read.ok()) return read.error();
  if (taken_at) return acked;
  return Error{Cause::invalid_argument,
               fmt::format("\"{}\" is no receipt handle. Send the message's POP_CK.", handle)};
}

Status ack(Call& call) {
  const Result<Acknowledgement> acked = read_acked(call.read);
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

Result<LeaseId> extend(const Call& call, const Acknowledgement& acked, std::int64_t invisible_ms) {
  const Status extended = call.broker().popping.extend(call.caller(), acked.group, acked.topic,
                                                       acked.lease, invisible_ms);
  return extended ? Result<LeaseId>{acked.lease} : extended.error();
}

// `keepHandle` is Keel's own field, with which a gRPC proxy renews a lease for its client.
Status change_invisible_time(Call& call) {
  const auto invisible_ms = call.read.required<std::int64_t>("invisibleTime");
  const bool keeps_handle = call.read.optional<bool>("keepHandle") == true;
  const Result<Acknowledgement> acked = read_acked(call.read);
  if (!acked) return acked.error();
  call.peer.acks().submit();  // An earlier acknowledgement may end this lease.
  const Result<LeaseId> renewed =
      keeps_handle ? extend(call, *acked, invisible_ms)
                   : call.broker().popping.change_invisible(
                         call.caller(), acked->group, acked->topic, acked->lease, invisible_ms);
  if (!renewed) return renewed.error();
  call.reply()
      .field("popTime", renewed->taken_at)
      .field("invisibleTime", invisible_ms)
      .field("reviveQid", word(call.read.text("extraInfo"), 3))
      .finish();
  return {};
}

}  // namespace

void add_ack_handlers(Dispatcher& dispatcher) {
  dispatcher.on(RequestCode::ack, ack);
  dispatcher.on(RequestCode::batch_ack, with_body<batch_ack>);
  dispatcher.on(RequestCode::change_invisible_time, change_invisible_time);
}

}  // namespace keel::remoting
