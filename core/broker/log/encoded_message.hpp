#pragma once

#include <cstdint>
#include <keel/message.hpp>
#include <keel/storage.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "broker/state/message_keys.hpp"

namespace keel::broker {

/// A message that is ready to be appended. Encoding and checksumming happen here, before the write
/// lock is taken. Under the lock only the queue and the store time are filled in.
class EncodedMessage {
 public:
  EncodedMessage() = default;

  /// Copies all of the message.
  explicit EncodedMessage(const Message& message) {
    encode(message, MessageKeys::of(message), true);
  }

  /// Borrows the body until the append. It reuses its buffers, so a send allocates nothing.
  void assign(const Message& message, const MessageKeys& keys) { encode(message, keys, false); }

  std::string_view topic() const { return {&text_[tail_start_ + 1], topic_bytes_}; }
  std::string_view properties() const {
    return std::string_view{text_}.substr(tail_start_ + 1 + topic_bytes_ + sizeof(std::uint16_t));
  }
  /// Empty if it names none.
  std::string_view lite_topic() const {
    return has_lite_topic_ ? find_property(properties(), property::lite_topic) : std::string_view{};
  }
  std::int32_t queue_id() const { return queue_id_; }
  std::size_t size() const { return text_.size() + borrowed_body_.size(); }
  /// The memory that it keeps for reuse.
  std::size_t capacity() const {
    return text_.capacity() + (sizeof(std::uint64_t) * key_hashes_.capacity());
  }
  /// The bytes of the body and the properties.
  std::size_t content_bytes() const { return content_bytes_; }

  void set_queue_id(std::int32_t id);
  void set_store_time(TimeMs time);

  /// The draft is valid until this object changes or moves.
  RecordDraft draft(QueueKey queue, bool with_crc);

 private:
  void encode(Message message, const MessageKeys& keys, bool copies_body);

  /// The record's head, then the body if that was copied, and then its tail.
  std::string text_;
  std::string_view borrowed_body_;
  std::size_t head_bytes_ = 0;
  std::size_t tail_start_ = 0;
  std::size_t topic_bytes_ = 0;
  std::size_t content_bytes_ = 0;
  std::vector<std::uint64_t> key_hashes_;
  std::int32_t tag_hash_ = 0;
  std::int32_t queue_id_ = 0;
  bool has_lite_topic_ = false;
  /// Covers the body and the tail.
  std::uint32_t crc_ = 0;
};

}  // namespace keel::broker
