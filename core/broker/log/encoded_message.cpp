#include "broker/log/encoded_message.hpp"

#include "broker/state/queue_keys.hpp"

namespace keel::broker {
namespace {

// These are places in RocketMQ's record layout. The store time is counted from the head's end,
// since the address before it has two sizes.
constexpr std::size_t queue_id_at = 12;
constexpr std::size_t store_time_from_head_end = 32;

}  // namespace

void EncodedMessage::encode(Message message, const MessageKeys& keys, bool copies_body) {
  const std::uint32_t body_crc = crc32(message.body);
  message.body_crc = body_crc & 0x7FFF'FFFF;  // RocketMQ drops the bit that Java reads as a sign.

  text_.clear();
  // Each reply fills in the store host, because the broker's address can change.
  append_record_head(text_, message, IpEndpoint{});
  head_bytes_ = text_.size();
  borrowed_body_ = copies_body ? std::string_view{} : message.body;
  if (copies_body) text_ += message.body;
  tail_start_ = text_.size();
  append_record_tail(text_, message);
  crc_ = libdeflate_crc32(body_crc, &text_[tail_start_], text_.size() - tail_start_);

  topic_bytes_ = message.topic.size();
  content_bytes_ = message.body.size() + message.properties.size();
  queue_id_ = message.queue_id;
  has_lite_topic_ = !keys.lite_topic.empty();
  tag_hash_ = tag_hash(keys.tag);
  key_hashes_.clear();
  keys.for_each_key([&](std::string_view key) { key_hashes_.push_back(key_hash(0, key)); });
}

void EncodedMessage::set_queue_id(std::int32_t id) {
  queue_id_ = id;
  store_big_endian<std::int32_t>(&text_[queue_id_at], id);
}

void EncodedMessage::set_store_time(TimeMs time) {
  store_big_endian<TimeMs>(&text_[head_bytes_ - store_time_from_head_end], time);
}

RecordDraft EncodedMessage::draft(QueueKey queue, bool with_crc) {
  for (std::uint64_t& hash : key_hashes_) hash = key_hash_in(topic_of(queue), hash);
  const std::string_view text = text_;
  return {.queue = queue,
          .tag_hash = tag_hash_,
          .key_hashes = key_hashes_,
          .payload = {text.substr(0, head_bytes_), borrowed_body_, text.substr(head_bytes_)},
          .payload_crc = with_crc ? std::optional{crc_} : std::nullopt};
}

}  // namespace keel::broker
