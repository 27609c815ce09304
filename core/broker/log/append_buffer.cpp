#include "broker/log/append_buffer.hpp"

#include "broker/state/message_keys.hpp"
#include "broker/state/queue_keys.hpp"

namespace keel::broker {

void AppendBuffer::add_message(QueueKey queue, const Message& message, Body body) {
  Staged staged{.queue = queue};
  index(message, staged);
  staged.keys_end = key_hashes_.size();

  // Each reply fills in the store host, because the broker's address can change.
  append_record_head(text_, message, IpEndpoint{});
  if (body == Body::copied) {
    text_ += message.body;
  } else {
    staged.borrowed_body = message.body;
    borrowed_bytes_ += message.body.size();
  }
  staged.head_end = text_.size();
  append_record_tail(text_, message);
  staged.tail_end = text_.size();
  records_.push_back(staged);
}

void AppendBuffer::index(const Message& message, Staged& staged) {
  const MessageKeys keys = MessageKeys::of(message);
  staged.tag_hash = tag_hash(keys.tag);
  keys.for_each_key(
      [&](std::string_view key) { key_hashes_.push_back(key_hash(topic_of(staged.queue), key)); });
}

void AppendBuffer::add_record(QueueKey queue, std::string_view payload) {
  text_ += payload;
  records_.push_back({.queue = queue,
                      .head_end = text_.size(),
                      .tail_end = text_.size(),
                      .keys_end = key_hashes_.size()});
}

std::span<const RecordDraft> AppendBuffer::drafts() {
  const std::string_view text = text_;
  drafts_.clear();
  Staged before;
  for (const Staged& staged : records_) {
    drafts_.push_back(
        {.queue = staged.queue,
         .tag_hash = staged.tag_hash,
         .key_hashes =
             std::span{key_hashes_}.subspan(before.keys_end, staged.keys_end - before.keys_end),
         .payload = {text.substr(before.tail_end, staged.head_end - before.tail_end),
                     staged.borrowed_body,
                     text.substr(staged.head_end, staged.tail_end - staged.head_end)}});
    before = staged;
  }
  return drafts_;
}

void AppendBuffer::clear() {
  records_.clear();
  text_.clear();
  key_hashes_.clear();
  borrowed_bytes_ = 0;
}

}  // namespace keel::broker
