// Reads the store of a stopped RocketMQ broker, and never writes to it.
#pragma once

#include <algorithm>
#include <filesystem>
#include <keel/function_ref.hpp>
#include <keel/message.hpp>
#include <keel/services/offsets.hpp>
#include <map>
#include <vector>

#include "remoting/json_reader.hpp"

namespace keel::migration {

/// An offset or time from the store, held within a range in which sums cannot overflow.
constexpr std::int64_t bounded(std::int64_t number) {
  return std::clamp<std::int64_t>(number, 0, std::int64_t{1} << 53);
}

/// A whole file, mapped. It throws if the file cannot be read.
struct MappedFile {
  static MappedFile of(const std::filesystem::path& path);

  /// The number that is the file's name.
  std::uint64_t start = 0;
  std::string_view bytes;
  std::shared_ptr<const void> mapping;
};

class SourceStore {
 public:
  struct Entry {
    Position position = 0;
    /// In the topic of delayed messages, it is the time at which one is due.
    std::int64_t tag_code = 0;
  };

  /// Refuses one that is in use, or has another layout.
  static Result<SourceStore> open(const std::filesystem::path& root);

  const std::filesystem::path& root() const { return root_; }

  /// A file in config/. One that is missing reads as empty.
  Result<remoting::JsonDocument> config(const std::string& name) const;

  std::uint64_t log_bytes() const;

  /// Visits the log's sound records in order. `skip` hears why any was passed over.
  Status scan(FunctionRef<Status(const Message&, std::uint64_t bytes_read)> visit,
              FunctionRef<void(std::string_view why)> skip) const;

  std::optional<Entry> entry(QueueName queue, QueueOffset offset) const;
  QueueOffset queue_end(QueueName queue) const;

  /// Whether the queue's newest message should be in the log, and has not expired.
  bool has_messages(QueueName queue) const;
  bool has_crashed() const { return has_crashed_; }
  bool has_index() const { return has_index_; }
  /// False for what a topic held before it was deleted and made again.
  bool is_in_its_queue(const Message& message) const;

 private:
  using Files = std::vector<MappedFile>;

  const Files& index_of(QueueName queue) const;

  std::filesystem::path root_;
  Files log_;
  bool has_crashed_ = false;
  bool has_index_ = false;
  mutable std::map<std::pair<std::string, std::int32_t>, Files> indexes_;
};

}  // namespace keel::migration
