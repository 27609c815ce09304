#pragma once

#include <keel/message.hpp>
#include <keel/storage.hpp>
#include <span>
#include <string>
#include <vector>

namespace keel::broker {

/// Gathers the records of the next append. Its buffers are reused, so a send allocates nothing.
class AppendBuffer {
 public:
  enum class Body : std::uint8_t { borrowed_until_append, copied };

  /// Indexes the message by its tag and keys.
  void add_message(QueueKey queue, const Message& message, Body body);
  void add_record(QueueKey queue, std::string_view payload);

  std::size_t size() const { return records_.size(); }
  std::size_t bytes() const { return text_.size() + borrowed_bytes_; }

  /// Valid until the next change.
  std::span<const RecordDraft> drafts();
  void clear();

 private:
  /// Its share of `text_` and `key_hashes_` starts where the one before it ends.
  struct Staged {
    QueueKey queue = 0;
    std::int32_t tag_hash = 0;
    std::size_t head_end = 0;
    std::string_view borrowed_body = {};
    std::size_t tail_end = 0;
    std::size_t keys_end = 0;
  };

  void index(const Message& message, Staged& staged);

  std::vector<Staged> records_;
  std::string text_;
  std::vector<std::uint64_t> key_hashes_;
  std::size_t borrowed_bytes_ = 0;
  std::vector<RecordDraft> drafts_;
};

}  // namespace keel::broker
